import json
import shutil

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import manyways
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.networks.base import padded_batch
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.languages import Languages
from manyways.translation.settings import TranslateSettings
from tests.pretrained import FAMILIES
from tests.support import assert_refused, cli

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")  # from Marian's tokenizer

EN_DE = Languages("en", "de")
SOURCES, TARGETS = (
    ["Do you have big old tree", "red dog", "I have cat"],
    ["Hast du", "rot Hund", "Baum"],
)

# As each family's page in the documentation of transformers has it:
# the start of a source, the tokenizer's arguments, and the token that a target must begin with.
USAGE = {
    "t5": ("translate English to German: ", {}, None),
    "marian": ("", {}, None),
    "marian-group": (">>deu<< ", {}, None),
    "marian-split": ("", {}, None),
    "m2m100": ("", {"src_lang": "en", "tgt_lang": "de"}, "__de__"),
    "nllb": ("", {"src_lang": "eng_Latn", "tgt_lang": "deu_Latn"}, "deu_Latn"),
}


@pytest.fixture(scope="module", params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def model(family, tiny_pretrained):
    return load_model(tiny_pretrained(family), EN_DE)


@pytest.fixture(scope="module")
def theirs(family, tiny_pretrained):
    """The network, its arguments for the sentences above, and the forced first token."""
    folder, (prefix, options, first) = tiny_pretrained(family), USAGE[family]
    pieces = AutoTokenizer.from_pretrained(folder, **options)
    sources = [prefix + text for text in SOURCES]
    arguments = pieces(sources, text_target=TARGETS, padding=True, return_tensors="pt")
    first = first and pieces.convert_tokens_to_ids(first)
    return AutoModelForSeq2SeqLM.from_pretrained(folder), arguments, first


@pytest.fixture
def batch(model):
    tokenizer = model.tokenizer
    sides = map(tokenizer.encode_source, SOURCES), map(tokenizer.encode_target, TARGETS)
    return padded_batch(*map(list, sides), tokenizer)


def test_tokens_and_logits_are_those_of_the_documented_use(model, theirs, batch):
    network, arguments, first = theirs
    skipped = 1 if first else 0
    assert batch.source.ids.equal(arguments.input_ids)
    assert batch.target.ids.equal(arguments.labels[:, skipped:])
    ours = model.network.logits(model.network.force(batch.source, batch.inputs).hidden)
    real = batch.target.mask
    assert_close(ours[real], network(**arguments).logits[:, skipped:][real])
    assert [model.tokenizer.decode(ids) for ids in batch.target.ids.tolist()] == TARGETS


def test_greedy_search_gives_the_tokens_of_generate(model, theirs):
    network, arguments, first = theirs
    tokenizer = model.tokenizer
    engine = TorchBackend(model.network, tokenizer, inference_hardware("cpu"))
    requests = [Request(tokenizer.encode_source(text)) for text in SOURCES]
    found = engine.generate(requests, TranslateSettings(beam=1))
    lead = [network.config.decoder_start_token_id, *([first] if first else [])]
    generated = network.generate(
        arguments.input_ids,
        attention_mask=arguments.attention_mask,
        decoder_input_ids=torch.tensor([lead] * len(SOURCES)),
        suppress_tokens=tokenizer.banned,  # a trained model would not want them
        min_new_tokens=1,
        max_new_tokens=12,
        forced_eos_token_id=None,
    )
    for (best,), expected in zip(found, generated[:, len(lead) :].tolist(), strict=True):
        assert best.tokens[:12] == expected[: len(best.tokens)]


def test_cached_steps_match_the_full_pass_after_reorder(model, batch):
    network, inputs = model.network, batch.inputs
    logits = network.logits(network.force(batch.source, inputs).hidden)
    if network.model.config.model_type == "marian":  # a step leaves padding out of the softmax
        logits[..., network.model.config.pad_token_id] = -torch.inf
    expected = logits.log_softmax(-1)
    _, state = network.step(inputs[:, 0], network.encode(batch.source))
    network.step(inputs[:, 2], state)  # an objective may decode twice from one state
    rows = torch.tensor([2, 0, 0])
    state = network.reorder(state, rows)
    for position in range(1, inputs.size(1)):
        actual, state = network.step(inputs[rows, position], state)
        assert_close(actual, expected[rows, position])


def test_one_hot_rows_equal_ids_and_get_gradients_through_steps(model, batch):
    network = model.network
    rows = F.one_hot(batch.target.ids[:, :1], len(model.tokenizer)).float().requires_grad_()
    assert_close(network.embed(rows), network.embed(batch.target.ids[:, :1]))
    _, state = network.decode(network.embed(rows), network.encode(batch.source))
    hidden, _ = network.decode(network.embed(batch.target.ids[:, 1:]), state)
    (gradient,) = torch.autograd.grad(network.logits(hidden)[..., 5].sum(), rows)
    assert gradient.any(dim=-1).all()


def test_attention_is_a_distribution_over_real_source_tokens(model, batch):
    plain = model.network.force(batch.source, batch.inputs)
    hidden, attention, _ = model.network.force(batch.source, batch.inputs, attention=True)
    assert_close(hidden, plain.hidden)
    assert_close(attention.sum(-1), torch.ones(batch.inputs.shape))
    assert (attention > 0).equal(batch.source.mask[:, None].expand_as(attention))


@pytest.mark.parametrize("text", ["</s>", "<pad>", ">>nld<<", "__fr__", "fra_Latn", "<extra_id_0>"])
def test_text_never_acts_as_a_special_token(model, text):
    tokenizer = model.tokenizer
    *words, _ = tokenizer.encode_source(f"{text} red")[len(tokenizer.frame.prefix) :]
    assert {tokenizer.end, tokenizer.padding, *tokenizer.frame.codes}.isdisjoint(words)


def test_a_line_longer_than_the_table_of_positions_is_split(tiny_pretrained):
    row = manyways.load(tiny_pretrained("marian")).translate("<b>red</b> dog " * 40, beam=1)
    assert "pieces" in row.warnings[0]


@pytest.mark.parametrize(
    ("name", "langs", "codes"),
    [
        ("nllb", "en-US:zh-TW", ["eng_Latn", "zho_Hant"]),
        ("nllb", "zh-ar", ["zho_Hans", "arb_Arab"]),
        ("nllb", "no-fa", ["nob_Latn", "pes_Arab"]),
        ("nllb", "ms-sw", ["zsm_Latn", "swh_Latn"]),
        ("nllb", "et-lv", ["est_Latn", "lvs_Latn"]),
        ("m2m100", "nb-NO:pt-BR", ["__no__", "__pt__"]),
        ("m2m100", "fil-he", ["__tl__", "__he__"]),
        ("marian-group", "en:nl-BE", [">>nld<<", "<pad>"]),
    ],
)
def test_users_codes_become_the_family_s(tiny_pretrained, name, langs, codes):
    tokenizer = load_model(tiny_pretrained(name), Languages.parse(langs)).tokenizer
    assert (
        tokenizer.pieces.convert_ids_to_tokens([*tokenizer.frame.prefix, tokenizer.start]) == codes
    )


@pytest.mark.parametrize(
    ("name", "langs", "message"),
    [
        ("t5", "de-en", "translates en-de, en-fr, not de-en"),
        ("marian", "en-fr", "translates en to de, not en-fr"),
        ("marian-group", "en-fr", "no code for French. It has deu, nld"),
        ("marian-group", None, "--langs"),
        ("nllb", None, "--langs"),
        ("m2m100", "en-eo", "no code for Esperanto"),
    ],
)
def test_a_pair_that_the_model_lacks_is_refused(tiny_pretrained, name, langs, message):
    flags = [f"--langs={langs}"] if langs else []
    assert_refused(cli("translate", "--model", tiny_pretrained(name), *flags), message)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "vocab.json", "source.spm"])
@pytest.mark.parametrize("keep", [None, 0.5])
def test_a_damaged_folder_is_one_line(tiny_pretrained, tmp_path, name, keep):
    folder = shutil.copytree(tiny_pretrained("marian"), tmp_path / "model")
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if keep:
        (folder / name).write_bytes(content[: int(len(content) * keep)])
    result = cli("translate", "--model", folder)
    assert_refused(result, str(folder))
    assert len(result.err.splitlines()) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [({"model_type": "bert"}, "of the type bert"), ({"num_layers": 2}, "weights lack")],
)
def test_another_network_is_refused(tiny_pretrained, tmp_path, change, message):
    config = shutil.copytree(tiny_pretrained("t5"), tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_bytes()) | change))
    assert_refused(cli("translate", "--model", config.parent), message)
