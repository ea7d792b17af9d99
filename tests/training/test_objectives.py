"""Maximum likelihood, scheduled sampling and soft alignment, against their equations."""

import math

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import manyways
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tagging
from manyways.networks.base import padded_batch
from manyways.networks.folder import load_model
from manyways.training.loop import Trainer
from manyways.training.objectives import Progress, likelihood
from manyways.training.objectives.exposure import (
    aligned_log_probs,
    announce_scaling,
    log_alignments,
    sample_mask,
    teacher_forcing,
)
from manyways.training.objectives.gumbel import choose, gumbel_noise, read_step
from manyways.training.objectives.likelihood import cross_entropy, kl_penalty
from manyways.training.objectives.registry import build_objective
from manyways.training.settings import BUILT_IN, ObjectiveSettings, TrainSettings
from tests.support import (
    FIXTURES,
    KINDS,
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

TOKENIZER = load_model(FIXTURES / "model-v1-transformer").tokenizer
TAGGED = NativeTokenizer(TOKENIZER.subwords, Tagging(both_sides=True))
V, CPU = len(TOKENIZER), torch.device("cpu")
SAMPLING = BUILT_IN[1:]
ARCHITECTURES = ["lstm", "transformer"]
HALFWAY = Progress(50, 0.5)


def network(arch="lstm", latent="none", **values):
    return tiny_network(arch, latent, vocabulary=V, **values)


def make_batch(pairs=None, tokenizer=TOKENIZER):
    pairs = pairs or [("red dog", "rot Hund alt"), ("cat", "Katze"), ("old big tree", "alt Baum")]
    sources = [tokenizer.encode_source(source) for source, _ in pairs]
    return padded_batch(
        sources, [tokenizer.encode_target(target) for _, target in pairs], tokenizer
    )


def compute(name, model, batch, tokenizer=TOKENIZER, **values):
    chosen = TrainSettings.parse({"objective": {"name": name, **values}})
    torch.manual_seed(0)
    return build_objective(chosen, tokenizer)(model, batch, HALFWAY)


def with_gradients(total, model):
    return total, torch.autograd.grad(total, list(model.parameters()), materialize_grads=True)


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=1e-3, atol=1e-4)


def plain_logits(model, state, inputs, forced, gamma, tau=1.0, through=True, detach=False):
    """Step through the equations with one-hot rows. Return logits (B, J, V) and choices (B, J)."""
    noise = gumbel_noise((inputs.size(1), len(inputs), V), gamma, TOKENIZER.banned, CPU)
    logits, chosen, own = [], [], 0
    for j in range(inputs.size(1)):
        fed = torch.where(forced[:, j, None, None], model.embed(inputs[:, j, None]), own)
        hidden, state = model.decode(fed, state)
        logits.append(model.logits(hidden[:, 0]))
        soft = ((logits[-1] + noise[j]) / tau).softmax(-1)
        chosen.append(soft.argmax(-1))
        row = soft + (F.one_hot(chosen[-1], V) - soft).detach() if through else soft
        own = model.embed(row[:, None]).detach() if detach else model.embed(row[:, None])
    return torch.stack(logits, 1), torch.stack(chosen, 1)


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("rows", [1, 700])  # one block, and several
def test_cross_entropy_and_its_gradient_equal_torchs(smoothing, rows):
    torch.manual_seed(0)
    logits, labels = torch.randn(rows, 1000, requires_grad=True), torch.randint(1000, [rows])
    expected = F.cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    loss, nll = cross_entropy(logits.clone(), labels, smoothing)
    assert_close(loss, expected)
    assert_close(nll, F.cross_entropy(logits, labels, reduction="sum"))
    assert_close(*(torch.autograd.grad(total / 3, logits) for total in (loss, expected)))


@pytest.mark.parametrize(
    ("kl", "update", "floor", "penalty", "slope"),
    [
        (8, 0, 0, 0, 0),
        (8, 25, 0, 2, 0.25),
        (8, 900, 0.5, 8, 1),
        (2, 50, 0.5, 2.5, 0),
        (-2, 100, 0, -2, 1),
    ],
)
def test_the_kl_is_ramped_and_free_below_the_floor(kl, update, floor, penalty, slope):
    kl = torch.tensor(float(kl), requires_grad=True)
    value = kl_penalty(kl, 10, Progress(update, 0), ObjectiveSettings(kl_ramp=100, kl_floor=floor))
    value.backward()
    assert (value.item(), kl.grad.item()) == (penalty, slope)


def test_without_a_length_the_ramp_follows_the_budget():
    settings, kl = ObjectiveSettings(kl_floor=0), torch.tensor(8.0)
    assert [kl_penalty(kl, 10, Progress(1, done), settings) for done in (0.1, 0.9)] == [4, 8]


@pytest.mark.parametrize("name", ["scheduled", "differentiable"])
@pytest.mark.parametrize(("arch", "latent"), KINDS)
def test_full_teacher_forcing_is_maximum_likelihood(name, arch, latent):
    model, batch = network(arch, latent), make_batch()
    sampled = compute(name, model, batch, schedule="constant", teacher_forcing=1, kl_floor=0)
    ml = compute("ml", model, batch, kl_floor=0)
    assert sampled.count == ml.count
    assert_same({key: sampled.statistics[key] for key in ml.statistics}, ml.statistics)
    assert_same(with_gradients(sampled.total, model), with_gradients(ml.total, model))


@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize(
    ("name", "gamma", "tau", "through"),
    [
        ("scheduled", 0.5, 1, True),
        ("differentiable", 0.5, 0.7, True),
        ("differentiable", 0, 1, True),
        ("differentiable", 1, 2, False),
        ("differentiable", 0, 0.5, False),
    ],
)
def test_scheduled_sampling_follows_its_equations(arch, name, gamma, tau, through, monkeypatch):
    monkeypatch.setattr(likelihood, "_CPU_BLOCK", 2 * V)  # several blocks
    model, batch = network(arch, tie_embeddings=through), make_batch()
    values = {"gamma": gamma, "tau": tau, "straight_through": through, "schedule": "constant"}
    actual = compute(name, model, batch, **values).total

    torch.manual_seed(0)
    forced = torch.rand(batch.inputs.shape) < 0.5
    forced[:, 0] = True
    state, detach = model.encode(batch.source), name == "scheduled"
    logits, _ = plain_logits(model, state, batch.inputs, forced, gamma, tau, through, detach)
    real, labels = batch.target.mask, batch.target.ids
    expected = F.cross_entropy(logits[real], labels[real], reduction="sum", label_smoothing=0.1)
    assert_same(with_gradients(actual, model), with_gradients(expected, model))


@pytest.mark.parametrize("tokenizer", [TOKENIZER, TAGGED], ids=["plain", "tagged"])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_soft_alignment_follows_its_equations(arch, tokenizer):
    model, batch, tags = network(arch), make_batch(tokenizer=tokenizer), tokenizer.target_tags
    actual = compute("soft-aligned", model, batch, tokenizer, weight=0.3, overrun=2, tau=0.8).total

    ml = compute("ml", model, batch, tokenizer)
    inputs = F.pad(batch.inputs, (0, 2))
    forced = torch.rand(inputs.shape) < 0
    forced[:, : 1 + tags] = True
    logits, chosen = plain_logits(model, model.encode(batch.source), inputs, forced, 0.5, 0.8)
    assert not (chosen == tokenizer.end).any()  # so every sample runs to its cap
    terms = []
    for row, length in enumerate(batch.target.mask.sum(1).tolist()):
        o = logits[row, tags : length + 2]
        for word in batch.target.ids[row, tags : length - 1]:
            terms.append(-(o[:, word].softmax(0) * o.softmax(1)[:, word]).sum().log())
    expected = 0.7 * ml.total + 0.3 * ml.count * torch.stack(terms).mean()
    assert_same(with_gradients(actual, model), with_gradients(expected, model))


def test_the_straight_through_input_is_one_hot_with_the_gradient_of_soft():
    torch.manual_seed(0)
    leaf, upstream = torch.randn(4, 9, requires_grad=True), torch.randn(4, 9)
    noise = gumbel_noise((1, 4, 9), 1.0, [], CPU)[0]
    soft = ((leaf + noise) / 0.5).softmax(-1)
    _, carrier = read_step(leaf.clone(), torch.zeros(4, 1).long(), noise, torch.eye(9), 0.5, True)
    row = F.one_hot(choose(leaf, noise), 9) + carrier
    assert torch.equal(row, F.one_hot(soft.argmax(-1), 9).float())
    assert_same(*(torch.autograd.grad(x, leaf, upstream) for x in (row, soft)))


def test_samples_follow_softmax_of_logits_over_gamma_and_are_independent_within_a_sentence():
    torch.manual_seed(0)
    logits = torch.tensor([1.0, 0.5, 0.0, 9.0]).expand(20_000, 4)
    first, second = (choose(logits, n) for n in gumbel_noise((2, 20_000, 4), 0.5, [3], CPU))
    each = F.pad((logits[0, :3] / 0.5).softmax(0), (0, 1))  # the banned word never comes
    joint = (4 * first + second).bincount(minlength=16).view(4, 4) / 20_000
    torch.testing.assert_close(joint, each.outer(each), rtol=0, atol=0.01)
    assert not choose(logits, gumbel_noise((1, 20_000, 4), 0, [3], CPU)[0]).any()  # greedy


@settings(max_examples=25)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(0, 999))
def test_alignments_sum_to_one_over_the_sample(lengths, seed):
    torch.manual_seed(seed)
    steps = sample_mask(torch.rand(len(lengths), 9) < 0.2, torch.tensor(lengths), 3)
    alignments = log_alignments(10 * torch.randn(len(lengths), 9, 6), steps).exp()
    assert_same(alignments.sum(1), torch.ones(len(lengths), 6))
    assert not alignments[~steps].any()


def test_a_diagonal_alignment_gives_the_time_aligned_loss():
    log_probs, steps = -torch.rand(2, 5, 4), torch.ones(2, 5, dtype=torch.bool)
    aligned = aligned_log_probs(100 * torch.eye(5, 4).expand(2, 5, 4), log_probs, steps)
    assert_same(aligned, log_probs.diagonal(dim1=1, dim2=2))


def test_a_sample_counts_to_its_end_but_no_less_than_the_reference_nor_past_the_cap():
    is_end = F.one_hot(torch.tensor([0, 2, 3, 7]), 8).bool()
    assert sample_mask(is_end, torch.tensor([3] * 4), 2).sum(1).tolist() == [3, 3, 4, 5]


@pytest.mark.parametrize(("arch", "latent"), KINDS)
def test_the_aligned_loss_ignores_word_order_so_no_posterior_reaches_it(arch, latent):
    model = network(arch, latent)
    orders = "rot Hund alt Baum", "Baum rot alt Hund", "Baum rot alt Katze"
    one, permuted, other = (
        compute("soft-aligned", model, make_batch([("red dog", target)])).statistics
        for target in orders
    )
    assert one["soft_aligned"].isclose(permuted["soft_aligned"], rtol=1e-6)
    assert not one["soft_aligned"].isclose(other["soft_aligned"], rtol=1e-4)
    assert one["nll"] != permuted["nll"]
    assert ("kl" in one) == (latent != "none")


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_the_aligned_loss_of_a_sentence_does_not_depend_on_its_batch(arch):
    model = network(arch)

    def summed(*pairs):
        loss = compute("soft-aligned", model, make_batch(pairs), gamma=0)
        return loss.statistics["soft_aligned"] / loss.count * (loss.count - len(pairs))

    short, long = ("cat", "Katze"), ("old big red tree", "alt groß rot Baum Haus")
    assert_same(summed(short, long), summed(short) + summed(long))


@pytest.mark.parametrize("name", SAMPLING)
def test_the_tag_is_always_fed(name, monkeypatch):
    model, batch, fed = network(), make_batch(tokenizer=TAGGED), []
    decode = model.decode
    monkeypatch.setattr(model, "decode", lambda x, state: decode(fed.append(x) or x, state))
    compute(name, model, batch, TAGGED, schedule="constant", teacher_forcing=0)
    steps = [x[:, 0] for x in fed if x.size(1) == 1]
    assert torch.equal(steps[1], model.embed(batch.inputs)[:, 1])
    assert not torch.equal(steps[2], model.embed(batch.inputs)[:, 2])


@pytest.mark.parametrize("name", SAMPLING)
def test_empty_targets_have_a_finite_gradient(name):
    model = network()
    _, gradients = with_gradients(compute(name, model, make_batch([("cat", "")])).total, model)
    assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("name", SAMPLING)
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_in_bf16_every_weight_learns_and_no_value_is_read_on_the_host(arch, name):
    class Unsynchronised(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), options=None):
            assert not any(
                op in str(operation) for op in ("_local_scalar", "nonzero", "masked_sel")
            )
            return operation(*arguments, **options or {})

    model, batch = network(arch, "word", dropout=0.1).train(), make_batch()
    with Unsynchronised():
        with torch.autocast("cpu", torch.bfloat16):
            loss = compute(name, model, batch, kl_floor=0)
        loss.total.backward()
    assert loss.total.dtype == torch.float32
    assert all(w.grad.isfinite().all() and w.grad.any() for w in model.parameters())


@pytest.mark.parametrize("through", [True, False])
@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_soft_alignment_keeps_only_the_logits_of_its_two_passes(arch, through):
    model, batch, kept = network(arch), make_batch(toy_pairs(100)), {}

    def note(tensor):
        is_weight = tensor.shape == (model.settings.width, V)  # transposed
        if tensor.shape[-1:] == (V,) and tensor.is_floating_point() and not is_weight:
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        loss = compute("soft-aligned", model, batch, straight_through=through)
    rows, steps = len(batch.inputs), batch.inputs.size(1) + ObjectiveSettings().overrun
    noise = rows + steps - 1
    assert sum(kept.values()) == 4 * V * (loss.count + rows * steps + noise)


@pytest.mark.parametrize(
    ("values", "halfway"),
    [
        ({"schedule": "inverse-sigmoid", "k": 10}, 10 / (10 + math.exp(5.1))),
        ({"schedule": "exponential", "k": 0.99}, 0.99**51),
        ({"schedule": "linear", "k": 0.004}, 1 - 0.004 * 51),
        ({"schedule": "linear", "k": 0.1}, 0.5),
        ({"schedule": "constant", "teacher_forcing": 0.8}, 0.8),
        ({"schedule": "exponential", "k": 0.99, "schedule_updates": 10}, 0.99**100),
        ({"schedule": "exponential", "k": 0.99, "schedule_updates": 9000}, 0.99**51),
    ],
)
def test_the_schedules_have_their_published_forms(values, halfway):
    assert teacher_forcing(ObjectiveSettings(**values), HALFWAY) == pytest.approx(halfway)


@pytest.mark.parametrize("schedule", ["inverse-sigmoid", "exponential", "linear"])
def test_a_default_schedule_falls_from_one_to_a_half_over_any_run(schedule):
    chosen = ObjectiveSettings(schedule=schedule)
    rates = [teacher_forcing(chosen, Progress(7, tenth / 10)) for tenth in range(11)]
    assert rates == sorted(set(rates), reverse=True)
    assert (rates[0], rates[-1]) == pytest.approx((1, 0.5), abs=0.04)


@pytest.mark.parametrize(
    ("budget", "notice"),
    [({"updates": 20}, "scaled to its 20 updates"), ({"minutes": 1}, "scaled to end with the run")],
)
def test_a_schedule_longer_than_the_run_gives_a_notice(budget, notice, caplog):
    objective = {"name": "scheduled", "schedule_updates": 500}
    asked = TrainSettings.parse({"objective": objective, "run": budget})
    announce_scaling(asked.objective, asked.run)
    assert notice in caplog.text


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_tsv(tmp_path_factory.mktemp("exposure") / "toy.tsv", toy_pairs(100))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("mle", [], "should be ml, scheduled, differentiable, soft-aligned, or your own"),
        ("ml", ["gamma=1"], "no use for objective.gamma"),
        ("scheduled", ["tau=2"], "choose --objective differentiable or soft-aligned"),
        ("soft-aligned", ["schedule=linear"], "no use for objective.schedule"),
        ("Soft_Aligned", ["weight=1"], "ignores word order"),
        ("scheduled", ["k=0.5"], "of at least 1"),
        ("scheduled", ["schedule=exponential", "k=1"], "below 1"),
        ("scheduled", ["schedule=constant", "k=0.5"], "objective.teacher_forcing"),
        ("differentiable", ["teacher_forcing=0.9"], "Add objective.schedule=constant"),
    ],
)
def test_nonsense_is_refused_before_the_corpus_is_read(tmp_path, name, values, reason):
    corpus = tmp_path / "absent.tsv"
    flags = [f"--objective={name}", *(f"--set=objective.{value}" for value in values)]
    assert_refused(cli("train", corpus, "--out", tmp_path / "model", *flags, *TINY_FLAGS), reason)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("name", "arch", "latent"),
    [
        ("scheduled", "transformer", "word"),
        ("differentiable", "lstm", "sentence"),
        ("soft-aligned", "lstm", "word"),
    ],
)
def test_resumed_equals_uninterrupted(corpus, tmp_path, monkeypatch, name, arch, latent):
    values = TINY_RUN | {"run.validate_every": 3, "data.batch_tokens": 128}
    options = {"objective": name, "arch": arch, "latent": latent, "settings": values}
    manyways.train(corpus, langs="en-de", out=tmp_path / "whole", updates=7, **options)

    update = Trainer._update

    def interrupted(trainer):
        if trainer.state.update == 5:
            raise KeyboardInterrupt
        return update(trainer)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Trainer, "_update", interrupted)
        manyways.train(corpus, langs="en-de", out=tmp_path / "parts", updates=7, **options)
    manyways.train(out=tmp_path / "parts", resume=True)
    assert weights_of(tmp_path / "parts") == weights_of(tmp_path / "whole")


def test_each_objective_fine_tunes_in_its_own_way_and_keeps_the_skill(toy_model, corpus, tmp_path):
    pairs, weights = toy_pairs(20, seed=1), {weights_of(toy_model)}
    settings = TINY_RUN | {"data.batch_tokens": 256}
    for name in BUILT_IN:
        options = {"objective": name, "from_model": toy_model, "settings": settings}
        folder = manyways.train(corpus, out=tmp_path / name, updates=8, **options).folder
        weights.add(weights_of(folder))
        translations = manyways.load(folder).translate_all([source for source, _ in pairs], beam=1)
        assert sum(t.text == pair[1] for t, pair in zip(translations, pairs, strict=True)) >= 18
    assert len(weights) == 1 + len(BUILT_IN)
    assert 0.5 < read_log(tmp_path / "scheduled")[0]["teacher_forcing"] < 1
    assert read_log(tmp_path / "soft-aligned")[0]["soft_aligned"] > 0


def test_the_last_weights_are_kept_though_likelihood_favours_earlier_ones(corpus, tmp_path):
    dev = write_tsv(tmp_path / "dev.tsv", [("dog", "ЖЯ" * 30)])  # unseen, so ever less likely
    flags = [corpus, f"--dev={dev}", f"--out={tmp_path / 'model'}", "--objective=scheduled"]
    flags += ["--set=run.validate_every=1", "--set=objective.schedule_updates=99", *TINY_FLAGS]
    result = cli("train", *flags, "--updates=12")
    assert "Kept update 12:" in result.err
    assert result.err.count("is scaled to its 12 updates") == 1
    by_likelihood = cli("train", *flags, "--resume", "--set=run.keep=best")
    assert "Kept" in by_likelihood.err
    assert "Kept update 12:" not in by_likelihood.err


@pytest.mark.parametrize(
    ("name", "flags", "columns"),
    [
        ("soft-aligned", ["--formality"], {"soft_aligned"}),
        ("differentiable", ["--curriculum=shards", "--scores=s"], {"teacher_forcing", "stage"}),
        (
            "scheduled",
            ["--formality", "--curriculum=cascaded", "--scores", "s", "s"],
            {"teacher_forcing", "stage"},
        ),
    ],
)
def test_objectives_go_with_formality_and_curricula(tmp_path, monkeypatch, name, flags, columns):
    monkeypatch.chdir(tmp_path)
    write_tsv(tmp_path / "pairs.tsv", pairs := polite_pairs(80))
    (tmp_path / "s").write_text("".join(f"{row % 7}\n" for row in range(len(pairs))))
    options = ["--out=model", "--updates=2", f"--objective={name}", *TINY_FLAGS, *flags]
    assert cli("train", "pairs.tsv", *options).status == 0
    assert columns <= read_log(tmp_path / "model")[0].keys()
    assert bool(load_model("model").tokenizer.tagging) == ("--formality" in flags)
