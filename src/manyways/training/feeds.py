"""Where the loop gets its batches: from all the examples, or by a curriculum."""

from typing import Protocol

from manyways.grouping import Indices
from manyways.training.batches import Mixture, Place, batches
from manyways.training.checkpoints import RunFolder
from manyways.training.curricula.choosing import build_curriculum
from manyways.training.curricula.course import CurriculumSampler
from manyways.training.examples import Examples
from manyways.training.objectives import Progress
from manyways.training.settings import TrainSettings


class Feed(Protocol):
    place: Place  # after the latest batch

    @property
    def is_settled(self) -> bool:
        """Whether the examples that may be drawn have stopped changing."""

    def draw(self, progress: Progress) -> Indices: ...

    def figures(self) -> dict[str, float]: ...

    def status(self) -> str: ...


class Epochs:
    is_settled = True

    def __init__(self, examples: Examples, settings: TrainSettings, place: Place) -> None:
        data, seed = settings.data, settings.run.seed
        self.place = place
        self._stream = batches(examples, Mixture(examples, data.weights, seed), data, seed, place)

    def draw(self, progress: Progress) -> Indices:
        indices, self.place = next(self._stream)
        return indices

    def figures(self) -> dict[str, float]:
        return {}

    def status(self) -> str:
        return ""


def open_feed(examples: Examples, folder: RunFolder, settings: TrainSettings, place: Place) -> Feed:
    if settings.curriculum.name == "none":
        return Epochs(examples, settings, place)
    ranking = folder.read_ranking()
    curriculum = build_curriculum(ranking, settings.curriculum)
    return CurriculumSampler(curriculum, examples, len(ranking.order), settings, place)
