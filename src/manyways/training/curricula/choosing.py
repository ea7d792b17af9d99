"""From a curriculum's name to its stages."""

from collections.abc import Callable

from manyways.training.curricula.narrowing import Narrowing
from manyways.training.curricula.protocol import Curriculum, Ranking
from manyways.training.curricula.settings import CurriculumSettings
from manyways.training.curricula.shards import Shards

_CURRICULA: dict[str, Callable[[Ranking, CurriculumSettings], Curriculum]] = {
    "shards": Shards,
    "mixed": Narrowing,
    "cascaded": Narrowing,
}


def build_curriculum(ranking: Ranking, settings: CurriculumSettings) -> Curriculum:
    return _CURRICULA[settings.name](ranking, settings)
