"""Replacing files whole or not at all, and never more readably than the text that they hold."""

import contextlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from manyways.errors import InputError

_PARTIAL = ".partial-"


@dataclass
class _Transaction:
    outputs: set[Path]
    mode: int  # the most that a new file may allow
    written: dict[Path, Path] = field(default_factory=dict)  # temporary files, by their output


_transaction: ContextVar[_Transaction | None] = ContextVar("transaction", default=None)


def real_path(path: Path) -> Path:
    """Follow links. Unlike `Path.resolve`, leave a loop of them to whoever opens the path."""
    return Path(os.path.realpath(path))


def check_writable(path: Path) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Name a file in a folder that exists.")


@contextmanager
def destination(path: Path) -> Iterator[Path]:
    """Yield where to write the user's output `path`. A failure leaves `path` as it was."""
    check_writable(path)
    if path.exists() and not path.is_file():  # a pipe or device cannot be renamed over
        yield path
    else:
        with replacing(real_path(path)) as temporary:
            yield temporary


def replace_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` only if the block finishes."""
    temporary, current = _partial(path), _transaction.get()
    new_mode = current.mode if current else 0o666
    try:
        temporary.touch(0o600 if path.exists() else new_mode)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            _copy_permissions(path, temporary)
        if current and path in current.outputs:
            current.written[path] = temporary
        else:
            temporary.replace(path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError) and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise


@contextmanager
def transaction(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> Iterator[None]:
    """Change all of the `outputs` when the block finishes, or else none of them.

    A new file that the block writes is closed to whoever may not read one of the `inputs`.
    """
    current = _Transaction({real_path(path) for path in outputs if path}, 0o666)
    for path in inputs:
        if path and path.is_file():
            readers = path.stat().st_mode & 0o044
            current.mode &= 0o600 | readers | readers >> 1
    token = _transaction.set(current)
    try:
        yield
        _commit(current.written)
    finally:
        _transaction.reset(token)
        for temporary in current.written.values():
            temporary.unlink(missing_ok=True)


def as_private_as(*inputs: Path | None) -> AbstractContextManager[None]:
    return transaction([], inputs)


def remove_partial_files(folder: Path) -> None:
    """Delete what `replacing` left behind in a process that was killed."""
    for leftover in folder.glob(f"{_PARTIAL}*"):
        leftover.unlink()


def _partial(path: Path) -> Path:
    """The end of the name stays, since writers go by the extension."""
    return path.with_name(f"{_PARTIAL}{secrets.token_hex(4)}-{path.name[-50:]}")


def _copy_permissions(old: Path, new: Path) -> None:
    shutil.copymode(old, new)
    if (group := old.stat().st_gid) != new.stat().st_gid:
        try:
            shutil.chown(new, group=group)
        except OSError:  # the old group's rights must not pass to another
            new.chmod(new.stat().st_mode & ~0o070)


def _commit(written: dict[Path, Path]) -> None:
    """A rename can fail too, as on Windows for a file that is open. Then the old files return."""
    backups = {path: _partial(path) for path in list(written)[:-1] if path.exists()}
    with contextlib.ExitStack() as rollback:
        for path, temporary in written.items():
            is_new = not path.exists()
            try:
                if path in backups:
                    path.replace(backups[path])
                    rollback.callback(backups[path].replace, path)
                temporary.replace(path)
            except OSError as error:
                error.filename = str(path)
                raise
            if is_new:
                rollback.callback(path.unlink)
        rollback.pop_all()
    for backup in backups.values():
        backup.unlink()
