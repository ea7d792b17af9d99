"""The `manyways` command. Commands import what they need when they run, to keep `--help` quick."""

import gc
import logging
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, NoReturn

import typer

from manyways.cli.check import check, clean
from manyways.cli.corpora import convert, score, select
from manyways.cli.evaluate import evaluate, experiment
from manyways.cli.models import TrainCommand, export, models, train
from manyways.cli.ratings import ratings
from manyways.cli.review import review
from manyways.cli.serve import serve
from manyways.cli.translate import rerank, restyle, translate
from manyways.errors import InputError, JobError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
_FOR_CORPORA = (check, review, clean, select, score, convert)
_FOR_MODELS = (models, train, translate, restyle, rerank, evaluate, export, serve, experiment)
for command in (*_FOR_CORPORA, *_FOR_MODELS):
    app.command(cls=TrainCommand if command is train else None)(command)
app.add_typer(ratings)


def _version() -> str:
    from importlib.metadata import version

    return version("manyways")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"manyways {_version()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Clean translation corpora, and train and run models that offer real alternatives."""


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said_of_corpora: set[str] = set()  # a corpus may be read several times

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("manyways.corpus", "manyways.formats")):
            if record.getMessage() in self._said_of_corpora:
                return
            self._said_of_corpora.add(record.getMessage())
        # sys.stderr is looked up each time, because a progress bar swaps it to print above itself.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def _fail(message: object, status: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(status)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """By default these end Python at once, which would leave temporary copies of users' text."""
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # Under nohup, SIGHUP is ignored and stays so.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Imports make many objects and no garbage. Walking them took a fifth of a short command."""
    gc.set_threshold(20_000)
    try:
        yield
    except SystemExit as end:
        if not end.code:  # after a failure, garbage may have temporary files to remove
            gc.freeze()  # Python would walk them again as it exits
        raise


def main(arguments: list[str] | None = None) -> None:
    logger = logging.getLogger("manyways")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notices()]
    try:
        with _exiting_on_signals(), _collecting_seldom() if arguments is None else nullcontext():
            app(arguments, prog_name="manyways")
    except InputError as error:
        _fail(error, 2)
    except JobError as error:
        _fail(error, 1)
    except ModuleNotFoundError as error:
        if not _version().endswith("+rules"):
            raise
        _fail(
            f"This needs {error.name}, and this installation has only the rules. Give check or "
            "clean --detector rules, or install the whole product: pip install PATH_OF_MANYWAYS.",
            2,
        )
    except OSError as error:
        _fail(f"{error.filename or 'Output'}: {error.strerror or error}.", 1)
