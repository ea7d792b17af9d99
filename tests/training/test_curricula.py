"""Which examples each curriculum lets be drawn, and when."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from manyways import Pair
from manyways.training.checkpoints import TrainState
from manyways.training.curricula.plan import rank_examples
from manyways.training.curricula.stages import CurriculumSampler, Ranking, build_curriculum
from manyways.training.data.examples import Example, Examples, Place, store_examples
from manyways.training.data.spool import TrainingCorpus
from manyways.training.objectives import Progress
from manyways.training.settings import CurriculumSettings, TrainSettings

SHARDS = {"name": "shards", "shards": 4}


def stored(folder, places):
    """Examples of unequal lengths, one for each (corpus, row)."""
    examples = (Example(at, row, [5] * (2 + row % 5), [6] * (2 + row % 3)) for at, row in places)
    store_examples(examples, folder / "train")
    return Examples(folder / "train")


def shuffled_ranking(count, unscored=0):
    random = np.random.default_rng(count)
    return Ranking(random.permutation(count), unscored, random.permutation(count - unscored))


def stages(ranking, **values):
    curriculum = build_curriculum(ranking, CurriculumSettings(**values))
    return [curriculum.groups(stage) for stage in range(curriculum.last_stage + 1)]


class Walk:
    """A curriculum over 120 ranked examples, and any `extra` ones after them."""

    def __init__(self, folder, curriculum, extra=0, **values):
        self.examples = stored(folder, [(row >= 120, row) for row in range(120 + extra)])
        self.settings = TrainSettings.parse(
            {"curriculum": curriculum, "data.batch_tokens": 30} | values
        )
        self.ranking = shuffled_ranking(120)
        self.curriculum = build_curriculum(self.ranking, self.settings.curriculum)

    def steps(self, end, start=0, place=None, spent=0.0):
        """Return each batch, with the place after it."""
        sampler = CurriculumSampler(self.ranking, self.examples, self.settings, place or Place())
        return [
            (sampler.draw(Progress(at, spent + (1 - spent) * at / end)).tolist(), sampler.place)
            for at in range(start, end)
        ]

    def shards_of(self, batch):
        shards = self.curriculum.groups(self.curriculum.last_stage)
        return {number for number, shard in enumerate(shards) if set(batch) & set(shard)}


def passes(steps):
    whole = [list(run) for _, run in itertools.groupby(steps, lambda step: step[1].pool)]
    return whole[:-1]


@settings(max_examples=40)
@given(st.integers(1, 60), st.integers(1, 80), st.integers(0, 9))
def test_shards_partition_the_ranking_in_order(scored, count, unscored):
    ranking = shuffled_ranking(scored + unscored, unscored)
    shards = stages(ranking, name="shards", shards=count)[-1]
    assert np.concatenate(shards).tolist() == ranking.order.tolist()
    sizes = [len(shard) for shard in shards]
    if unscored:
        assert sizes.pop(0) == unscored
    assert 1 <= min(sizes) >= max(sizes) - 1


def test_shards_open_on_time_and_a_batch_comes_from_one_open_shard(tmp_path):
    walk = Walk(tmp_path, SHARDS | {"phase": 7})
    steps = walk.steps(60)
    assert [place.stage for _, place in steps] == [min(3, at // 7) for at in range(60)]
    drawn = [walk.shards_of(batch) for batch, _ in steps]
    assert all(len(shards) == 1 and max(shards) <= at // 7 for at, shards in enumerate(drawn))
    assert set.union(*drawn) == {0, 1, 2, 3}


@pytest.mark.parametrize("timing", ["exact", "pass"])
@pytest.mark.parametrize("pool", [1000, 8])
def test_a_full_pass_sees_each_visible_example_once(tmp_path, monkeypatch, timing, pool):
    monkeypatch.setattr("manyways.training.curricula.stages.POOL", pool)
    walk = Walk(tmp_path, SHARDS | {"phase": 30, "timing": timing})
    runs = passes(walk.steps(300))
    full = [
        run
        for run, following in itertools.pairwise(runs)
        if timing == "pass" or run[0][1].stage == following[0][1].stage
    ]
    assert {run[0][1].stage for run in full} == {0, 1, 2, 3}
    for run in full:
        visible = np.concatenate(walk.curriculum.groups(run[0][1].stage))
        assert sorted(index for batch, _ in run for index in batch) == sorted(visible)
    assert [batch for batch, _ in full[-1]] != [batch for batch, _ in full[-2]]


def test_pass_timing_opens_one_shard_a_pass_and_goes_shard_by_shard(tmp_path):
    walk = Walk(tmp_path, SHARDS | {"phase": 1, "timing": "pass"})
    runs = passes(walk.steps(500))
    assert [run[0][1].stage for run in runs[:5]] == [0, 1, 2, 3, 3]
    orders = [
        [shard for shard, _ in itertools.groupby(min(walk.shards_of(batch)) for batch, _ in run)]
        for run in runs
    ]
    assert all(sorted(order) == [0, 1, 2, 3] for order in orders[3:])
    assert all(before[-1] != after[0] for before, after in itertools.pairwise(orders))


def test_pass_timing_still_waits_a_whole_phase(tmp_path):
    steps = Walk(tmp_path, SHARDS | {"phase": 25, "timing": "pass"}).steps(200)
    lengths = [len(list(run)) for _, run in itertools.groupby(place.stage for _, place in steps)]
    assert len(lengths) == 4
    assert min(lengths) >= 25


@pytest.mark.parametrize(
    "curriculum",
    [SHARDS, SHARDS | {"timing": "pass", "phase": 8}, {"name": "cascaded", "half_life": 10}],
)
def test_any_stored_place_gives_the_rest_of_the_batches(tmp_path, curriculum):
    walk = Walk(tmp_path, curriculum, extra=10)
    whole = walk.steps(50, spent=0.1)
    for done, (_, place) in enumerate(whole, 1):
        place = TrainState.model_validate_json(TrainState(place=place).model_dump_json()).place
        assert walk.steps(50, done, place, spent=0.1) == whole[done:]


def test_time_spent_preparing_uses_up_no_stage(tmp_path):
    steps = Walk(tmp_path, SHARDS, **{"run.minutes": 1}).steps(60, spent=0.4)
    assert [place.stage for _, place in steps] == [min(3, at // 10) for at in range(60)]


def test_a_timed_run_hurries_a_schedule_that_it_could_not_finish(tmp_path):
    steps = Walk(tmp_path, SHARDS | {"phase": 1000}, **{"run.minutes": 1}).steps(100)
    assert [place.stage for _, place in steps] == [at // 30 for at in range(100)]


def test_a_larger_budget_closes_no_shard(tmp_path):
    walk = Walk(tmp_path, SHARDS)
    _, place = walk.steps(20)[-1]
    assert {place.stage for _, place in walk.steps(100, 20, place)} == {3}


@pytest.mark.parametrize("extra", [1, 40])
@pytest.mark.parametrize(
    "curriculum", [SHARDS | {"phase": 1e6}, {"name": "mixed", "half_life": 0.1}]
)
def test_unranked_examples_keep_their_share_of_a_small_pool(tmp_path, curriculum, extra):
    drawn = np.concatenate([batch for batch, _ in Walk(tmp_path, curriculum, extra).steps(800)])
    assert (drawn >= 120).mean() == pytest.approx(extra / (120 + extra), rel=0.2)
    assert len(set(drawn[drawn >= 120])) == extra


@settings(max_examples=40)
@given(st.sampled_from(["mixed", "cascaded"]), st.integers(1, 300), *[st.floats(1e-3, 1)] * 2)
def test_a_pool_starts_whole_and_never_grows_or_empties(name, count, floor, domain_floor):
    pools = stages(shuffled_ranking(count), name=name, floor=floor, domain_floor=domain_floor)
    sizes = [len(pool) for (pool,) in pools]
    assert sizes[0] == count
    assert sizes == sorted(sizes, reverse=True)
    assert sizes[-1] >= 1
    share = floor * (domain_floor if name == "cascaded" else 1)
    assert sizes[-1] == pytest.approx(count * share, abs=1)


def test_a_cascade_keeps_the_best_by_domain_of_the_best_by_noise():
    ranking = shuffled_ranking(1003, unscored=3)
    paces = {"half_life": 16, "floor": 1 / 16, "domain_half_life": 48, "domain_floor": 0.5}
    domain = dict(zip(ranking.order[3:], ranking.domain, strict=True))
    for update, (pool,) in enumerate(stages(ranking, name="cascaded", **paces)):  # a stage each
        first, second = 0.5 ** (update / 16), max(0.5 ** (update / 48), 0.5)
        assert len(pool) - 3 == pytest.approx(1000 * first * second, abs=1)
        clean = ranking.order[3 : 3 + round(1000 * first)]
        assert set(pool) == {*ranking.order[:3], *sorted(clean, key=domain.get)[: len(pool) - 3]}


def test_the_pool_halves_in_a_half_life(tmp_path):
    walk = Walk(tmp_path, {"name": "mixed", "half_life": 32, "floor": 0.25})
    rank = np.argsort(shuffled_ranking(120).order)
    worst = [rank[batch].max() for batch, _ in walk.steps(100)]
    assert all(at < 120 * max(0.5 ** (update / 32), 0.25) for update, at in enumerate(worst))
    assert max(worst[64:]) == 29


def ranked(folder, places, sizes, *columns, **values):
    paths = [folder / f"{number}.scores" for number in range(len(columns))]
    for path, column in zip(paths, columns, strict=True):
        path.write_text("".join(f"{score}\n" for score in column))
    corpora = [
        TrainingCorpus("c", (Pair(str(row), "a", "b") for row in range(size))) for size in sizes
    ]
    chosen = CurriculumSettings(scores=paths, **{"name": "shards"} | values)
    return rank_examples(stored(folder, places), corpora, chosen, seed=1)


def test_scores_follow_rows_of_the_last_corpora(tmp_path):
    # Row 1 of corpus 1 was left out, its row 2 gave two examples, and corpus 3 is rewrites.
    places = [(0, 0), (0, 1), (1, 0), (1, 2), (1, 2), (2, 0), (2, 1), (3, 0)]
    ranking = ranked(tmp_path, places, [2, 3, 2], [1, 9, 5], [7, 0])
    assert ranking.unscored == 2
    assert [places[at] for at in ranking.order] == [places[at] for at in (0, 1, 5, 3, 4, 2, 6)]


def test_the_order_may_be_reversed_or_random_and_ties_are_shuffled(tmp_path):
    def order(scores, **values):
        places = [(0, row) for row in range(30)]
        return ranked(tmp_path, places, [30], scores, **values).order.tolist()

    rising = list(range(30))
    assert order(rising) == rising[::-1]
    assert order(rising, order="ascending") == rising
    for shuffled in (order(rising, order="random"), order([1] * 30)):
        assert shuffled not in (rising, rising[::-1])
        assert sorted(shuffled) == rising


def test_mixing_by_ranks_ignores_the_scales_and_mixing_by_scores_does_not(tmp_path):
    def best(scale, **values):
        noise, domain = [0.9, 0.8, 0.1, 0.2], [scale * score for score in (1, 3, 4, 2)]
        places = [(0, row) for row in range(4)]
        return ranked(tmp_path, places, [4], noise, domain, name="mixed", **values).order[0]

    assert best(0.001) == best(1000) == 1
    assert (best(0.001, mix="scores"), best(1000, mix="scores")) == (0, 2)


@pytest.mark.parametrize(("order", "left"), [("descending", 3), ("ascending", 1)])
def test_a_cascade_is_ranked_from_two_files(tmp_path, order, left):
    places, noise, domain = [(0, row) for row in range(4)], [1, 4, 2, 3], [9, 5, 0, 6]
    ranking = ranked(tmp_path, places, [4], noise, domain, name="cascaded", domain_order=order)
    assert stages(ranking, name="cascaded", floor=0.5)[-1][0].tolist() == [left]
