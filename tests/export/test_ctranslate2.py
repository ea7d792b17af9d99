from dataclasses import replace

import ctranslate2
import pytest
import torch

import manyways
from manyways.export.ctranslate2 import write_ctranslate2
from manyways.models.batch import Batch
from manyways.models.folder import load_model
from manyways.models.scoring import sentence_log_probs
from tests.support import tiny_network, toy_pairs


def exported(model, folder):
    write_ctranslate2(model, folder, None)
    pieces = model.tokenizer.subwords.pieces()
    return ctranslate2.Translator(str(folder)), lambda ids: [pieces[index] for index in ids]


@pytest.mark.parametrize("tied", [True, False])
def test_ctranslate2_gives_our_probabilities(toy_model, tmp_path, tied):
    model = load_model(toy_model)
    network = tiny_network(vocabulary=len(model.tokenizer), tie_embeddings=tied, encoder_layers=2)
    for weight in network.parameters():  # so that no norm is the identity
        weight.data += 0.1 * torch.randn_like(weight)
    engine, spell = exported(replace(model, network=network), tmp_path)
    sources = [model.tokenizer.encode_source(source) for source, _ in toy_pairs(8)]
    targets = [model.tokenizer.encode_target(target) for _, target in toy_pairs(8, seed=1)]
    ours, _ = sentence_log_probs(network, Batch.of(sources, targets, model.tokenizer))
    theirs = engine.score_batch(list(map(spell, sources)), [spell(ids[:-1]) for ids in targets])
    assert [sum(result.log_probs) for result in theirs] == pytest.approx(ours.tolist(), abs=1e-3)


def test_ctranslate2_gives_our_translations(toy_model, tmp_path):
    model, sources = load_model(toy_model), [source for source, _ in toy_pairs(20, seed=5)]
    engine, spell = exported(model, tmp_path)
    results = engine.translate_batch(
        [spell(model.tokenizer.encode_source(s)) for s in sources], beam_size=1
    )
    theirs = [model.tokenizer.subwords.processor.decode(one.hypotheses[0]) for one in results]
    assert theirs == [row.text for row in manyways.load(toy_model).translate_all(sources, beam=1)]


@pytest.mark.parametrize("kind", [("lstm", "none"), ("transformer", "word")])
def test_other_networks_are_refused(toy_model, tmp_path, kind):
    with pytest.raises(manyways.InputError, match="only a Transformer"):
        exported(replace(load_model(toy_model), network=tiny_network(*kind)), tmp_path)
