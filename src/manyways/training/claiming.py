"""Taking --out for one run, without overwriting anything."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from manyways.atomic import remove_partial_files
from manyways.errors import InputError
from manyways.models.families import OWN_NAMES, STAGING
from manyways.models.manifest import MANIFEST
from manyways.networks.folder import CARD, TOKENIZER, WEIGHTS
from manyways.training.checkpoints import RunFolder
from manyways.training.loop import LOG

_LOCK = "lock"


def check_out(folder: RunFolder, resume: bool) -> None:
    out = folder.out
    if any(path.exists() and not path.is_dir() for path in (folder.path, *folder.path.parents)):
        raise InputError(f"{out} cannot be a model folder: a file is in the way. Change --out.")
    if folder.has_started:
        if not resume:
            held = "a model" if (out / MANIFEST).exists() else "the start of a model"
            raise InputError(f"{out} already holds {held}. Add --resume, or choose another --out.")
    elif (out / MANIFEST).exists():
        raise InputError(
            f"{out} already holds a model, and no run to resume. "
            "Choose another --out, and fine-tune this one with --from."
        )
    else:
        names = (WEIGHTS, TOKENIZER, CARD, LOG, *OWN_NAMES)
        taken = [out / name for name in names if (out / name).exists()]
        if not (folder.path / _LOCK).exists():  # else they are what a killed start left
            taken += folder.path.glob("*")
        if taken:
            raise InputError(f"Training would overwrite {taken[0]}. Choose another --out.")


@contextmanager
def claimed(folder: RunFolder) -> Iterator[None]:
    """Hold the folder against other processes, and leave nothing of a run that never started."""
    created = not folder.out.exists()
    folder.path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another run is using {folder.out}. Wait, or change --out.") from None
    try:
        with lock:
            with suppress(OSError):  # some file systems have no modes
                folder.path.chmod(0o700)  # its examples can be decoded into the user's corpus
            for leftover in folder.out.glob(f"{STAGING}*"):
                shutil.rmtree(leftover)
            remove_partial_files(folder.out)
            remove_partial_files(folder.path)
            yield
    finally:
        if not folder.has_started:
            shutil.rmtree(folder.path, ignore_errors=True)
            if created:
                with suppress(OSError):
                    folder.out.rmdir()
