"""The files under review: reading them, naming their units, and saving what was decided."""

import hashlib
import json
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from manyways.atomic import as_private_as, check_writable, real_path, transaction
from manyways.checking.baseline import Baseline, fingerprint
from manyways.checking.inputs import Corpus, open_corpora
from manyways.checking.request import CheckRequest
from manyways.checking.verdict import reasons_of
from manyways.corpus.output import rewrite
from manyways.errors import InputError
from manyways.files import describe, is_stream, refuse_overwriting, suffix_of, using_encoding
from manyways.formats import aligned
from manyways.formats.registry import (
    find_corpora,
    is_string_file,
    marks_rejected,
    read_pairs,
    reader_of,
    source_files,
    writer_of,
)
from manyways.formats.strings.names import using_source
from manyways.formats.strings.record import record_path
from manyways.formats.units import Decide, Edit, NoPairsError, Pair, Reject, Side
from manyways.review.journal import UNDECIDED, Decision, Entry, Journal
from manyways.rules.findings import Reason
from manyways.rules.registry import Rules
from manyways.stored import digest_of

_DROPPED = Reject("manyways: dropped in review")


@dataclass(frozen=True, eq=False)
class ReviewedFile:
    corpus: Corpus
    path: Path
    out: Path
    name: str  # within the folder under review, or empty if there is none

    @property
    def outputs(self) -> list[Path]:
        if writer_of(self.out) is aligned:
            return aligned.files_written(self.out, self.corpus.languages)
        return [self.out, *[record_path(self.out)] * is_string_file(self.out)]

    def editable(self, pair: Pair) -> list[Side]:
        """List the sides that may change, the translation first."""
        sides: list[Side] = ["target", "source"]
        return [side for side in sides if side != (self.corpus.original or pair.shared)]


class UnitKeys:
    """Names a file's pairs as they pass, by content, so that a name outlasts other changes."""

    def __init__(self, file: ReviewedFile) -> None:
        self._name, self._seen = file.name, Counter[str]()

    def next(self, pair: Pair) -> str:
        self._seen[digest := self._digest(pair)] += 1
        return f"{digest}-{self._seen[digest]}"

    def like(self, pair: Pair) -> list[str]:
        """Return the names of the pairs so far that have the same content."""
        digest = self._digest(pair)
        return [f"{digest}-{number + 1}" for number in range(self._seen[digest])]

    def _digest(self, pair: Pair) -> str:
        form = pair.id.rpartition("[")[2] if pair.is_plural_form else ""
        content = json.dumps([self._name, fingerprint(pair), pair.context, form])
        return hashlib.blake2b(content.encode(), digest_size=10).hexdigest()


class Project:
    """A corpus or a folder of them, with where the result and its baseline go."""

    def __init__(self, path: Path, out: Path, source: Path | None, request: CheckRequest) -> None:
        self.path, self.out, self._source, self._request = path, out, source, request
        if is_stream(path) or is_stream(out) or not out.name:
            raise InputError("review reads and writes more than once. Name files, not pipes.")
        self.baseline = request.baseline or Path(f"{out}.baseline.txt")
        self.journal = out.with_name(f".{out.name}.review")
        with self.reading():
            self.files = self._open()
            self._inputs = [*{one: None for file in self.files for one in file.corpus.files}]
            self._check_outputs()
        self._digests = {one: digest_of(one) for one in self._inputs}

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Apply --source and --encoding, which each thread must do for itself."""
        with using_source(self._source, [self.path]), using_encoding(self._request.encoding):
            yield

    def privately(self) -> AbstractContextManager[None]:
        return as_private_as(*self._inputs)

    def check_command(self) -> str:
        """Spell the `check` that the saved files are to pass."""
        request, source = replace(self._request, baseline=self.baseline), self._source
        if is_string_file(self.path):  # its name and place may have said these
            request = replace(request, langs=str(self.files[0].corpus.languages))
            source = source_files(self.path)[0] if source is None else source
        return request.command("check", self.out, "--fail-on", "any", source=source)

    def _open(self) -> list[ReviewedFile]:
        request, files = self._request, []
        paths = {describe(one): one for one in find_corpora([self.path], request.languages)}
        how = request.languages, request.columns, request.encoding
        for corpus in open_corpora([*paths.values()], *how, ExitStack()):
            path = paths[corpus.name]
            if self.path.is_dir():
                below = path.relative_to(self.path)
                files.append(ReviewedFile(corpus, path, self.out / below, below.as_posix()))
            else:
                files.append(ReviewedFile(corpus, path, self.out, ""))
        return files

    def _check_outputs(self) -> None:
        """Refuse now what could not be saved after an afternoon's work."""
        out, request = self.out, self._request
        if not self.path.is_dir():
            check_writable(out)
        check_writable(self.baseline)
        check_writable(self.journal)
        if self.path.is_dir() and (
            out.is_file() or real_path(out).is_relative_to(real_path(self.path))
        ):
            raise InputError(f"{self.path} is a folder. Give --out another one, outside it.")
        if real_path(out) == real_path(self.path):
            raise InputError(
                f"{out} is the input, which stays as it is so that every decision can be undone. "
                f"Give --out another name, such as {out.with_name(f'reviewed-{out.name}')}, and "
                "move that file over it when you are done."
            )
        outputs = []
        for file in self.files:
            if suffix_of(file.path) == ".tbx":
                raise InputError(f"{file.path}: a termbase cannot be edited. Convert it to .tmx.")
            if writer_of(file.out) is not reader_of(file.path):
                raise InputError(
                    f"review keeps the format of {file.path}, and {file.out} names another. "
                    "Give --out the same extension, and use `convert` afterwards."
                )
            outputs += file.outputs
        if is_stream(self.baseline) or real_path(self.baseline) in map(real_path, outputs):
            raise InputError(f"The baseline {self.baseline} must be a file of its own.")
        for output in (*outputs, self.baseline):
            refuse_overwriting(output, *self._inputs, request.glossary, request.labels)

    def read_baseline(self, journal: Journal) -> Baseline:
        """Return what was accepted before this review, which is not shown again."""
        baseline = Baseline.read(self.baseline, missing_ok=True)
        for entry in journal.entries:
            baseline.discard(entry.reason, entry.fingerprint)
        return baseline

    def save(self, journal: Journal) -> None:
        """Write every file and the baseline, or else nothing."""
        self._refuse_changed()
        outputs = [one for file in self.files for one in file.outputs]
        baseline = Baseline.read(self.baseline, missing_ok=True)
        decisions, seen, wanted = journal.decisions(), set[str](), dict[Entry, Pair]()
        with self.reading(), transaction([*outputs, self.baseline], self._inputs):
            for file in self.files:
                self._write(file, decisions, seen, wanted)
            # Entries that were there before this review are not ours to take out later.
            marks = {entry[1:] for entry in journal.entries}
            ours = {one for one in wanted if one[1:] in marks or one[1:] not in baseline}
            ours |= {entry for entry in journal.entries if entry.unit not in seen}
            for reason, mark in marks - {entry[1:] for entry in ours}:
                baseline.discard(reason, mark)
            for entry, pair in wanted.items():
                baseline.accept(pair, entry.reason)
            baseline.write(self.baseline)
            self._refuse_changed()
            journal.keep_entries(ours | journal.entries)  # true whether or not the files follow
        journal.keep_entries(ours)

    def _write(
        self,
        file: ReviewedFile,
        decisions: Mapping[str, Decision],
        seen: set[str],
        wanted: dict[Entry, Pair],
    ) -> None:
        keys, is_marked, removed = UnitKeys(file), marks_rejected(file.path), {}

        def accept(key: str, pair: Pair, reasons: Iterable[Reason]) -> None:
            wanted.update((Entry(key, reason, fingerprint(pair)), pair) for reason in reasons)

        def decide(pair: Pair) -> Edit:
            seen.add(key := keys.next(pair))
            accepted, revision, is_dropped = decisions.get(key, UNDECIDED)
            if is_dropped and not is_marked:
                removed[pair.id] = key
            elif accepted:
                accept(key, revision.apply(pair) if revision else pair, accepted)
            return _DROPPED if is_dropped else revision

        file.out.parent.mkdir(parents=True, exist_ok=True)
        self._rewrite(file, file.out, decide)
        if removed and is_string_file(file.path):
            rules = Rules(file.corpus.languages)
            for pair in self._left_by_removing(file, removed):
                accept(removed[pair.id], pair, reasons_of(rules.find([pair])[0]))

    def _left_by_removing(self, file: ReviewedFile, keys: Container[str]) -> list[Pair]:
        """A key that a string file loses is missing or, in a list, a copy. A check reports both."""
        with TemporaryDirectory() as folder:
            out = Path(folder, file.out.name)
            self._rewrite(file, out, lambda pair: _DROPPED if pair.id in keys else None)
            with using_source(source_files(file.path)[0], [out]), suppress(NoPairsError):
                pairs = read_pairs(out, file.corpus.languages, None, Counter(), for_checking=True)
                return [pair for pair in pairs if pair.id in keys]
        return []

    def _rewrite(self, file: ReviewedFile, out: Path, decide: Decide) -> None:
        languages, columns = file.corpus.languages, self._request.columns
        rewrite(file.path, out, languages, columns, decide, for_checking=True)

    def _refuse_changed(self) -> None:
        for path, digest in self._digests.items():
            if not path.is_file() or digest_of(path) != digest:
                raise InputError(
                    f"{describe(path)} has changed on disk since the check, so nothing was "
                    "written. Your decisions are kept. Start review again: they hold for every "
                    "unit whose texts are the same."
                )

    def saved_corpora(self) -> dict[ReviewedFile, Corpus]:
        """Open what was saved, as `check` will. A file may have lost all its pairs."""
        request, corpora, memory = self._request, {}, 0
        for file in self.files:
            how = file.corpus.languages, request.columns, request.encoding
            try:
                with using_source(next(iter(source_files(file.path)), None), [file.out]):
                    corpora[file] = Corpus.of_file(file.out, *how, memory)
                memory += corpora[file].memory
            except NoPairsError:
                continue
        return corpora
