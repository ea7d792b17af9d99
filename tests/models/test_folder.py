import json
import shutil

import pytest
import torch

import manyways
from manyways.models.folder import load_model, save_model
from tests.support import FIXTURES, assert_refused, cli


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "model-v1-transformer", tmp_path / "model")


@pytest.mark.parametrize("name", ["model-v1-transformer", "model-v1-lstm-word"])
def test_stored_models_still_give_their_translations(name):
    expected = json.loads((FIXTURES / name / "expected.json").read_bytes())
    row = manyways.load(FIXTURES / name, device="cpu").translate(expected["source"])
    assert (row.text, row.score) == (expected["text"], pytest.approx(expected["score"], abs=1e-4))


@pytest.mark.parametrize("name", ["manyways.json", "weights.safetensors", "tokenizer.model"])
@pytest.mark.parametrize("keep", [None, 0, 0.5])
def test_a_damaged_folder_is_one_line_naming_the_file(folder, name, keep):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if keep is not None:
        (folder / name).write_bytes(content[: int(len(content) * keep)])
    assert_refused(cli("translate", "--model", folder), name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2, "kind": "future"}, "Upgrade manyways"),
        ({"format_version": "one"}, "damaged"),
        ({"languages": ["en"]}, "damaged"),
        ({"languages": ["en", "?"]}, "damaged"),
        ({"network": {"arch": "lstm"}}, "damaged"),
    ],
)
def test_a_newer_or_altered_manifest_is_refused(folder, change, message):
    manifest = folder / "manyways.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    assert_refused(cli("translate", "--model", folder), message)


def test_int8_storage_is_smaller_and_close(toy_model, tmp_path):
    model = load_model(toy_model)
    save_model(model, tmp_path, "card", "int8")
    sizes = [(path / "weights.safetensors").stat().st_size for path in (tmp_path, toy_model)]
    assert sizes[0] < 0.35 * sizes[1]
    for name, weight in load_model(tmp_path).network.state_dict().items():
        original = model.network.state_dict()[name]
        torch.testing.assert_close(weight, original, rtol=0, atol=original.abs().max() / 250)
