"""Regular expressions that take milliseconds to compile, and that most texts never reach."""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

import regex

Pattern = TypeVar("Pattern", re.Pattern[str], regex.Pattern[str])


class _LazyPattern:
    def __init__(self, compiled: Callable[[], object]) -> None:
        self._compiled = functools.cache(compiled)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # as `copy` and pydantic ask of any object
            raise AttributeError(name)
        # Once the method is an attribute, a call costs what it does on the pattern itself.
        setattr(self, name, member := getattr(self._compiled(), name))
        return member


def lazy_pattern(compiler: Callable[[str, int], Pattern], source: str, flags: int = 0) -> Pattern:
    """Stand in for `compiler(source, flags)`, which is called at the first use."""
    return cast(Pattern, _LazyPattern(functools.partial(compiler, source, flags)))
