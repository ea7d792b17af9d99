"""Small corpora, and reviews of them in this process."""

import contextlib
from pathlib import Path

import manyways
from manyways.checking.request import CheckRequest
from manyways.review.app import serving
from manyways.review.edits import with_side
from manyways.review.journal import Journal
from manyways.review.project import Project
from manyways.review.session import Review
from manyways.review.suggestions import Suggester
from manyways.server.connections import listen

PAIRS = {
    "fine": ("Open the door.", "Öffnen Sie die Tür."),
    "hours": ("Charge it for 8 hours.", "Laden Sie es 6 Stunden auf."),
    "copy": ("This was never translated at all.", "This was never translated at all."),
    "name": ("Hello {name}.", "Hallo."),
    "quit": ("Do you want to quit?", "Möchten Sie aufhören"),
}
CODED = """<tmx version="1.4"><header srclang="en"/><body>
<tu tuid="coded"><tuv xml:lang="en"><seg><ph x="1">{user}</ph>, wait <bpt i="2" x="2">&lt;b></bpt
>8 hours<ept i="2">&lt;/b></ept>.</seg></tuv>
<tuv xml:lang="de"><seg>Warte <bpt i="2" x="2">&lt;b></bpt>6 Stunden<ept i="2">&lt;/b></ept>.</seg
></tuv></tu></body></tmx>"""


def corpus(name="in.tmx", pairs=PAIRS, langs="en-de"):
    rows = [manyways.Pair(key, *texts) for key, texts in pairs.items()]
    manyways.write_corpus(rows, name, langs=langs)
    return Path(name)


@contextlib.contextmanager
def reviewing(path, out=None, *, source=None, checks=True, **options):
    unset = ["columns", "encoding", "encoder", "labels", "save_detector", "threshold"]
    usual = {"langs": "en-de", "detector": "rules", "fit_on": [], "device": "cpu", "values": {}}
    request = CheckRequest(**dict.fromkeys(unset) | usual | options)
    project = Project(Path(path), Path(out or Path(path).with_stem("out")), source, request)
    with contextlib.closing(Journal(project.journal)) as journal:
        review = Review(project, request, journal)
        if checks:
            review.check()
        yield review


@contextlib.contextmanager
def served(review, model=None, memories=()):
    suggester = Suggester(review, model, memories, "cpu")
    with listen("127.0.0.1", 0) as port, serving(review, suggester, port, "check") as address:
        yield address


def item(review, name):
    source = PAIRS[name][0] if name in PAIRS else name
    return next(one for one in review.worklist.items if one.verdict.pair.source == source)


def decide(review, name, action):
    review.decide((one := item(review, name)).number, one.step, action)


def edit(review, name, text, **options):
    one = item(review, name)
    review.revise(one.number, one.step, with_side(one.pair, "target", text, ()), **options)


def statuses(review):
    return [one.status for one in review.worklist.items]


def rechecked(review, **options):
    """What `check` makes of the saved files."""
    saved = {"baseline": review.project.baseline, "langs": "en-de", "detector": "rules"}
    return manyways.check(review.project.out, **saved | options)
