"""Conversions of models, kept between runs. Each is a folder that appears whole or not at all."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs

from manyways.errors import InputError
from manyways.stored import check_digests, digest_of, digests_of

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
_INDEX = "digests.json"  # its time of change is when the folder was last used
_STAGING = ".partial-"
_MAX_BYTES, _MAX_FOLDERS = 8 * 2**30, 200  # those that were used longest ago make room
_LARGE = 32 * 2**20  # bytes; hashing more would slow down each start
_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".spm")


def fingerprint(folder: Path) -> list[object]:
    """Return what changes whenever the model in `folder` does."""
    marks: list[object] = []
    for path in sorted(folder.iterdir()):
        if path.suffix in _MODEL_FILES and not path.name.startswith(".") and path.is_file():
            status = path.stat()
            if status.st_size < _LARGE:
                marks += [path.name, digest_of(path)]
            else:  # The hub's cache links to a digest. Elsewhere, a copy may keep an old mtime.
                identity = path.resolve().name if path.is_symlink() else status.st_ctime_ns
                marks += [path.name, status.st_size, status.st_mtime_ns, identity]
    return marks


@contextmanager
def cached_folder(recipe: object, write: Callable[[Path], None]) -> Iterator[Path]:
    """Yield the folder that `write` fills for this `recipe`, which is anything in JSON.

    Where the cache cannot be written, the folder lasts only as long as the block.
    """
    root = Path(os.environ.get("MANYWAYS_CACHE") or platformdirs.user_cache_dir("manyways"))
    key = hashlib.sha256(json.dumps([FORMAT_VERSION, recipe]).encode()).hexdigest()[:32]
    folder = root / "conversions" / key
    with ExitStack() as stack:
        try:
            if not _is_whole(folder):
                _store(folder, write)
        except OSError as error:
            log.warning(
                f"Cannot write the cache {root}, so the model is converted at each start: "
                f"{error.strerror or error}. Name another folder in MANYWAYS_CACHE."
            )
            write(folder := Path(stack.enter_context(TemporaryDirectory(prefix="manyways-"))))
        with suppress(OSError):
            os.utime(folder / _INDEX)
        yield folder


def _is_whole(folder: Path) -> bool:
    try:
        index = json.loads((folder / _INDEX).read_bytes())
        check_digests(folder, index["sha256"])
        names = {*index["sha256"], _INDEX}
        return index["format_version"] == FORMAT_VERSION and names == {*os.listdir(folder)}  # noqa: PTH208
    except (OSError, InputError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _store(folder: Path, write: Callable[[Path], None]) -> None:
    from filelock import FileLock  # slow to load

    root = folder.parent
    for private in (root.parent, root):  # a model knows the text that it learnt from
        private.mkdir(mode=0o700, parents=True, exist_ok=True)
    root.chmod(root.stat().st_mode & 0o700)  # one that was made read-only stays so
    with FileLock(root / ".lock"):
        if _is_whole(folder):  # another process has just made it
            return
        for stale in root.glob(f"{_STAGING}*"):
            shutil.rmtree(stale, ignore_errors=True)
        with TemporaryDirectory(prefix=_STAGING, dir=root) as staging:
            if os.path.lexists(folder):  # whatever is there, it goes with the staging folder
                folder.rename(Path(staging, "damaged"))
            (new := Path(staging, "new")).mkdir(mode=0o700)
            write(new)
            digests = digests_of(new, [path.name for path in new.iterdir()])
            index = {"format_version": FORMAT_VERSION, "sha256": digests}
            (new / _INDEX).write_bytes(json.dumps(index).encode())
            new.rename(folder)
        _make_room(root, folder)


def _make_room(root: Path, kept: Path) -> None:
    def last_use(folder: Path) -> tuple[bool, float]:
        index = folder / _INDEX
        return folder == kept, index.stat().st_mtime if index.exists() else 0

    ours = filter(Path.is_dir, root.glob("[0-9a-f]" * len(kept.name)))
    total = 0
    for count, folder in enumerate(sorted(ours, key=last_use, reverse=True)):
        total += sum(path.stat().st_size for path in folder.iterdir())
        if count >= 2 and (total > _MAX_BYTES or count >= _MAX_FOLDERS):  # a model may take two
            shutil.rmtree(folder, ignore_errors=True)
