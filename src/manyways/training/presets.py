from manyways.training.settings import PRESETS, expand_preset

__all__ = ["PRESETS", "expand_preset"]
