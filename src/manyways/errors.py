"""The errors that users see. The library raises them; the CLI prints them without a traceback."""


class InputError(ValueError):
    """A problem the user can fix in a file, option or request."""


class JobError(RuntimeError):
    """A job that started on good input and could not finish."""
