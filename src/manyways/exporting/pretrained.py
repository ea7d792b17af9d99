"""A Hugging Face model as a CTranslate2 model. Its converter maps the layers, and we the rest."""

from collections.abc import Mapping

import numpy as np
import torch
from ctranslate2.converters.transformers import BartLoader, M2M100Loader, T5Loader

from manyways.exporting.native import Spec
from manyways.models.pretrained.network import PretrainedNetwork
from manyways.models.pretrained.tokenizer import PretrainedTokenizer
from manyways.models.tags import CONTROL_TAGS

# Marian is a BART. Its own loader drops the table's last row, which here may be a control tag.
_LOADERS = {"marian": BartLoader, "t5": T5Loader, "m2m_100": M2M100Loader}


def pretrained_spec(network: PretrainedNetwork, tokenizer: PretrainedTokenizer) -> Spec:
    model, pieces, frame = network.model, tokenizer.pieces, tokenizer.frame
    if model.config.model_type == "marian":
        model.config.normalize_before = model.config.normalize_embedding = False
    with torch.no_grad():
        spec = _LOADERS[model.config.model_type]().get_model_spec(model)
    spec.decoder.alignment_layer = np.int16(network.aligning_layers - 1)
    spec.decoder.alignment_heads = np.int16(0)  # all of them

    known = {pieces.convert_ids_to_tokens(code): code for code in frame.codes} | pieces.get_vocab()
    if tokenizer.tagging:
        known |= {tag: len(tokenizer) - back for back, tag in enumerate(CONTROL_TAGS[::-1], 1)}
    sources = _listed(known, len(model.get_input_embeddings().weight))
    targets = _listed(known if network.shares_vocabulary else pieces.target_encoder, len(tokenizer))
    spec.register_source_vocabulary(sources)
    spec.register_target_vocabulary(targets)
    first = targets[[*frame.lead, frame.start][0]]
    spec.config.bos_token = spec.config.decoder_start_token = first
    spec.config.eos_token, spec.config.unk_token = pieces.eos_token, pieces.unk_token
    return spec


def _listed(ids: Mapping[str, int], size: int) -> list[str]:
    """CTranslate2 needs a name for each row of a table, and tables often have spare rows."""
    names = {index: piece for piece, index in ids.items()}
    return [names.get(index, f"<unused{index}>") for index in range(size)]
