"""The errors that users see. The library raises them; the CLI prints them without a traceback."""

from importlib.util import find_spec


class InputError(ValueError):
    """A problem the user can fix in a file, option or request."""


class SidesError(InputError):
    """A corpus whose source and target cannot be told without --langs or --columns."""


class JobError(RuntimeError):
    """A job that started on good input and could not finish."""


def require_extra(job: str, extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise InputError(f"{job} needs the {extra} extra: pip install 'manyways[{extra}]'")


def first_line(error: BaseException) -> str:
    """Shorten a library's message to a clause for one of ours."""
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
