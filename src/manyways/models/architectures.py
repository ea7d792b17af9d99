"""Building a network from its settings."""

from collections.abc import Callable

from manyways.models.lstm import AttentionalLSTM
from manyways.models.native import NativeNetwork
from manyways.models.settings import Architecture, ModelSettings
from manyways.models.transformer import Transformer

ARCHITECTURES: dict[Architecture, Callable[[ModelSettings], NativeNetwork]] = {
    "transformer": Transformer,
    "lstm": AttentionalLSTM,
}


def build_network(settings: ModelSettings) -> NativeNetwork:
    return ARCHITECTURES[settings.arch](settings)
