"""Reading the corpora that a request names, and writing a run's examples from them."""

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
from manyways.training.data.examples import write_examples
from manyways.training.data.spool import Holdout, Split, Spool, TrainingCorpus
from manyways.training.formality.plan import FormalityPlan
from manyways.training.settings import TrainRequest, TrainSettings

log = logging.getLogger(__name__)


class TrainingData:
    """A request's pairs, in temporary files that last as long as `stack`."""

    def __init__(
        self,
        request: TrainRequest,
        languages: Languages,
        base_tagging: Tagging | None,  # what the model to fine-tune has been taught
        holdout: Holdout,
        folder: RunFolder,
        stack: ExitStack,
    ) -> None:
        self._request, self._languages, self._folder = request, languages, folder
        self._paths = request.corpora
        settings = request.settings
        seed = settings.run.seed
        if settings.curriculum.name != "none":  # which reads the corpora again, for its scores
            self._paths = [stack.enter_context(spooled(path)) for path in self._paths]

        def spool(corpora: list[TrainingCorpus]) -> Spool:
            file = TemporaryFile("w+", encoding="ascii", dir=folder.path)  # noqa: SIM115
            return Spool(corpora, stack.enter_context(file), seed)

        # A model that only rewrites is validated on rewrites.
        open_dev = self._translations if request.corpora else self._rewrites
        dev = spool([open_dev(request.dev)]) if request.dev else None
        rewrites = [self._rewrites(request.rewrites)] if request.rewrites else []
        self.spool = spool(self.corpora() + rewrites)
        log.info(f"Read {self.spool.pairs:,} pairs.")
        size = request.values.get("data.dev_size", holdout.size)
        self._split = Split(self.spool, dev, holdout._replace(size=size))
        self._formality = None
        if settings.formality.enabled:
            corpora = len(request.corpora)
            self._formality = FormalityPlan(
                self._split, corpora, languages, settings.formality, base_tagging, seed
            )
        self.tagging = self._formality.tagging if self._formality else base_tagging

    def corpora(self) -> list[TrainingCorpus]:
        """Open the corpora of translations from their start."""
        return list(map(self._translations, self._paths))

    def write(self, tokenizer: Tokenizer, settings: TrainSettings) -> None:
        split, plan, limit = self._split, self._formality, settings.data.max_length
        training, development = split.training(), split.development()
        if plan:
            training, development = plan.training_examples(), plan.development_examples()
        path = self._folder.path
        write_examples(training, split.spool.names, tokenizer, limit, path / "train")
        dev_names = (split.dev or split.spool).names
        write_examples(development, dev_names, tokenizer, limit, path / "dev")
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
        pairs = (Pair(str(number), *sides) for number, sides in rewrites)
        return TrainingCorpus(describe(path), pairs)
