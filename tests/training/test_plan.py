from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyways.training.plan import Resources, batch_tokens, plan
from manyways.training.settings import expand_preset

LAPTOP = Resources(pairs=165_000, bytes=12_000_000, device="cpu", flops=4e11)


def test_more_time_and_data_buy_a_larger_model_and_more_epochs_more_dropout():
    short, long, longer = (plan({"run.minutes": m}, LAPTOP).model for m in (1, 90, 900))
    crawl = plan({"run.minutes": 600}, Resources(30_000_000, 6 * 10**9, "cuda", 4e14)).model
    assert short.width < long.width == longer.width < crawl.width
    assert short.dropout < long.dropout < longer.dropout


def test_only_a_short_time_on_a_cpu_gets_smaller_batches():
    def batch(values, resources=LAPTOP):
        return plan(values, resources).data.batch_tokens

    assert 2 * batch({"run.minutes": 1}) == batch({"run.updates": 100})
    assert batch({"run.minutes": 1}, replace(LAPTOP, device="cuda")) == batch({"run.updates": 100})
    assert batch({"run.minutes": 1, "data.batch_tokens": 3000}) == 3000


def test_what_is_given_is_kept_and_the_rest_fits_it():
    settings = plan({"model.width": 320, "model.dropout": 0.4, "optimizer.warmup": 7}, LAPTOP)
    assert (settings.model.heads, settings.model.feed_forward) == (5, 960)
    assert (settings.model.dropout, settings.optimizer.warmup) == (0.4, 7)


@given(
    st.integers(1, 10**9),
    st.integers(2, 2000),
    st.sampled_from([{}, {"run.updates": 1}, {"run.minutes": 0.001}, {"run.minutes": 1e6}]),
)
def test_any_corpus_and_budget_get_that_budget_or_else_twenty_epochs(pairs, size, budget):
    situation = Resources(pairs, pairs * size, "cpu", 1e11)
    settings = plan(budget, situation)
    run = settings.run
    if budget:
        assert (run.updates, run.minutes) == (budget.get("run.updates"), budget.get("run.minutes"))
        return
    epoch = situation.tokens / batch_tokens(settings, situation)  # in updates
    assert run.minutes is None
    assert run.updates == pytest.approx(max(20 * epoch, 500), abs=1)
    assert settings.optimizer.warmup <= run.updates / 20
    assert run.validate_every <= run.updates / 5


def test_the_papers_preset_survives_planning_and_yields_to_the_user():
    settings = plan(expand_preset({"preset": "paper-sdec", "model.latent_size": 64}), LAPTOP)
    model, objective = settings.model, settings.objective
    assert (model.arch, model.hidden, model.dropout, model.latent_size) == ("lstm", 1024, 0.5, 64)
    assert (objective.kl_ramp, objective.kl_floor, settings.optimizer.name) == (20_000, 0, "adam")
    assert settings.run.initialisation == "random"


def test_only_maximum_likelihood_is_judged_by_likelihood_unless_the_user_asks():
    def judged(values):
        run = plan(values, LAPTOP).run
        return run.patience, run.keep

    other = {"objective.name": "soft-aligned"}
    assert judged({}) == (8, "best")
    assert judged(other) == (0, "last")
    assert judged(other | {"run.patience": 3, "run.keep": "best"}) == (3, "best")
