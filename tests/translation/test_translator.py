import itertools
import re
from unicodedata import normalize

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import manyways
from manyways.engines.seq2seq import Request
from manyways.engines.torch import TorchBackend
from manyways.networks.folder import load_model
from manyways.networks.hardware import inference_hardware
from manyways.text.markup import Marked
from manyways.text.words import wording
from manyways.translation.segments import split_line
from manyways.translation.settings import TranslateSettings
from manyways.translation.translator import translator_for
from tests.support import FIXTURES
from tests.translation.scripted import scripted

CLAUSES = ["we bought a red box", "they sold an old chair", "she found a small key"]


@given(st.text() | st.text("ab .!\t★"), st.integers(1, 30))
def test_segments_join_up_and_only_words_reach_the_model(line, limit):
    segments = split_line(Marked(line), "en", lambda text: len(text) <= limit).segments
    assert "".join(segment.marked.text for segment in segments) == line
    for (text, _), translatable in segments:
        assert translatable == any(map(str.isalpha, text))
        assert not translatable or (text == text.strip() and len(text) <= limit)


@pytest.mark.parametrize("line", ["", "  \t", "★", "→", "***", "12:30", "; " * 5000], ids=len)
def test_lines_without_letters_are_copied(starter, line):
    copied = manyways.Translation(line, line, 0, origin="starter")
    assert starter.translate(line, alternatives=2) == copied


def test_sentences_are_put_back_with_their_spacing(starter):
    one, two, three = (starter.translate(text).text for text in ("I am tired.", "Are you?", "Yes"))
    assert starter.translate("  I am tired.   Are you?\tYes ").text == f"  {one}   {two}\t{three} "


def test_the_end_of_a_900_word_sentence_is_translated_with_a_warning(starter):
    row = starter.translate(", ".join(CLAUSES * 60) + " and finally crate 7319.", beam=1)
    assert "7319" in row.text[-60:]
    assert len(row.text.split()) > 700
    assert "pieces" in row.warnings[0]


def test_one_huge_line_does_not_stop_the_others(starter):
    lines = ["Good morning."] * 25 + ["no; " * 500] + ["Good morning."] * 25
    rows = list(starter.translate_all(lines, beam=1))
    assert [bool(row.warnings) for row in rows] == [False] * 25 + [True] + [False] * 25
    assert len({row.text for row in rows}) == 2


def test_no_loop_but_real_repetition_stays(starter):
    assert len(starter.translate("seldom").text) < 25
    refusal = starter.translate("No, no, no!", alternatives=3)
    counts = [row.text.lower().count("nein") for row in (refusal, *refusal.alternatives)]
    assert counts[0] > 1  # how many is the model's choice
    assert 3 in counts
    assert not refusal.warnings


@pytest.mark.parametrize("batch_tokens", [1, 4096])
def test_a_sentence_ignores_its_neighbours(starter, batch_tokens):
    alone = starter.translate("It rains.", alternatives=3)
    lines = [" and ".join(CLAUSES), "It rains.", CLAUSES[0]]
    beside = list(
        starter.translate_all(lines, alternatives=3, settings={"batch_tokens": batch_tokens})
    )[1]
    for one, other in zip(
        [alone, *alone.alternatives], [beside, *beside.alternatives], strict=True
    ):
        assert (one.text, one.score) == (other.text, pytest.approx(other.score, abs=1e-4))


def test_alternatives_really_differ_and_leave_the_text_alone(starter):
    row = starter.translate("Can you help me?", alternatives=3)
    texts = [row.text, *(other.text for other in row.alternatives)]
    assert len(set(map(wording, texts))) == len(texts) == 4
    assert all(any(re.search(rf"\b{word}\b", text) for text in texts) for word in ("du", "Sie"))
    scores = [other.score for other in row.alternatives]
    assert scores == sorted(scores, reverse=True)
    assert row.text == starter.translate("Can you help me?").text


def test_spellings_that_keyboards_produce_translate_alike(starter):
    spaced = "I\N{NO-BREAK SPACE}don't like\N{NARROW NO-BREAK SPACE}the\N{THIN SPACE}café."
    rows = starter.translate_all(
        ["I don't like the café.", "I  don’t like the cafe\u0301.", spaced]
    )
    assert len({(normalize("NFC", row.text), round(row.score, 4)) for row in rows}) == 1


@pytest.mark.parametrize("kind", ["words", "latent"])
def test_samples_follow_the_seed_and_not_the_batch(kind):
    translator = manyways.load(FIXTURES / "model-v1-lstm-word")

    def sampled(seed, **settings):
        lines = ["red dog", "big old green tree"] * 15
        return [
            r.text
            for r in translator.translate_all(lines, sample=kind, seed=seed, settings=settings)
        ]

    assert sampled(1) == sampled(1, batch_tokens=1) != sampled(2)
    assert len(set(sampled(1))) > 2


def test_latent_samples_close_in_on_the_greedy_translation_as_they_cool():
    translator = manyways.load(FIXTURES / "model-v1-lstm-word")
    line = "big old green tree"

    def sampled(temperature):
        settings = {"latent_temperature": temperature}
        rows = translator.translate_all([line] * 40, sample="latent", seed=1, settings=settings)
        return {row.text for row in rows}

    assert sampled(0) == {translator.translate(line, beam=1).text}
    assert len(sampled(0.2)) < len(sampled(2))


def test_a_model_that_never_stops_gets_a_warning(toy_model):
    model = load_model(toy_model)
    logits = model.network.logits
    model.network.logits = lambda h: logits(h).index_fill(
        -1, torch.tensor(model.tokenizer.end), -99
    )
    assert translator_for(model, inference_hardware("cpu")).translate("red dog").warnings


def test_an_endless_input_streams(toy_model):
    rows = manyways.load(toy_model).translate_all(itertools.cycle(["red dog", "old cat"]))
    assert [row.text for row in itertools.islice(rows, 3)] == ["rot Hund", "alt Katze", "rot Hund"]


def test_the_engine_follows_a_prefix_and_gives_attention(toy_model):
    model = load_model(toy_model)
    engine = TorchBackend(model.network, model.tokenizer, inference_hardware("cpu"))
    source, prefix = model.tokenizer.encode_source("red dog"), model.tokenizer.encode_target("alt")
    requests = [Request(source, prefix[:-1]), Request(source)]
    best = [beam[0] for beam in engine.generate(requests, TranslateSettings())]
    assert [model.tokenizer.decode(one.tokens).split()[0] for one in best] == ["alt", "rot"]
    for one, attention in zip(best, engine.attention(requests, best), strict=True):
        assert [sum(row) for row in attention] == pytest.approx([1] * len(one.tokens), abs=1e-5)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("cell", [None, float("nan"), b"Hello", "\ud83d"])
def test_what_is_not_text_is_refused_and_never_dropped(toy_model, live, cell):
    rows = manyways.load(toy_model).translate_all(iter(["a", cell, "b"]), live=live)
    assert next(rows).source == "a"
    with pytest.raises(manyways.InputError, match="Text 1 "):
        next(rows)


def test_a_translator_names_its_languages_to_other_calls(toy_model):
    languages = manyways.load(toy_model).languages
    assert manyways.load(toy_model, langs=languages).languages == languages


def test_verifying_is_asked_for_and_takes_another_candidate():
    def verifier(pairs):
        return ["The colour differs." if "blau" in text else "" for _, text in pairs]

    engine = scripted({"It is red.": ["Es ist blau.", "Es ist rot."]})._engine
    translator = manyways.Translator(engine, verifier)
    texts = [translator.translate("It is red.", verify=verify).text for verify in (None, True)]
    assert texts == ["Es ist blau.", "Es ist rot."]
    with pytest.raises(manyways.InputError, match="no detector"):
        manyways.Translator(engine).translate("It is red.", verify=True)
