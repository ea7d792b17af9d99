"""Building a network from its settings."""

from collections.abc import Callable

from manyways.models.lstm import AttentionalLSTM
from manyways.models.network import Network
from manyways.models.settings import Architecture, ModelSettings
from manyways.models.transformer import Transformer

ARCHITECTURES: dict[Architecture, Callable[[ModelSettings], Network]] = {
    "transformer": Transformer,
    "lstm": AttentionalLSTM,
}


def build_network(settings: ModelSettings) -> Network:
    return ARCHITECTURES[settings.arch](settings)
