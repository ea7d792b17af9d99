"""Tiny random encoders, in the layout of LaBSE and in others."""

import json
import os
import random
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from manyways.divergence import int8
from manyways.divergence.bert import open_bert
from manyways.divergence.encoder import Encoder
from manyways.divergence.int8 import to_int8
from manyways.errors import InputError

WORDS = list("abcdefghijklmnop")
TEXTS = [" ".join(random.Random(at).choices(WORDS, k=1 + at % 7)) for at in range(20)]
CLS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}


def edit(path, **changes):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("encoder")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    (folder / "vocab.txt").write_text("\n".join(words))
    BertTokenizerFast.from_pretrained(folder).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    model = BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=3, **sizes))
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    edit(folder / "sentence_bert_config.json", max_seq_length=16, do_lower_case=False)
    edit(folder / "Pooling/config.json", word_embedding_dimension=32, **CLS)
    tanh = "torch.nn.modules.activation.Tanh"
    edit(folder / "Dense/config.json", in_features=32, out_features=32, activation_function=tanh)
    dense = nn.ModuleDict({"linear": nn.Linear(32, 32)})
    save_file(dense.state_dict(), folder / "Dense/model.safetensors")
    modules = [
        {"name": kind, "path": path, "type": f"sentence_transformers.models.{kind}"}
        for kind, path in {"Transformer": "", "Pooling": "Pooling", "Dense": "Dense"}.items()
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "encoder")


@pytest.mark.parametrize(
    ("file", "changes", "is_plain"),
    [
        ("config.json", {}, True),
        ("config.json", {"layer_norm_eps": 0.1, "num_attention_heads": 4}, True),
        ("Pooling/config.json", {key: not value for key, value in CLS.items()}, True),
        ("config.json", {"hidden_act": "relu"}, False),
        ("config.json", {"model_type": "roberta"}, False),
        ("Pooling/config.json", dict.fromkeys(CLS, False) | {"pooling_mode_max_tokens": 1}, False),
        ("Dense/config.json", {"activation_function": "torch.nn.modules.linear.Identity"}, False),
    ],
)
def test_any_encoder_gives_the_sentence_vectors_of_its_library(folder, file, changes, is_plain):
    from sentence_transformers import SentenceTransformer

    edit(folder / file, **changes)
    assert (open_bert(str(folder)) is not None) == is_plain
    library = SentenceTransformer(str(folder), device="cpu")
    expected = library.encode(TEXTS, convert_to_tensor=True, normalize_embeddings=True)
    for precision, tolerance in (("fp32", 1e-5), ("int8", 0.03)):
        found = [one.sentence for one in Encoder(str(folder), "cpu", precision).encode(TEXTS)]
        torch.testing.assert_close(torch.stack(found), expected, atol=tolerance, rtol=0)


def test_in_integers_a_text_gets_the_same_vectors_in_any_batch(original):
    encoder = Encoder(str(original), "cpu", "int8")
    for text, batched in zip(TEXTS, encoder.encode(TEXTS), strict=True):
        torch.testing.assert_close(encoder.encode([text])[0][:2], batched[:2])


@pytest.mark.parametrize("file", ["model.safetensors", "tokenizer.json", "Dense/config.json"])
def test_a_damaged_encoder_is_refused(folder, file):
    (folder / file).write_bytes((folder / file).read_bytes()[:-20])
    with pytest.raises(InputError, match="Cannot open the encoder"):
        Encoder(str(folder), "cpu")


def largest_error_in_int8():
    """Every input and weight is at the end of its range, where a narrow sum would overflow."""
    network = nn.Sequential(nn.Linear(256, 64))
    network[0].weight.data[:] = torch.tensor([1.0, -1.0]).repeat(32)[:, None]
    inputs = torch.tensor([[1.0], [-300.0], [0.0]]).expand(-1, 256)
    with torch.no_grad():
        expected = network(inputs)
        to_int8(network, lambda: network(inputs))
        return float(((network(inputs) - expected) / expected).abs().max())


def test_integer_sums_do_not_overflow():
    assert largest_error_in_int8() < 1e-4


@pytest.mark.parametrize(
    "operators",
    [
        {},
        {"qlinear_prepack": torch.ops.aten.relu},
        {"qlinear_prepack": lambda *_: None, "qlinear_pointwise": lambda *_: torch.ones(64, 64)},
    ],
    ids=["missing", "other arguments", "wrong sums"],
)
def test_a_torch_whose_integer_operators_differ_keeps_fp32(original, monkeypatch, operators):
    monkeypatch.setattr(torch.ops, "onednn", SimpleNamespace(**operators))
    monkeypatch.setattr(int8, "_largest_input", int8._largest_input.__wrapped__)
    found, expected = (Encoder(str(original), "cpu", one).encode(TEXTS) for one in ("auto", "fp32"))
    assert all(a.sentence.equal(b.sentence) for a, b in zip(found, expected, strict=True))


def test_an_older_processor_gets_right_sums_and_a_bert_needs_no_transformers(original):
    program = f"""
import sys
from tests.divergence.test_encoder import Encoder, largest_error_in_int8
assert largest_error_in_int8() < 1e-4
Encoder({str(original)!r}, "cpu").encode(["a b"])
assert "transformers" not in sys.modules
"""
    older = {"ONEDNN_MAX_CPU_ISA": "AVX2", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", program], env=os.environ | older, check=True)
