"""The CPU time that `review` takes to answer each of a reviser's actions, with many findings.

python benchmarks/review.py [FINDINGS]
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from manyways.checking.request import CheckRequest
from manyways.review import app
from manyways.review.journal import Journal
from manyways.review.project import Project
from manyways.review.session import Review
from manyways.review.worklist import Filter


def timed(label, action, repeats=1):
    started = time.process_time()
    for _ in range(repeats):
        action()
    print(f"{label:24}{(time.process_time() - started) / repeats * 1000:10,.0f} ms", flush=True)


def main(count):
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "in.tsv")
        rows = (f"Wait {n} days.\tWarte {n + 7} Tage.\n" for n in range(1000, 1000 + count))
        corpus.write_text("".join(rows))
        unset = ["columns", "encoding", "encoder", "labels", "save_detector", "threshold"]
        given = {"langs": "en-de", "detector": "rules", "fit_on": [], "device": "cpu", "values": {}}
        request = CheckRequest(**dict.fromkeys(unset), **given)
        project = Project(corpus, corpus.with_stem("out"), None, request)
        review = Review(project, request, Journal(project.journal))
        timed("Check", review.check)
        state = {}

        def ask(route, kind=app.View, **fields):
            state.update(json.loads(route(review, kind(known=count, **fields)).body))

        def accept(**fields):
            unit = {"unit": state["unit"]["number"], "step": state["unit"]["step"]}
            ask(app.decide, app.Deciding, action="accept", move="next-open", **unit, **fields)

        timed("First page", lambda: ask(app.view))
        assert state["shown"] == count
        timed("Accept, and go on", accept, 20)
        timed("Last page", lambda: ask(app.view, position=count))
        narrow = Filter(reason="numbers-differ", status="open")
        timed("Choose a filter", lambda: ask(app.view, filter=narrow))
        timed("Accept under it", lambda: accept(filter=narrow), 5)
        timed("Search", lambda: ask(app.view, filter=Filter(search="777")))
        timed("Accept all", lambda: ask(app.accept_all))
        timed("Save", review.save)
        timed("Undo all that", lambda: ask(app.undo, app.Undoing, step=state["undo"]["step"]))
        review.journal.close()
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
