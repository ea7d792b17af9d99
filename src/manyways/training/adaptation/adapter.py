"""Making a pretrained model trainable, and a plain model again afterwards."""

import hashlib
from dataclasses import replace

from peft import LoraConfig, LoraModel
from torch import nn

from manyways.models.tokenizer import Tagging
from manyways.networks.folder import TranslationModel
from manyways.networks.new_letters import Extension
from manyways.networks.pretrained import PretrainedNetwork
from manyways.training.adaptation.letters import insert_rows, trainable_rows
from manyways.training.settings import TrainSettings


class Adapter:
    """Takes over `base`, whose network it changes in place. Only what trains has a gradient."""

    def __init__(
        self,
        base: TranslationModel,
        extension: Extension,
        tagging: Tagging | None,
        settings: TrainSettings,
    ) -> None:
        network = base.network
        assert isinstance(network, PretrainedNetwork)
        self.base_digest = _digest(network)
        self.model = replace(base, tokenizer=extension.tokenizer.with_tagging(tagging))
        insert_rows(network, extension)
        network.grow_vocabulary(len(self.model.tokenizer))
        network.set_dropout(settings.model.dropout)
        self._lora = None
        chosen = settings.adaptation
        if chosen.method == "lora":
            config = LoraConfig(
                r=chosen.rank, lora_alpha=chosen.alpha, target_modules=_inner_matrices(network)
            )
            self._lora = LoraModel(network.model, config, "default")
        else:
            for name, weight in network.named_parameters():
                weight.requires_grad_("embed_positions" not in name)  # sinusoids are never stored
        self._new_rows = trainable_rows(network, extension)

    def merged(self) -> TranslationModel:
        """Add the adapter into the weights, after which the model costs what its base did."""
        if self._lora is not None:
            # merge_and_unload would untie the output layer of a model with two vocabularies.
            self._lora.merge_adapter()
            self._lora.unload()
            self._lora = None
        while self._new_rows:
            self._new_rows.pop().merge()
        return self.model


def _inner_matrices(network: PretrainedNetwork) -> list[str]:
    """Every attention and feed-forward matrix."""
    output = network.model.get_output_embeddings()
    modules = network.model.named_modules()
    return [name for name, one in modules if isinstance(one, nn.Linear) and one is not output]


def _digest(network: PretrainedNetwork) -> str:
    digest = hashlib.sha256()
    for weight in network.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()
