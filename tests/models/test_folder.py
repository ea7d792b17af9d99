import hashlib
import json
import shutil
import subprocess
import sys

import pytest
import torch

import manyways
from manyways.models.hub import local_folder
from manyways.networks.folder import load_any_model, load_model, save_model
from manyways.stored import digest_of
from tests.support import FIXTURES, assert_refused, cli, flip_a_bit


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "model-v1-transformer", tmp_path / "model")


@pytest.mark.parametrize(
    "name", ["model-v1-transformer", "model-v1-lstm-word", "model-v2-lstm-word"]
)
def test_stored_models_still_give_their_translations(name, monkeypatch):
    monkeypatch.setenv("MANYWAYS_ENGINE", "torch")  # the stored score is exact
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
        ({"format_version": 3, "kind": "future"}, "Upgrade manyways"),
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


def test_the_starter_with_half_its_weights_zeroed_is_refused(tmp_path):
    folder = shutil.copytree(local_folder("starter"), tmp_path / "model")
    content = (folder / "weights.safetensors").read_bytes()
    half = content[: len(content) // 2]
    (folder / "weights.safetensors").write_bytes(half.ljust(len(content), b"\0"))
    assert_refused(cli("translate", "--model", folder), "weights.safetensors is damaged", "digest")


@pytest.mark.parametrize("exported", [False, True])
@pytest.mark.parametrize("kind", ["transformer", "pretrained"])
def test_one_wrong_bit_in_any_file_that_is_read_is_refused(tmp_path, kind, exported):
    original, folder = FIXTURES / f"model-v1-{kind}", tmp_path / "model"
    if exported:
        manyways.export(original, out=folder)
    else:
        save_model(load_model(original), folder, "card")
    unread = {"manyways.json", "MODEL_CARD.md", "generation_config.json"}
    files = [path for path in folder.rglob("*.*") if path.name not in unread]
    assert len(files) >= 2
    for path in files:
        flip_a_bit(path)
        with pytest.raises(manyways.InputError, match=f"{path.name} is damaged"):
            load_any_model(folder)
        flip_a_bit(path)
    for path in [*folder.rglob("*.json"), folder / "MODEL_CARD.md"]:  # as git does on Windows
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert manyways.load(folder).translate("red dog").text


def test_an_exported_model_opens_without_torch_or_the_hubs_client():
    code = """
import sys
from manyways.models.folder import find_model, load_exported
model = load_exported(*find_model(sys.argv[1]))
print(model.languages, *{"torch", "huggingface_hub"}.intersection(sys.modules))
"""
    command = [sys.executable, "-c", code, FIXTURES / "model-v1-exported"]
    assert subprocess.check_output(command, text=True).split() == ["en-de"]


def test_a_damaged_download_is_refused(tmp_path):
    folder = shutil.copytree(FIXTURES / "transformers-marian", tmp_path / "snapshot")
    weights = folder / "model.safetensors"
    blob = tmp_path / "blobs" / hashlib.sha256(weights.read_bytes()).hexdigest()
    blob.parent.mkdir()
    weights.symlink_to(weights.rename(blob))
    load_model(folder)
    flip_a_bit(blob)
    assert_refused(cli("translate", "--model", folder), f"{blob.name} is damaged", "Delete it")


def test_a_model_that_is_saved_while_it_is_being_opened_is_not_called_damaged(folder, monkeypatch):
    model = load_model(folder)
    save_model(model, folder, "card")
    model.network.embedding.weight.data += 1

    def save_first(path):
        monkeypatch.undo()
        save_model(model, folder, "card")
        return digest_of(path)

    monkeypatch.setattr("manyways.stored.digest_of", save_first)
    assert load_model(folder).network.embedding.weight.equal(model.network.embedding.weight)
