"""What training minimises. These names are for plug-ins too."""

from manyways.training.objectives.likelihood import (
    Loss,
    MaximumLikelihood,
    Objective,
    Progress,
    with_kl,
    word_loss,
)
from manyways.training.settings import ObjectiveSettings

__all__ = [
    "Loss",
    "MaximumLikelihood",
    "Objective",
    "ObjectiveSettings",
    "Progress",
    "with_kl",
    "word_loss",
]
