import json
from collections import Counter

import numpy as np
import pytest
import torch

import manyways
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tagging
from manyways.networks.base import padded_batch
from manyways.networks.folder import load_model
from manyways.networks.hardware import choose_hardware
from manyways.training.checkpoints import RunFolder
from manyways.training.formality.inference import StyleInference, TargetInference, infer_styles
from manyways.training.objectives import MaximumLikelihood, Progress
from manyways.training.settings import RECIPES, ObjectiveSettings
from tests.support import (
    ASKING,
    TINY_FLAGS,
    TINY_RUN,
    assert_refused,
    cli,
    polite_pairs,
    read_log,
    tiny_network,
    toy_pairs,
    weights_of,
    write_tsv,
)

PAIRS = list(dict.fromkeys(polite_pairs(200)))
SIBLINGS = sum(target.startswith("Hast du") for _, target in PAIRS)
ML = MaximumLikelihood(ObjectiveSettings())


def train(folder, pairs=PAIRS, *, recipe="tags", settings=None, name="model", **arguments):
    corpus = write_tsv(folder / "corpus.tsv", pairs)
    settings = TINY_RUN | {"formality.recipe": recipe} | (settings or {})
    arguments = {"updates": 1, "langs": "en-de", "dev": corpus} | arguments
    manyways.train(corpus, out=folder / name, formality=True, settings=settings, **arguments)
    return folder / name


def examples_of(model):
    """Return each training example as its source's tags, its source and its target."""
    tokenizer, examples = load_model(model).tokenizer, RunFolder(model).read_examples("train")
    pieces = tokenizer.subwords.pieces()
    return [
        (
            "".join(pieces[token] for token in source[:2] if token in tokenizer.banned),
            tokenizer.decode(source.tolist()),
            tokenizer.decode(target.tolist()),
        )
        for source, target in zip(*examples.sentences(np.arange(len(examples))), strict=True)
    ]


def translations(rows):
    return [row for row in rows if row[1].startswith(("I have", "Do you"))]


def test_the_default_recipe_tags_by_address_and_keeps_plain_translation_whole(tmp_path, caplog):
    rows = examples_of(train(tmp_path))
    neutral = len(PAIRS) - 2 * SIBLINGS
    assert f"{SIBLINGS} formal, {SIBLINGS} informal and {neutral} other" in caplog.text
    assert f"0 given and {SIBLINGS} found" in caplog.text
    seen = Counter((tags, target[:8]) for tags, _, target in translations(rows))
    for register, verb in ASKING.items():
        starts = [start for _, start in seen if start.startswith(verb[:7])]
        tags = {tags for tags, start in seen if start in starts}
        assert tags == {"", f"<{register}>"}
    assert {tags for tags, start in seen if start == "Ich habe"} == {"", "<formal>", "<informal>"}
    for tags, source, target in set(rows) - set(translations(rows)):
        register, task = tags[1:-1].split("><")
        assert task == "rewrite"
        assert target.startswith(ASKING[register]) or source == target


@pytest.mark.parametrize("recipe", ["select", "style", "rand", "side-constraint", "multitask"])
def test_the_talks_recipes_choose_their_data(tmp_path, recipe):
    rewrites = [(f"Hast du {words}", f"Haben Sie {words}") for _, words in toy_pairs(25, seed=5)]
    settings = {"formality": {"mine": False, "pairs_per_rewrite": 2}}
    given = write_tsv(tmp_path / "rewrites.tsv", rewrites)
    rows = examples_of(train(tmp_path, recipe=recipe, rewrites=given, settings=settings))
    pairs = translations(rows)
    assert len(rows) - len(pairs) == 2 * len(rewrites) * RECIPES[recipe].repeats
    tags = Counter(tags for tags, _, _ in pairs)
    if recipe in ("select", "side-constraint"):
        assert tags == {"<formal>": 50, "<informal>": 50}
    else:
        assert tags == ({"<neutral>": len(PAIRS)} if recipe == "multitask" else {"": 100})
    assert any(target.startswith("Ich") for *_, target in pairs) == (
        RECIPES[recipe][0] != "selected"
    )


def test_rewrites_alone_teach_both_directions(tmp_path):
    rewrites = [(f"Hast du {words}", f"Haben Sie {words}") for _, words in toy_pairs(30)]
    given, out = write_tsv(tmp_path / "rewrites.tsv", rewrites), tmp_path / "model"
    flags = ["--langs=de-de", "--updates=1", "--set=formality.repeats=1", "--out", out]
    assert cli("train", "--rewrites", given, *TINY_FLAGS, *flags).status == 0
    expected = [("<formal><rewrite>", *sides) for sides in rewrites]
    expected += [("<informal><rewrite>", *sides[::-1]) for sides in rewrites]
    assert sorted(examples_of(out)) == sorted(expected)
    assert load_model(out).tokenizer.tagging.address_only


def test_a_corpus_that_a_recipe_leaves_out_cannot_have_a_weight(tmp_path):
    corpora = write_tsv(tmp_path / "a.tsv", PAIRS), write_tsv(tmp_path / "b.tsv", toy_pairs(9))
    flags = ["--formality", "--set=formality.recipe=select", "--set=data.weights=1,1"]
    assert_refused(cli("train", *corpora, *TINY_FLAGS, *flags, "--out", tmp_path / "m"), "b.tsv")


def test_no_sibling_of_a_held_out_source_is_mined(tmp_path):
    model = train(tmp_path, dev=None)
    tokenizer, dev = load_model(model).tokenizer, RunFolder(model).read_examples("dev")
    held = {tokenizer.decode(ids.tolist()) for ids in dev.sentences(np.arange(len(dev)))[1]}
    assert any(text.startswith("Hast du") for text in held)
    assert held.isdisjoint(text for _, *texts in examples_of(model) for text in texts)


def test_a_language_without_markers_is_labelled_from_samples(tmp_path):
    words = [target for target, _ in toy_pairs(60)]
    registers = {"Formal": "kindly send the", "Informal": "gimme that"}
    pairs = [
        (f"{name} {one}", f"{start} {one}") for name, start in registers.items() for one in words
    ]
    pairs += [(one, one) for one in words]
    corpus = write_tsv(tmp_path / "corpus.tsv", pairs)
    flags = [
        corpus,
        *TINY_FLAGS,
        "--langs=de-en",
        "--formality",
        "--updates=1",
        "--out",
        tmp_path / "m",
    ]
    assert_refused(cli("train", *flags), "English has no markers", "cross-entropy", "lexical")
    for name, start in registers.items():
        (sample := tmp_path / f"{name}.txt").write_text("".join(f"{start} {w}\n" for w in words))
        flags.append(f"--set=formality.{name}_text={sample}")
    assert cli("train", *flags).status == 0
    tagged = {(tags, source.split()[0]) for tags, source, _ in examples_of(tmp_path / "m") if tags}
    assert tagged == {("<formal>", "Formal"), ("<informal>", "Informal")}


@pytest.mark.parametrize(
    ("flags", "phrases"),
    [
        (["--formality"], ["0 informal", "at least 20 of each"]),
        (["--formality", "--set=formality.recipe=rand"], ["20 rewrites", "--rewrites"]),
        (["--set=formality.recipe=osi"], ["only with --formality"]),
        (["--formality", "--set=formality.recipe=select"], ["formal, 0 informal"]),
        (
            ["--formality", "--set=formality.recipe=multitask", "--set=formality.repeats=0"],
            ["repeats"],
        ),
        (["--rewrites=nowhere.tsv"], ["nowhere.tsv"]),
    ],
)
def test_too_little_to_learn_from_is_refused(tmp_path, flags, phrases):
    corpus = write_tsv(tmp_path / "formal.tsv", [p for p in PAIRS if "du" not in p[1].split()])
    assert_refused(cli("train", corpus, *TINY_FLAGS, *flags, "--out", tmp_path / "m"), *phrases)
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("formality", [False, True])
def test_fine_tuning_on_one_register_keeps_the_switch(tmp_path, polite_model, formality):
    corpus = write_tsv(tmp_path / "formal.tsv", [p for p in PAIRS if "du" not in p[1].split()])
    out = tmp_path / "adapted"
    manyways.train(corpus, out=out, from_model=polite_model, updates=2, formality=formality)
    assert json.loads((out / "manyways.json").read_text())["capabilities"] == [
        "formality",
        "restyle",
    ]
    rows = examples_of(out)
    assert rows == translations(rows)  # copies alone would unteach rewriting
    translation = manyways.load(out).translate("Do you have red dog", formality="informal")
    assert translation.text.startswith("Hast du")


@pytest.mark.parametrize("recipe", ["osi", "oti"])
def test_a_run_with_inference_resumes_exactly(tmp_path, recipe):
    settings = {"optimizer.schedule": "plateau", "formality.repeats": 1, "data.batch_tokens": 128}
    whole = train(tmp_path, recipe=recipe, updates=6, settings=settings, name="whole")
    parts = train(tmp_path, recipe=recipe, updates=3, settings=settings, name="parts")
    manyways.train(out=parts, resume=True, updates=6)
    assert weights_of(whole) == weights_of(parts)
    assert ("informal" in read_log(whole)[0]) == (recipe == "osi")
    assert "<" not in manyways.load(whole).translate("red dog", formality="formal").text


@pytest.fixture(scope="module")
def tokenizer():
    learnt = NativeTokenizer.learn([text for pair in PAIRS for text in pair], 400)
    return NativeTokenizer(learnt.subwords, Tagging(both_sides=True))


def mixed_batch(tokenizer, registers=(None, "formal", None, "informal")):
    rows = list(zip(PAIRS, registers, strict=False))
    sources = [tokenizer.encode_source(source, register) for (source, _), register in rows]
    targets = [tokenizer.encode_target(target, register) for (_, target), register in rows]
    return padded_batch(sources, targets, tokenizer)


class Recorder:
    def __init__(self):
        self.batches = []

    def __call__(self, model, batch, progress):
        assert model.training
        assert all(weight.grad is None for weight in model.parameters())
        self.batches.append(batch)
        return ML(model, batch, progress)


@pytest.mark.parametrize(
    ("gains", "by_paper", "by_code"),
    [
        ([3, 3, 3, 3, 3], 1, 1),
        ([-3, -3, -3, -3, -3], -1, -1),
        ([30, 0.1, 0.1, 0.1, 0.1], 0, 0),  # the first word does not count
        ([-0.1, 9, 9, 9, 9], 1, 0),  # 80% of the words are not enough
        ([9, 9, 9, 9, 9, -9], 1, 0),  # one word is far against it
        ([1, 1, -9, -9, -9], -1, 0),  # nor are 60%
        ([9], 0, 0),
    ],
)
def test_each_condition_of_style_inference(gains, by_paper, by_code):
    rows = torch.full((40, 7), 0.5)  # the other rows keep tau near 0.5
    rows[0, : len(gains)] = torch.tensor(gains)
    words = torch.ones(40, 7, dtype=torch.bool)
    words[0, len(gains) :] = False
    assert [infer_styles(rows, words, rule)[0] for rule in (False, True)] == [by_paper, by_code]


def test_style_inference_relabels_only_unknown_rows_and_on_both_sides(tokenizer):
    network, recorder = tiny_network(vocabulary=len(tokenizer)).train(), Recorder()
    formal, informal, neutral = map(tokenizer.tag, ("formal", "informal", None))
    batch = mixed_batch(tokenizer, [None, "formal", "informal"] * 40)
    StyleInference(recorder, tokenizer, balance=False)(network, batch, Progress(0, 0))
    (seen,) = recorder.batches
    before, after = batch.source.ids[:, 0], seen.source.ids[:, 0]
    assert set(before[before != after].tolist()) == {neutral}
    assert torch.equal(after, seen.target.ids[:, 0])
    assert torch.equal(after, seen.inputs[:, 1])

    with torch.no_grad():  # now the tags look the same to it
        network.embedding.weight[formal] = network.embedding.weight[informal]
    StyleInference(recorder, tokenizer, balance=False)(network, batch, Progress(0, 0))
    assert torch.equal(recorder.batches[1].source.ids, batch.source.ids)


def test_target_inference_adds_a_term_for_unknown_rows_alone(tokenizer):
    network, recorder = tiny_network(vocabulary=len(tokenizer)).train(), Recorder()
    batch, start = mixed_batch(tokenizer), Progress(0, 0)
    plain = ML(network, batch, start)
    loss = TargetInference(recorder, tokenizer, 0.05)(network, batch, start)
    inferred = recorder.batches[0]
    sources = [tokenizer.decode(ids) for ids in inferred.source.ids.tolist()]
    assert sources == [PAIRS[0][0], PAIRS[2][0]]
    assert torch.equal(inferred.source.ids[:, 0], inferred.target.ids[:, 0])
    assert tokenizer.tag(None) not in inferred.source.ids
    assert inferred.target.ids.size(1) <= batch.target.ids.size(1)
    extra = ML(network, inferred, start)
    expected = 0.95 * plain.total / plain.count + 0.05 * extra.total / extra.count
    torch.testing.assert_close(loss.total / loss.count, expected)
    assert TargetInference(ML, tokenizer, 0)(network, batch, start).total == plain.total


@pytest.mark.parametrize("wrapper", [StyleInference, TargetInference])
def test_every_weight_gets_a_gradient_in_bf16(tokenizer, wrapper):
    network = tiny_network(vocabulary=len(tokenizer)).train()
    with choose_hardware("cpu", "bf16").autocast():
        loss = wrapper(ML, tokenizer, 1)(network, mixed_batch(tokenizer), Progress(0, 0))
    loss.total.backward()
    assert all(weight.grad is not None for weight in network.parameters())
