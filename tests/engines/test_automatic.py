"""The default path: a cached conversion for CTranslate2, with torch for what it cannot do."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import numpy as np
import pytest
import safetensors.torch
import torch

import manyways
from manyways.engines import automatic, cache, export
from manyways.engines.ctranslate2 import CTranslate2Backend
from manyways.engines.protocol import SearchSettings, SourceSegment, Words
from manyways.engines.torch import TorchBackend
from manyways.models.pretrained_tokenizer import PretrainedTokenizer
from manyways.models.stored_pieces import read_pieces, write_pieces
from manyways.networks.folder import load_model, save_model
from manyways.text.languages import Languages
from manyways.text.words import word_spans
from tests.pretrained import FAMILIES
from tests.support import FIXTURES, polite_pairs, toy_pairs

TINY = FIXTURES / "model-v1-transformer"
PAIR, SEARCH = Languages("en", "de"), SearchSettings()
SEGMENTS = [SourceSegment(source) for source, _ in toy_pairs(9, seed=5)]
TIRED = SourceSegment("I am very tired today.")


def open_with(choice, model):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MANYWAYS_ENGINE", choice)
        return automatic.load(model, PAIR, "cpu", 1)


def answer(model=TINY):
    engine = open_with("auto", model)
    assert isinstance(engine.backend, CTranslate2Backend)
    return engine.translate([SourceSegment("red dog")], SEARCH)


@pytest.fixture(scope="module")
def engines():
    return {choice: open_with(choice, "starter") for choice in ("auto", "torch")}


@pytest.fixture(params=["auto", "torch"])
def engine(engines, request):
    return engines[request.param]


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MANYWAYS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "conversions"


@pytest.fixture
def conversions(monkeypatch):
    made, write = [], export.write_network
    monkeypatch.setattr(export, "write_network", lambda *given: made.append(write(*given)))
    return made


def test_the_engine_follows_the_model_and_the_users_choice(engines):
    assert engines["auto"].backend._translator.compute_type.startswith("int8")
    assert open_with("float32", TINY).backend._translator.compute_type == "float32"
    assert isinstance(engines["torch"].backend, TorchBackend)
    assert isinstance(open_with("auto", FIXTURES / "model-v1-lstm-word").backend, TorchBackend)
    assert {engine.name for engine in engines.values()} == {"starter"}
    with pytest.raises(manyways.InputError, match="MANYWAYS_ENGINE is 'jax'"):
        open_with("jax", TINY)
    with pytest.raises(manyways.InputError, match="No device 'tpu'"):
        automatic.load(TINY, None, "tpu", 1)


def test_translating_leaves_torch_its_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(37)
    try:
        answer()
        assert torch.get_num_threads() == 37
    finally:
        torch.set_num_threads(before)


def test_a_cached_model_starts_without_torch_or_transformers():
    models = [TINY, FIXTURES / "transformers-marian"]
    expected = [manyways.load(one, device="cpu").translate("<b>red</b> dog").text for one in models]
    code = """
import sys, manyways
for model in sys.argv[1:]:
    print(manyways.load(model, device="cpu").translate("<b>red</b> dog").text)
sys.exit(" ".join({"torch", "transformers"} & sys.modules.keys()) or None)
"""
    command = [sys.executable, "-Xutf8", "-c", code, *models]
    assert subprocess.check_output(command, encoding="utf-8").splitlines() == expected


def test_a_plain_line_loads_nothing_that_it_does_not_need():
    heavy = """torch transformers scipy sklearn rich wordfreq filelock simplemma py3langid httpx2
    huggingface_hub.hf_api manyways.formats.html manyways.formats.xliff manyways.checking"""
    code = f"""
import atexit, sys
from manyways.cli.main import main
atexit.register(lambda: print(*set({heavy.split()}) & sys.modules.keys(), end=""))
main()
"""
    line = "You have 25 books."
    expected = manyways.load("starter", device="cpu").translate(line).text
    command = [sys.executable, "-Xutf8", "-c", code, "translate", "--model=starter", "--device=cpu"]
    assert subprocess.check_output(command, input=line, encoding="utf-8") == f"{expected}\n"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_stored_tokenizer_is_the_original(tiny_pretrained, tmp_path, family):
    original = load_model(tiny_pretrained(family), PAIR).tokenizer
    write_pieces(original.pieces, tmp_path)
    stored = PretrainedTokenizer.of_size(read_pieces(tmp_path), original.frame, len(original), None)
    assert stored.banned == original.banned
    texts = [text for pair in polite_pairs(20) for text in pair[:2]]
    for text in [*texts, "", "red </s> dog<pad>", "red 猫 dog >>deu<< __de__"]:
        assert stored.encode_source(text) == original.encode_source(text)
        assert stored.encode_target(text) == original.encode_target(text)
        assert stored.ranks(text) == original.ranks(text)
    for ids in np.random.default_rng(0).integers(len(original), size=(30, 6)).tolist():
        known = [token for token in ids if token != original.unknown]
        assert stored.decode(known) == original.decode(known)


def test_a_line_does_not_depend_on_its_batch(engines):
    words = "the old man said that we should not open this door before his friends come".split()  # noqa: SIM905
    segments = [SourceSegment(" ".join(words[start:] * 2)) for start in range(0, 14, 2)]
    alone = [engines["auto"].translate([segment], SEARCH)[0] for segment in segments]
    assert engines["auto"].translate(segments, SEARCH) == alone


def test_the_engines_agree_on_scores_and_on_seeded_samples(engines):
    fast, exact = (engine.translate([TIRED], SEARCH)[0][0] for engine in engines.values())
    assert (fast.text, fast.length) == (exact.text, exact.length)
    assert fast.log_prob == pytest.approx(exact.log_prob, abs=0.1)
    for engine in engines.values():
        assert engine.score([(TIRED, fast.text)]) == pytest.approx([exact.log_prob], abs=0.1)
    draws, settings = [TIRED._replace(seed=n) for n in range(4)], SearchSettings(sample="words")
    assert engines["auto"].translate(draws, settings) == engines["torch"].translate(draws, settings)


@pytest.mark.parametrize("prefix", ["Heute", "Heute ", "Heute  bin ich"])
def test_candidates_go_on_from_their_prefix(engine, prefix):
    beam, free = engine.translate([TIRED._replace(prefix=prefix), TIRED], SEARCH)
    assert all(candidate.text.startswith(prefix) for candidate in beam)
    assert beam[0].text.replace("  bin", " bin") == "Heute bin ich sehr müde."
    assert free[0].text == "Ich bin heute sehr müde."
    assert beam[0].length < free[0].length and beam[0].log_prob > -1.5


@pytest.mark.parametrize(("prefix", "best"), [("", "Ich"), ("Ich bin heute ", "sehr")])
def test_other_words_come_with_the_rest_of_their_sentences(engine, prefix, best):
    (found,) = engine.translate([TIRED._replace(prefix=prefix, other_words=True)], SEARCH)
    words = [candidate.text.removeprefix(prefix).split()[0] for candidate in found]
    assert words[0] == best and len(set(words)) == len(words) == SEARCH.beam
    assert all(one.text.startswith(prefix) and one.text.endswith(".") for one in found)


@pytest.mark.parametrize(("choice", "method"), [("auto", "_search"), ("torch", "_search_beam")])
def test_running_out_of_memory_halves_the_batch(monkeypatch, choice, method):
    engine, room = open_with(choice, TINY), 2
    expected = [beam[0].text for beam in engine.translate(SEGMENTS, SEARCH)]
    search = getattr(engine.backend, method)

    def cramped(batch, settings):
        if len(batch) > room:
            raise RuntimeError("CUDA failed with error out of memory")
        return search(batch, settings)

    monkeypatch.setattr(engine.backend, method, cramped)
    assert [beam[0].text for beam in engine.translate(SEGMENTS, SEARCH)] == expected
    room = 0
    with pytest.raises(manyways.JobError, match="Out of memory"):
        engine.translate(SEGMENTS, SEARCH)


@pytest.mark.parametrize(
    ("choice", "error"),
    [
        ("auto", RuntimeError("cuBLAS failed with status CUBLAS_STATUS_ALLOC_FAILED")),
        ("torch", torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")),
    ],
)
@pytest.mark.parametrize("method", ["score", "attention"])
def test_scores_and_alignments_halve_their_batch_too(monkeypatch, choice, error, method):
    engine, pairs = open_with(choice, TINY), toy_pairs(5)
    real = getattr(engine.backend, method)

    def ask():
        if method == "score":
            return engine.score([(SourceSegment(source), target) for source, target in pairs])
        return engine.align([[Words(side, word_spans(side)) for side in pair] for pair in pairs])

    def cramped(requests, targets):
        if len(requests) > 2:
            raise error
        return real(requests, targets)

    expected = ask()
    monkeypatch.setattr(engine.backend, method, cramped)
    for ours, whole in zip(ask(), expected, strict=True):
        np.testing.assert_allclose(ours, whole, atol=0.02)


def test_a_gpu_without_its_libraries_is_passed_over(root, monkeypatch, caplog):
    real = ctranslate2.Translator

    def translator(folder, device, **options):
        if device == "cuda":
            raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")
        return real(folder, device, **options)

    monkeypatch.setattr(ctranslate2, "Translator", translator)
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda *device: {"int8"})
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for model in (TINY, FIXTURES / "model-v1-exported"):
        assert manyways.load(model).translate("red dog").text == "Hund rot"
    assert caplog.text.count("on the CPU, since CTranslate2 cannot use the GPU (Library") == 2
    monkeypatch.setattr(automatic, "_torch_has_gpu", lambda: True)
    assert isinstance(automatic.load(TINY, None, "auto", 1).backend, TorchBackend)
    assert "with torch, since" in caplog.text and "damaged" not in caplog.text


def cut_short(path):
    os.truncate(path, 40)


def zero_a_stretch(path):
    content = path.read_bytes()
    path.write_bytes(content[:-20] + bytes(10) + content[-10:])


def put_a_file_for_its_folder(path):
    shutil.rmtree(path.parent)
    path.parent.touch()


def raise_the_version(path):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 99}))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        *itertools.product(
            ["model.bin", "shared_vocabulary.json", "digests.json"],
            [os.remove, cut_short, zero_a_stretch],
        ),
        ("model.bin", put_a_file_for_its_folder),
        ("digests.json", raise_the_version),
    ],
)
def test_a_damaged_conversion_is_made_again(root, conversions, name, damage):
    expected = answer()
    (path,) = root.glob(f"*/{name}")
    damage(path)
    (root / ".partial-killed").mkdir()
    assert answer() == answer() == expected
    assert len(conversions) == 2 and not list(root.glob(".partial*"))


def test_another_version_makes_its_own_conversion(root, conversions, monkeypatch):
    expected = answer()
    monkeypatch.setattr(ctranslate2, "__version__", "99")
    assert answer() == expected and len(conversions) == 2


def test_a_cache_that_cannot_be_written_changes_no_result(root, caplog):
    expected = answer()
    shutil.rmtree(root)
    root.touch()
    assert answer() == expected and "MANYWAYS_CACHE" in caplog.text


@pytest.mark.skipif(os.name == "nt", reason="a folder has no mode")
def test_a_read_only_cache_is_used_and_stays_read_only(root, conversions):
    expected = answer()
    root.chmod(0o500)
    assert answer() == expected and len(conversions) == 1
    cut_short(*root.glob("*/model.bin"))
    assert answer() == expected and not root.stat().st_mode & 0o200
    root.chmod(0o700)


@pytest.mark.parametrize("large", [0, 2**30])
def test_new_weights_of_the_same_size_and_date_are_converted(root, tmp_path, monkeypatch, large):
    monkeypatch.setattr(cache, "_LARGE", large)
    folder = shutil.copytree(FIXTURES / "transformers-marian", tmp_path / "model")
    before, status = answer(folder), (path := folder / "model.safetensors").stat()
    weights = {name: 2 * one for name, one in safetensors.torch.load(path.read_bytes()).items()}
    safetensors.torch.save_file(weights, path, {"format": "pt"})
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size and answer(folder) != before


@pytest.mark.parametrize("large", [0, 2**30])
def test_a_model_that_was_trained_further_is_converted_again(root, tmp_path, monkeypatch, large):
    monkeypatch.setattr(cache, "_LARGE", large)
    model, folder = load_model(TINY), tmp_path / "model"
    save_model(model, folder, "")
    before, opened = answer(folder), open_with("auto", folder)
    model.network.embedding.weight.data *= 2
    save_model(model, folder, "")
    assert answer(folder) != before
    with pytest.raises(manyways.JobError, match="has changed"):  # never a mixture of the two
        opened.translate([TIRED], SearchSettings(sample="words"))


def test_of_two_that_convert_at_once_one_waits(root):
    made = []

    def write(folder):
        time.sleep(0.05)
        made.append((folder / "weights").write_bytes(b"whole"))

    def read(_):
        with cache.cached_folder("recipe", write) as folder:
            return (folder / "weights").read_bytes()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(read, range(2))) == [b"whole"] * 2
    assert len(made) == 1


def test_the_cache_is_private_and_drops_what_was_used_longest_ago(root, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_BYTES", 3500)
    folders = {}
    for age, name in enumerate("abcad"):
        with cache.cached_folder(name, lambda new: (new / "w").write_bytes(bytes(1000))) as folder:
            os.utime(folder / "digests.json", (age, age))
            folders[name] = folder
    assert [name for name, folder in folders.items() if folder.exists()] == ["a", "c", "d"]
    assert os.name == "nt" or not root.stat().st_mode & 0o077
