"""Refusing, before the slow part, what could not be written or would overwrite something."""

from contextlib import AbstractContextManager
from pathlib import Path

from manyways.atomic import check_writable, real_path, transaction
from manyways.corpus.formats import files_of, writer_of
from manyways.errors import InputError
from manyways.files import is_stream
from manyways.text.languages import Languages

_CORPORA = ("out", "rejected")


def checked_outputs(
    inputs: list[Path], languages: Languages | None, **outputs: Path | None
) -> AbstractContextManager[None]:
    """Return the transaction in which to write. Each output goes by the name of its flag."""
    files = []
    taken = {_identity(path): "an input" for path in inputs if not is_stream(path)}
    for name, path in outputs.items():
        if path is None:
            continue
        if name in _CORPORA:
            writer_of(path)
        for file in files_of(path, languages) if name in _CORPORA else [path]:
            check_writable(file)
            if (identity := _identity(file)) in taken:
                raise InputError(f"{file} is {taken[identity]} too. Write to another file.")
            taken[identity] = f"--{name.replace('_', '-')}"
            files.append(file)
    return transaction(files, inputs)


def _identity(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.is_file() else real_path(path)
