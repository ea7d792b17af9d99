"""A run of `check`: open the corpora, fit the detectors, and stream the verdicts."""

import pickle
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Literal, Self, TextIO

from manyways.atomic import as_private_as
from manyways.checking.baseline import Baseline
from manyways.checking.checker import Checker, LocalChecker, read_batches
from manyways.checking.inputs import Corpus, open_corpora
from manyways.checking.report.page import write_page
from manyways.checking.report.sarif import write_sarif
from manyways.checking.report.summary import Summary
from manyways.checking.report.text import print_summary
from manyways.checking.request import CheckRequest, fit_detectors
from manyways.checking.rows import write_rows
from manyways.checking.verdict import Verdict, reasons_of
from manyways.errors import InputError, require_extra
from manyways.files import is_stream, refuse_overwriting, using_encoding
from manyways.formats.strings.names import given_source
from manyways.formats.units import Pair
from manyways.progress import tracked
from manyways.rules.findings import Reason


class Check:
    """A stream of verdicts, in input order, which can be read once.

    The totals and reports first judge whatever pairs are left. A baseline's findings are in
    none of them.
    """

    def __init__(
        self,
        corpora: Sequence[Corpus],
        request: CheckRequest,
        resources: ExitStack,
        review: str = "",  # the command that the report names
    ):
        self._review = review
        self._summary = Summary(request.detector, request.settings.threshold)
        for corpus in corpora:
            self._summary.add_file(corpus.name, corpus.languages)
            self._summary.skipped += corpus.skipped
        self._header = corpora[0].header if corpora else None
        self._files = [file for corpus in corpora for file in corpus.files]
        baseline = self._summary.baseline = _open_baseline(request, self._files)
        with as_private_as(*self._files):  # a saved detector knows their words
            checker = resources.enter_context(open_checker(corpora, request))
        total = sum(corpus.size for corpus in corpora)
        batches: Iterable[list[Verdict]]
        batches = tracked(
            checker.check(read_batches(corpora, request)), total, "Checking", size=len
        )
        if request.baseline and request.update_baseline:
            # At once, since a caller who wants only the file will read no verdict.
            spool = resources.enter_context(TemporaryFile())  # noqa: SIM115
            batches = _accept_all(batches, baseline, request, spool)
            with as_private_as(*self._files):
                baseline.write(request.baseline, without_stale=True)
        elif baseline:
            batches = (
                [baseline.apply(one, request.unchecked) for one in batch] for batch in batches
            )
        self._resources = resources.pop_all()
        self._verdicts = _stream_verdicts(batches, self._summary, self._resources)

    def __iter__(self) -> Iterator[Verdict]:
        return self._verdicts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stop early. Reading to the end frees the cluster and temporary files by itself."""
        self._verdicts.close()
        self._resources.close()

    @property
    def pairs(self) -> int:
        return self._finish().pairs

    @property
    def divergent(self) -> int:
        return self._finish().divergent

    @property
    def warned(self) -> int:
        """How many pairs have warnings and no error."""
        return self._finish().warned

    @property
    def reasons(self) -> dict[Reason, int]:
        """How many pairs have an error of each reason."""
        return dict(self._finish().reasons.most_common())

    @property
    def warnings(self) -> dict[Reason, int]:
        """How many pairs, divergent or not, have a warning of each reason."""
        return dict(self._finish().warnings.most_common())

    @property
    def accepted(self) -> int:
        """How many findings the baseline accepted."""
        return self._finish().baseline.accepted

    @property
    def stale(self) -> int:
        """How many of the baseline's entries matched nothing. An update has dropped them."""
        return self._finish().baseline.stale

    def print_summary(self, stream: TextIO) -> None:
        """Print the worst pairs and the totals."""
        print_summary(self._finish(), stream)

    def write_rows(
        self, stream: TextIO, row_format: Literal["jsonl", "tsv", "sarif"] = "jsonl"
    ) -> None:
        """Write one row for each verdict not yet read, or in SARIF one result for each finding."""
        if row_format == "sarif":
            write_sarif(self, stream)
        else:
            write_rows(self, stream, row_format, self._header)

    def write_report(self, path: str | Path) -> None:
        """Write one HTML page that holds all it needs."""
        summary = self._finish()
        with as_private_as(*self._files):
            write_page(summary, Path(path), self._review)

    def _finish(self) -> Summary:
        deque(self, maxlen=0)
        return self._summary


def run_check(items: Sequence[str | Path | Pair], request: CheckRequest) -> Check:
    """Start to check files and folders, or else pairs."""
    request.validate()
    languages, encoding = request.languages, request.encoding
    pairs = [item for item in items if isinstance(item, Pair)]
    paths = [Path(item) for item in items if isinstance(item, str | Path)]
    if len(items) not in (len(pairs), len(paths)):
        raise InputError("Give files and folders, or else manyways.Pair objects.")
    with using_encoding(encoding), ExitStack() as resources:
        if paths:
            corpora = open_corpora(
                paths, languages, request.columns, encoding, resources, request.allow_empty
            )
        else:
            corpora = [Corpus.of_pairs(pairs, languages)]
        return Check(corpora, request, resources, _review_command(paths, request))


def _review_command(paths: Sequence[Path], request: CheckRequest) -> str:
    """`review` takes one file or folder, so for anything else the reader fills in the names."""
    if len(paths) != 1 or is_stream(path := paths[0]) or path.name in ("", ".."):
        return request.command("review", "CORPUS", "--out", "CORRECTED")
    out = path.with_name(f"reviewed-{path.name}")
    return request.command("review", path, "--out", out, source=given_source(path))


@contextmanager
def open_checker(corpora: Sequence[Corpus], request: CheckRequest) -> Iterator[Checker]:
    """Fit the detectors, and give a checker in this process or on the cluster of the settings."""
    settings = request.settings
    if not (settings.cluster.is_used and corpora):
        yield LocalChecker(fit_detectors(request, corpora), settings, request.cache)
        return
    require_extra("A cluster", "cluster", "dask", "distributed")
    from manyways.checking.cluster.checker import ClusterChecker
    from manyways.checking.cluster.workers import connect

    with connect(settings.cluster) as cluster:  # before fitting, to find a wrong address at once
        yield ClusterChecker(cluster, fit_detectors(request, corpora), settings, request.cache)


def _open_baseline(request: CheckRequest, inputs: Sequence[Path]) -> Baseline:
    if request.baseline is None:
        return Baseline()
    if request.update_baseline:
        refuse_overwriting(request.baseline, *inputs, request.glossary)
    return Baseline.read(request.baseline, missing_ok=request.update_baseline)


def _accept_all(
    batches: Iterable[list[Verdict]], baseline: Baseline, request: CheckRequest, spool: IO[bytes]
) -> Iterator[list[Verdict]]:
    """Accept every finding now, and return the verdicts that remain, which wait in `spool`."""
    count = 0
    for batch in batches:
        for verdict in batch:
            for reason in reasons_of(verdict.findings):
                baseline.accept(verdict.pair, reason)
        pickle.dump([baseline.apply(verdict, request.unchecked) for verdict in batch], spool)
        count += 1
    spool.seek(0)
    return (pickle.load(spool) for _ in range(count))


def _stream_verdicts(
    batches: Iterable[list[Verdict]], summary: Summary, resources: ExitStack
) -> Generator[Verdict, None, None]:
    """Count each verdict and pass it on.

    As a method, this would be in a reference cycle with its `Check`, and a check that is dropped
    half read would hold its resources until the next garbage collection.
    """
    with resources:
        for batch in batches:
            for verdict in batch:
                summary.add(verdict)
                yield verdict
