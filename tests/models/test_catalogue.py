"""The catalogue, the default choice, pivoting, and the codes that published models need."""

import json
import shutil

import pytest
from huggingface_hub import constants

import manyways
from manyways.engines.protocol import SearchSettings, SourceSegment
from manyways.engines.registry import open_engine
from manyways.errors import InputError
from manyways.models import catalogue
from manyways.models.catalogue import candidates, default_route, published_models
from manyways.models.families import closest_code
from manyways.models.hub import HubError
from manyways.models.listing import as_json, as_text
from manyways.networks.folder import load_model
from manyways.text.languages import Languages
from tests.support import assert_refused, cli

COMMONEST = """ar bg bn cs da de el es fa fi fr he hi hu id it ja ko ms nb nl pl pt pt-BR ro ru sk
sv th tl tr uk vi zh-CN zh-TW"""
OPUS, T5 = "Helsinki-NLP/opus-mt-", "google-t5/t5-base"


@pytest.fixture(autouse=True)
def on_disk(monkeypatch, tmp_path):
    """There is no hub, and its cache is empty. Give a function that puts a model there."""
    monkeypatch.delenv(catalogue.MODEL_VARIABLE)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))

    def put(name, model=None):
        home = tmp_path / f"models--{name.replace('/', '--')}"
        (home / "refs").mkdir(parents=True)
        (home / "refs" / "main").write_text("abc")
        (folder := home / "snapshots" / "abc").mkdir(parents=True)
        for file in () if model else ("config.json", "tokenizer.json", "model.safetensors"):
            (folder / file).touch()
        return shutil.copytree(model, folder, dirs_exist_ok=True) if model else folder

    return put


def route(langs):
    return [leg.name for leg in default_route(Languages.parse(langs))]


def test_every_common_pair_has_a_small_default_that_allows_commercial_use():
    for code in COMMONEST.split():
        for pair in (Languages("en", code), Languages(code, "en")):
            assert any(model.is_eligible for model in candidates(pair)), pair
    for model in published_models():
        assert model.source and model.only_by_name == (
            "NC" in model.licence or "terms" in model.licence
        )
    assert [model.name for model in candidates(Languages("en-GB", "de-CH"))][-2:] == [T5, "starter"]


def test_falling_back_names_what_was_missed(on_disk, caplog):
    assert route("en-de") == ["starter"]
    (record,) = caplog.records
    assert record.levelname == "WARNING"
    assert all(one in record.message for one in (f"{OPUS}en-de", T5, "OFFLINE", "Hy-MT2-1.8B (4"))
    for name in (T5, f"{OPUS}en-de", "tencent/Hy-MT2-1.8B"):
        on_disk(name)
        assert route("en-de") == [name]
    assert route("ja-de") == ["tencent/Hy-MT2-1.8B"]


def test_a_non_commercial_or_half_downloaded_model_is_no_default(on_disk):
    on_disk("facebook/nllb-200-distilled-600M")
    shard = on_disk("tencent/Hy-MT2-7B") / "model.safetensors"
    shard.with_suffix(".safetensors.index.json").write_text('{"weight_map": {"a": "model-1"}}')
    shard.unlink()
    assert route("en-de") == ["starter"]


@pytest.mark.parametrize(("is_general", "asked"), [(True, 1), (False, 3)])
def test_a_hub_that_is_down_is_asked_once(monkeypatch, is_general, asked):
    names = []

    def refuse(name, max_megabytes):
        names.append(name)
        raise HubError(name, "no", "", is_general)

    monkeypatch.setattr(catalogue, "fetch", refuse)
    assert route("en-de") == ["starter"] and len(names) == asked


@pytest.mark.parametrize(
    ("langs", "phrases"),
    [
        ("en-US:fr-CA", [f"{OPUS}en-fr", "HF_HUB_OFFLINE", "--model"]),
        ("en-yo", ["facebook/m2m100_418M (1.9 GB, MIT)"]),
        ("de-tlh", ["none for en-tlh", "madlad", "LLM"]),
        ("en:hi-Latn", ["another script"]),
    ],
)
def test_a_pair_with_no_model_names_the_ways_to_one(langs, phrases):
    result = cli("translate", "--langs", langs)
    assert_refused(result, *phrases)
    assert len(result.err.splitlines()) == 1


def test_a_pair_without_english_goes_through_it(on_disk, tiny_pretrained):
    on_disk("facebook/m2m100_418M", tiny_pretrained("m2m100"))
    assert route("fr-de") == ["facebook/m2m100_418M"]
    on_disk(f"{OPUS}en-de", tiny_pretrained("marian"))
    names, settings = route("fr-de"), SearchSettings(beam=2)
    pivot = open_engine(None, Languages("fr", "de"), "cpu")
    assert pivot.name == " + ".join(names) == f"facebook/m2m100_418M + {OPUS}en-de"
    texts = ["red dog", "old house", "red dog"]
    for name, pair in zip(names, ["fr-en", "en-de"], strict=True):
        engine = open_engine(name, Languages.parse(pair), "cpu")
        texts = [beam[0].text for beam in engine.translate([*map(SourceSegment, texts)], settings)]
    found = pivot.translate([*map(SourceSegment, ["red dog", "old house", "red dog"])], settings)
    assert [beam[0].text for beam in found] == texts
    text = manyways.Translator(pivot).translate("red <b>dog</b>", beam=1).text
    assert text.index("<b>") < text.index("</b>")


def test_the_listing_shows_order_size_licence_and_route(on_disk):
    on_disk(T5)
    lines = as_text(Languages("fr", "de")).splitlines()
    assert "through English" in lines[0]
    assert next(line for line in lines if T5 in line).split()[1:5] == [
        "890",
        "MB",
        "Apache-2.0",
        "yes",
    ]
    (default,) = (one for one in json.loads(as_json(None))["en-pt"] if one["default"])
    assert default["name"] == f"{OPUS}tc-big-en-pt" and default["name"] in as_text(None)


@pytest.mark.parametrize(
    ("language", "codes", "expected"),
    [
        ("zh", "cmn cmn_Hans cmn_Hant yue wuu", "cmn_Hans"),
        ("zh-TW", "cmn cmn_Hans cmn_Hant yue_Hant", "cmn_Hant"),
        ("pt-BR", "pob por", "pob"),
        ("pt-PT", "pob por", "por"),
        ("pt", "pob por", "por"),
        ("pt-BR", "pt pt_BR pt_br pt_PT", "pt_BR"),
        ("ro", "mol ron", "ron"),
        ("fil", "tl ceb", "tl"),
        ("sr-Latn", "srp_Cyrl srp_Latn hrv", "srp_Latn"),
        ("ja", "jpn_Hani jpn_Latn jpn", "jpn"),
        ("ko", "kor_Hang kor_Latn", "kor_Hang"),
        ("fa", "pes pes_Latn prs", "pes"),
    ],
)
def test_the_right_target_token_is_found(language, codes, expected):
    assert closest_code(language, codes.split()) == expected


@pytest.mark.parametrize(
    ("family", "target"),
    [("m2m100", "zh-TW"), ("m2m100", "sr-Latn"), ("nllb", "sr-Latn"), ("marian", "de-Cyrl")],
)
def test_a_script_is_never_swapped(tiny_pretrained, family, target):
    with pytest.raises(InputError, match="script"):
        load_model(tiny_pretrained(family), Languages("en", target))


def test_a_source_in_another_script_gets_a_warning(tiny_pretrained, caplog):
    load_model(tiny_pretrained("m2m100"), Languages("zh-TW", "en"))
    assert "misread" in caplog.text


def test_opus_mt_reads_its_signs_in_ascii(tiny_pretrained):
    encode = load_model(tiny_pretrained("marian")).tokenizer.encode_source
    assert encode("red？dog。cat：") == encode("red?dog. cat:")


def test_madlad_gets_its_code_and_its_start(tiny_pretrained):
    folder, pair = tiny_pretrained("madlad"), Languages("de", "zh-TW")
    model = load_model(folder, pair)
    ids = model.tokenizer.encode_source("red dog")
    assert ids == model.tokenizer.pieces("<2zh_Hant> red dog").input_ids
    assert (model.tokenizer.start, model.tokenizer.padding) == (0, 3)


def test_a_model_known_to_be_faulty_gets_a_warning():
    assert "Distrust" in cli("translate", "--model", f"{OPUS}en-jap").err
