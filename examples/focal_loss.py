"""An objective as a plug-in: focal loss, which weighs down the words that a model already knows.

manyways train corpus.tsv --langs en-de --out model \\
    --objective "examples/focal_loss.py:FocalLoss(focus=1.5)"
"""

from dataclasses import dataclass

from manyways.models.batch import Batch
from manyways.models.protocol import Model
from manyways.models.tokenizer import Tokenizer
from manyways.training.objectives import Loss, ObjectiveSettings, Progress, with_kl


@dataclass(frozen=True)
class FocalLoss:
    """-(1 - p)^focus log p for each reference word. A focus of 0 is plain cross-entropy."""

    settings: ObjectiveSettings
    tokenizer: Tokenizer
    focus: float = 1.0

    def __call__(self, model: Model, batch: Batch, progress: Progress) -> Loss:
        forced = model.force(batch.source, batch.inputs, batch.target)
        logits = model.logits(batch.unpadded(forced.hidden)).float()  # (N, V)
        labels = batch.unpadded(batch.target.ids)
        log_p = logits.log_softmax(-1).gather(1, labels[:, None])
        doubt = (1 - log_p.exp()).clamp(min=1e-6)  # at 0, a power below 1 has no gradient
        loss = Loss(-(doubt**self.focus * log_p).sum(), len(labels), {"nll": -log_p.sum()})
        return with_kl(loss, forced.latent, progress, self.settings)
