"""Deciding what a run will learn about formality: its rewrites, its labels and its tags."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.formality.markers import Markers, markers_for
from manyways.formality.protocol import Labeller
from manyways.formality.rewrites import Rewrite, mine_siblings
from manyways.formality.scorers import balanced, choose_scorer, extremes
from manyways.formats.units import Pair
from manyways.models.tokenizer import Tagging
from manyways.text.languages import Languages
from manyways.training.formality.labels import Kind, Kinds, classify, equal_sets, sampled_targets
from manyways.training.formality.settings import FormalitySettings
from manyways.training.split import Split
from manyways.training.spool import Lesson

log = logging.getLogger(__name__)

MIN_PAIRS = 20  # of each register, and of rewrites
_SAMPLE = 200_000  # targets from which thresholds and word vectors are learnt


@dataclass(frozen=True)
class Syllabus:
    settings: FormalitySettings
    corpora: int  # of translations; any after them holds rewrites
    rewrites: list[Rewrite]
    markers: Markers | None
    labeller: Labeller | None  # where the recipe needs one
    kinds: Kinds  # of each translation pair in training
    chosen: NDArray[np.bool_]  # whether it is trained on
    tagging: Tagging


@dataclass(frozen=True)
class Planner:
    split: Split
    corpora: int
    languages: Languages
    settings: FormalitySettings
    base: Tagging | None  # what the model to fine-tune has been taught
    seed: int

    def plan(self) -> Syllabus:
        recipe, known = self.settings.steps, self._known
        self._check_recipe()
        markers = markers_for(self.languages.target, self.languages.source)
        given, mined = self._rewrites(markers)
        rewrites = given + mined
        labeller = self._labeller(rewrites) if recipe.needs_labels and self.corpora else None
        kinds = self._kinds(labeller)
        chosen = self._choose(kinds, len(rewrites))
        teaches_rewriting = bool(recipe.repeats) and self._report_rewrites(len(given), len(mined))
        by_address = recipe.everyday and isinstance(labeller or markers, Markers)
        if markers and given:  # most of which must change nothing else
            by_address &= 2 * sum(markers.differ_only_in_address(*r) for r in given) >= len(given)
        elif known:
            by_address &= known.address_only
        tagging = Tagging(
            both_sides=recipe.both_sides,
            rewrites=teaches_rewriting or bool(known and known.rewrites),
            rewrite_tag=recipe.everyday,
            address_only=by_address,
        )
        taught = rewrites if tagging.rewrites else []
        return Syllabus(
            self.settings, self.corpora, taught, markers, labeller, kinds, chosen, tagging
        )

    @property
    def _known(self) -> Tagging | None:
        """What the base knows counts only if this recipe tags as that one did."""
        base, recipe = self.base, self.settings.steps
        alike = base and (base.both_sides, base.rewrite_tag) == (recipe.both_sides, recipe.everyday)
        return base if alike else None

    def _check_recipe(self) -> None:
        name, recipe = self.settings.recipe, self.settings.steps
        if not recipe.repeats and not (recipe.tagged and self.corpora):
            raise InputError(
                f"Without its rewrites, the recipe {name} has no example of a register here. "
                "Give formality.repeats a value above 0."
            )
        if name in ("osi", "oti") and not self._known:
            log.warning(
                f"The recipe {name} needs a model that already heeds its tags. It works best "
                "--from one trained with formality.recipe=multitask."
            )

    def _translations(self) -> Iterator[Lesson]:
        return (lesson for lesson in self.split.training() if lesson.corpus < self.corpora)

    def _rewrites(self, markers: Markers | None) -> tuple[list[Rewrite], list[Rewrite]]:
        """Return those that were given, and any others that the corpus holds."""
        lessons = self.split.training()
        given = [Rewrite(one.source, one.target) for one in lessons if one.corpus == self.corpora]
        if not (markers and self.settings.mine):
            return given, []
        pairs = (Pair(one.id, one.source, one.target) for one in self._translations())
        siblings = mine_siblings(pairs, markers, plurals=self.settings.steps.everyday)
        return given, sorted(set(siblings).difference(given))

    def _report_rewrites(self, given: int, mined: int) -> bool:
        """Tell whether there are enough to learn from."""
        counts = f"{given:,} given and {mined:,} found in the corpus"
        enough = given + mined >= MIN_PAIRS or bool(self._known and self._known.rewrites)
        if not enough and not (self.settings.steps.everyday and self.corpora):
            raise InputError(
                f"This recipe needs at least {MIN_PAIRS} rewrites to train on, and has {counts}. "
                "Give more informal and formal pairs with --rewrites."
            )
        shortfall = "" if enough else f" That is under {MIN_PAIRS}, so the model will not restyle."
        log.info(f"Rewrites: {counts}.{shortfall}")
        return enough

    def _labeller(self, rewrites: list[Rewrite]) -> Labeller:
        pairs = sum(self.split.spool.sizes[: self.corpora])
        sample = sampled_targets(self._translations(), _SAMPLE / pairs, self.seed)
        sides = ([one.formal for one in rewrites], [one.informal for one in rewrites])
        scorer = choose_scorer(
            self.settings, self.languages, samples=sides, corpus=sample, prefix="formality."
        )
        if isinstance(scorer, Markers):
            return scorer
        if self.settings.steps.pairs == "selected" and rewrites:
            share = self.settings.pairs_per_rewrite * len(rewrites) / pairs
            return extremes(scorer, sample, min(share, 0.5))
        return balanced(scorer, sample)

    def _kinds(self, labeller: Labeller | None) -> Kinds:
        if labeller is None:
            return np.full(sum(1 for _ in self._translations()), Kind.UNKNOWN, np.int8)
        kinds = classify(self._translations(), labeller)
        formal, informal = (int((kinds == kind).sum()) for kind in (Kind.FORMAL, Kind.INFORMAL))
        other = len(kinds) - formal - informal
        counts = f"{formal:,} formal, {informal:,} informal and {other:,} other"
        means = "markers" if isinstance(labeller, Markers) else "scores"
        # A model that has the switch can go on with one register, if every pair is trained on.
        is_spared = self._known and self.settings.steps.pairs == "all"
        if min(formal, informal) < MIN_PAIRS and not is_spared:
            raise InputError(
                f"The {means} give {counts} pairs, and the switch needs at least {MIN_PAIRS} of "
                "each register. Add a corpus that has both, or start --from a model with the "
                "switch. With --rewrites, formality.recipe=multitask needs no labels."
            )
        log.info(f"Labelled by {means}: {counts} pairs.")
        return kinds

    def _choose(self, kinds: Kinds, rewrites: int) -> NDArray[np.bool_]:
        which = self.settings.steps.pairs
        if which == "all" or not len(kinds):
            return np.ones(len(kinds), np.bool_)
        each = self.settings.pairs_per_rewrite * rewrites or len(kinds)  # kN
        if which == "selected":
            chosen = equal_sets(kinds, each, self.seed)
        else:
            chosen = np.random.default_rng(self.seed).permutation(len(kinds)) < 2 * each
        log.info(f"This recipe trains on {chosen.sum():,} of the {len(kinds):,} pairs.")
        return chosen
