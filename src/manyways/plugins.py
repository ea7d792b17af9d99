"""A user's own code, named as `module:name` or `path/to/file.py:name`.

Its own settings follow as literal keyword arguments: `module:name(weight=0.5)`. Loading runs the
module, so load only a name that the user gave, and never one that a stored file gives.
"""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from manyways.atomic import real_path
from manyways.errors import InputError

FORMS = "module:name or file.py:name"

# The first colon that a name follows, which is never the colon of a Windows drive.
_REFERENCE = re.compile(r"(?P<place>.+?):\s*(?P<call>(?P<name>[^\W\d]\w*)\s*(\(.*)?)", re.DOTALL)


def is_plugin(text: str) -> bool:
    return _REFERENCE.fullmatch(text.strip()) is not None


@dataclass(frozen=True)
class Plugin:
    place: str  # a module or a file
    name: str
    options: dict[str, Any]

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a reference, and run nothing."""
        if not (match := _REFERENCE.fullmatch(text.strip())):
            raise InputError(f"Cannot read the plug-in {text!r}. Write it as {FORMS}.")
        try:
            return cls(match["place"].strip(), match["name"], _parse_options(match["call"]))
        except (SyntaxError, TypeError, ValueError):
            raise InputError(
                f"Cannot read the settings of the plug-in {text!r}. Give each a name and a plain "
                f"value, with text in quotes: {match['name']}(weight=0.5, mode='fast')."
            ) from None

    def __str__(self) -> str:
        return f"{self.place}:{self.name}"

    def load(self) -> Any:
        with self.explaining("cannot be imported"):
            module = self._import()
        if not hasattr(module, self.name):
            where = getattr(module, "__file__", None) or self.place
            raise InputError(f"Plug-in {self}: {where} defines no {self.name}.")
        return getattr(module, self.name)

    def check_call(
        self, function: Callable[..., Any], *arguments: str, with_options: bool = True
    ) -> None:
        """Refuse a `function` that cannot take the named `arguments`, then the user's settings."""
        options = self.options if with_options else {}
        try:
            inspect.signature(function).bind(*arguments, **options)
        except (TypeError, ValueError) as error:
            called = getattr(function, "__qualname__", self.name)
            listed = ", ".join([*arguments, *(f"{k}={v!r}" for k, v in options.items())])
            raise InputError(
                f"Plug-in {self} cannot be called as {called}({listed}): {error}."
            ) from None

    @contextmanager
    def explaining(self, failure: str) -> Iterator[None]:
        """Turn whatever the plug-in raises into one line, which names the place in its code."""
        try:
            yield
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [f for f in frames if self._owns_file(Path(f.filename))]
            place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
            reason = " ".join(f"{type(error).__name__}: {error}".split()).rstrip(".")
            raise InputError(f"Plug-in {self} {failure}: {reason}{place}.") from error

    @property
    def _is_file(self) -> bool:
        return self.place.lower().endswith(".py")

    def _owns_file(self, file: Path) -> bool:
        stem = Path(self.place).stem if self._is_file else self.place.rpartition(".")[2]
        return stem in (file.stem, file.parent.name)

    def _import(self) -> ModuleType:
        if not self._is_file:
            with _on_import_path(Path.cwd()):
                return importlib.import_module(self.place)
        path = real_path(Path(self.place).expanduser())
        # Named by its whole path, so that it can replace no other module.
        name = f"manyways_plugin_{hashlib.blake2b(bytes(path), digest_size=8).hexdigest()}"
        if name in sys.modules:
            return sys.modules[name]
        spec = importlib.util.spec_from_file_location(name, path)
        if not (path.is_file() and spec and spec.loader):
            raise InputError(f"Plug-in {self}: there is no Python file {path}.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            with _on_import_path(path.parent):
                spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        return module


def _parse_options(call: str) -> dict[str, Any]:
    match ast.parse(call, mode="eval").body:
        case ast.Name():
            return {}
        case ast.Call(func=ast.Name(), args=[], keywords=given) if all(one.arg for one in given):
            return {str(one.arg): ast.literal_eval(one.value) for one in given}
    raise ValueError(call)


@contextmanager
def _on_import_path(folder: Path) -> Iterator[None]:
    """Search `folder` last and briefly, so that its files never hide an installed package."""
    importlib.invalidate_caches()
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
