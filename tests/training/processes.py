"""The command in a process of its own, forked from a server that has imported torch once."""

import multiprocessing
import os
import time

from manyways.cli.main import main

_SLOW_IMPORTS = ["manyways.api.models", "torch._dynamo"]  # the optimisers import the latter


def start(arguments, errors, **environment):
    """Return the running process, whose stderr goes to the file `errors`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
    process = context.Process(target=_run, args=(arguments, errors, environment), daemon=True)
    process.start()
    return process


def wait_for_model(process, out, errors):
    while not (out / "manyways.json").exists():
        assert process.is_alive(), errors.read_text("utf-8")
        time.sleep(0.01)


def _run(arguments, errors, environment):
    os.environ.update(environment)
    with errors.open("wb") as file:
        os.dup2(file.fileno(), 2)
    main(list(map(str, arguments)))
