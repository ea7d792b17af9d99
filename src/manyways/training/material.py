"""Reading what a request names, and writing the examples that it calls for."""

import logging
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from manyways.corpus.output import warning_if_swapped
from manyways.errors import InputError
from manyways.files import describe, spooled
from manyways.formality.markers import markers_for
from manyways.formality.rewrites import read_rewrites
from manyways.formats.registry import read_pairs
from manyways.formats.units import Pair
from manyways.models.tokenizer import Tagging, Tokenizer
from manyways.text.languages import Languages
from manyways.training.checkpoints import RunFolder
from manyways.training.data import write_examples
from manyways.training.formality.lessons import development_lessons, training_lessons
from manyways.training.formality.syllabus import Planner
from manyways.training.request import TrainRequest
from manyways.training.settings import TrainSettings
from manyways.training.split import Holding, Split
from manyways.training.spool import Spool, TrainingCorpus

log = logging.getLogger(__name__)


class TrainingData:
    """A request's pairs, in temporary files that last as long as `stack`."""

    def __init__(
        self,
        request: TrainRequest,
        languages: Languages,
        known: Tagging | None,  # what the model to fine-tune has been taught
        holding: Holding,
        folder: RunFolder,
        stack: ExitStack,
    ) -> None:
        self._request, self._languages, self._folder = request, languages, folder
        self._paths = request.corpora
        asked = TrainSettings.parse(request.values)
        seed = asked.run.seed
        if asked.curriculum.name != "none":  # its scores are matched to the pairs in another pass
            self._paths = [stack.enter_context(spooled(path)) for path in self._paths]

        def on_disk(corpora: list[TrainingCorpus]) -> Spool:
            file = TemporaryFile("w+", encoding="ascii", dir=folder.path)  # noqa: SIM115
            return Spool(corpora, stack.enter_context(file), seed)

        # A model that only rewrites is validated on rewrites.
        open_dev = self._translations if request.corpora else self._rewrites
        dev = on_disk([open_dev(request.dev)]) if request.dev else None
        rewrites = [self._rewrites(request.rewrites)] if request.rewrites else []
        self.spool = on_disk(self.corpora() + rewrites)
        log.info(f"Read {self.spool.pairs:,} pairs.")
        size = request.values.get("data.dev_size", holding.size)
        self._split = Split(self.spool, dev, holding._replace(size=size))
        self._syllabus = None
        if asked.formality.enabled:
            corpora = len(request.corpora)
            self._syllabus = Planner(
                self._split, corpora, languages, asked.formality, known, seed
            ).plan()
        self.tagging = self._syllabus.tagging if self._syllabus else known

    def corpora(self) -> list[TrainingCorpus]:
        """Open the corpora of translations from their start."""
        return list(map(self._translations, self._paths))

    def write(self, tokenizer: Tokenizer, settings: TrainSettings) -> None:
        split, syllabus, limit = self._split, self._syllabus, settings.data.max_length
        training, development = split.training(), split.development()
        if syllabus:
            training = training_lessons(syllabus, split, settings.run.seed)
            development = development_lessons(syllabus, split)
        path = self._folder.path
        write_examples(training, split.spool.names, tokenizer, limit, path / "train")
        write_examples(
            development, (split.dev or split.spool).names, tokenizer, limit, path / "dev"
        )
        split.announce()
        if settings.data.weights:
            self._check_each_corpus_is_drawn()

    def _check_each_corpus_is_drawn(self) -> None:
        present = np.unique(self._folder.read_examples("train").corpora)
        for number, path in enumerate(self._paths):
            if number not in present:
                raise InputError(
                    f"No pair of {describe(path)} is trained on, so it cannot have a weight. "
                    "Leave it or data.weights out."
                )

    def _translations(self, path: Path) -> TrainingCorpus:
        pairs = read_pairs(path, self._languages, self._request.columns)
        return TrainingCorpus(describe(path), warning_if_swapped(pairs, path, self._languages))

    def _rewrites(self, path: Path) -> TrainingCorpus:
        rewrites = enumerate(read_rewrites(path, markers_for(self._languages.target)), 1)
        return TrainingCorpus(
            describe(path), (Pair(str(number), *sides) for number, sides in rewrites)
        )
