"""Deciding what a run will learn about formality: its rewrites, its labels and its tags."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manyways.corpus.pair import Pair
from manyways.errors import InputError
from manyways.formality.markers import Markers, markers_for
from manyways.formality.protocol import Labeller
from manyways.formality.rewrites import Rewrite, mine_siblings
from manyways.formality.scorers import choose_scorer
from manyways.formality.thresholds import balanced, extremes
from manyways.models.tags import Tagging
from manyways.text.languages import Languages
from manyways.training.formality.labels import Kind, Kinds, classify, equal_sets, sampled_targets
from manyways.training.formality.settings import FormalitySettings
from manyways.training.split import Split
from manyways.training.spool import Lesson

log = logging.getLogger(__name__)

MIN_PAIRS = 20  # of each register, and of rewrites
_SAMPLE = 200_000  # targets from which thresholds and word vectors are learnt


@dataclass(frozen=True)
class Course:
    settings: FormalitySettings
    corpora: int  # of translations; any after them holds rewrites
    rewrites: list[Rewrite]
    markers: Markers | None
    labeller: Labeller | None  # where the recipe needs one
    kinds: Kinds  # of each translation pair in training
    chosen: NDArray[np.bool_]  # whether it is trained on
    tagging: Tagging


def plan_course(
    split: Split,
    corpora: int,
    languages: Languages,
    settings: FormalitySettings,
    known: Tagging | None,  # what the model to fine-tune has been taught
    seed: int,
) -> Course:
    recipe, pairs = settings.steps, sum(split.spool.sizes[:corpora])
    ours = settings.recipe == "tags"
    markers = markers_for(languages.target, languages.source)

    def translations() -> Iterator[Lesson]:
        return (lesson for lesson in split.training() if lesson.corpus < corpora)

    given = [Rewrite(one.source, one.target) for one in split.training() if one.corpus == corpora]
    mined = []
    if markers and settings.mine:
        in_corpus = (Pair(one.id, one.source, one.target) for one in translations())
        mined = sorted(set(mine_siblings(in_corpus, markers, plurals=ours)).difference(given))
    rewrites = given + mined
    each = settings.pairs_per_rewrite * len(rewrites) or pairs  # kN

    labeller: Labeller | None = None
    if recipe.needs_labels and pairs:
        sample = sampled_targets(translations(), _SAMPLE / pairs, seed)
        share = min(each / pairs, 0.5) if recipe.pairs == "selected" and rewrites else None
        labeller = _labeller(settings, languages, rewrites, sample, share)
        kinds = classify(translations(), labeller)
    else:
        kinds = np.full(sum(1 for _ in translations()), Kind.UNKNOWN, np.int8)

    tagging = Tagging(
        both_sides=recipe.both_sides,
        rewrites=bool(recipe.repeats) and len(rewrites) >= MIN_PAIRS,
        rewrite_tag=ours,
        address_only=ours and isinstance(labeller, Markers) and _change_address(given, labeller),
    )
    if known and (known.both_sides, known.rewrite_tag) == (recipe.both_sides, ours):
        tagging = tagging.model_copy(update={"rewrites": tagging.rewrites or known.rewrites})
    else:
        known = None
    chosen = _chosen(kinds, recipe.pairs, each, seed)
    if labeller:
        _report_labels(
            kinds[chosen], "markers" if isinstance(labeller, Markers) else "scores", known
        )
    if recipe.repeats:
        needed = not known and (not ours or not pairs)
        _report_rewrites(len(given), len(mined), needed)
    return Course(settings, corpora, rewrites, markers, labeller, kinds, chosen, tagging)


def _labeller(
    settings: FormalitySettings,
    languages: Languages,
    rewrites: list[Rewrite],
    sample: list[str],
    share: float | None,
) -> Labeller:
    sides = ([one.formal for one in rewrites], [one.informal for one in rewrites])
    scorer = choose_scorer(settings, languages, samples=sides, corpus=sample, prefix="formality.")
    if isinstance(scorer, Markers):
        return scorer
    return balanced(scorer, sample) if share is None else extremes(scorer, sample, share)


def _change_address(rewrites: list[Rewrite], markers: Markers) -> bool:
    """Tell whether most of the user's rewrites change nothing else."""
    return 2 * sum(markers.differ_only_in_address(*one) for one in rewrites) >= len(rewrites)


def _chosen(kinds: Kinds, which: str, each: int, seed: int) -> NDArray[np.bool_]:
    if which == "selected":
        return equal_sets(kinds, each, seed)
    if which == "random":
        return np.random.default_rng(seed).permutation(len(kinds)) < 2 * each
    return np.ones(len(kinds), np.bool_)


def _report_labels(kinds: Kinds, means: str, known: Tagging | None) -> None:
    formal, informal = (int((kinds == kind).sum()) for kind in (Kind.FORMAL, Kind.INFORMAL))
    counts = (
        f"{formal:,} formal, {informal:,} informal and {len(kinds) - formal - informal:,} other"
    )
    if min(formal, informal) < MIN_PAIRS and not known:
        raise InputError(
            f"The {means} give {counts} pairs, and the switch needs at least {MIN_PAIRS} of each "
            "register. Add a corpus that has both, fine-tune a model that has the switch with "
            "--from, or give --rewrites with --set formality.recipe=rand."
        )
    log.info(f"Labelled by {means}: {counts} pairs.")


def _report_rewrites(given: int, mined: int, needed: bool) -> None:
    counts = f"{given:,} given and {mined:,} found in the corpus"
    if given + mined < MIN_PAIRS and needed:
        raise InputError(
            f"This recipe needs at least {MIN_PAIRS} rewrites, and has {counts}. "
            "Give informal and formal pairs with --rewrites."
        )
    log.info(f"Rewrites: {counts}.")
