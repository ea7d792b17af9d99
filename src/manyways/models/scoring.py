"""How likely a model finds given translations."""

import torch
from torch import Tensor

from manyways.models.batch import Batch
from manyways.models.protocol import LatentTerms, Model


def sentence_log_probs(
    model: Model, batch: Batch, *, posterior: bool = False
) -> tuple[Tensor, LatentTerms | None]:
    """Return log p(y | x, z) for each row, with z at its prior means or drawn from q."""
    log_probs, latent = token_log_probs(model, batch, posterior=posterior)
    return log_probs.sum(1), latent


def token_log_probs(
    model: Model, batch: Batch, *, posterior: bool = False
) -> tuple[Tensor, LatentTerms | None]:
    """Return the terms (B, T) of that sum, which are 0 on padding."""
    forced = model.force(batch.source, batch.inputs, batch.target if posterior else None)
    log_probs = model.logits(batch.unpadded(forced.hidden)).log_softmax(-1, dtype=torch.float32)
    right = log_probs.gather(1, batch.unpadded(batch.target.ids)[:, None])[:, 0]
    padded = right.new_zeros(batch.inputs.numel()).index_copy(0, batch.real, right)
    return padded.view_as(batch.inputs), forced.latent
