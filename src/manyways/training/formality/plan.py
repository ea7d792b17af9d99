"""Deciding what a run will learn about formality: its rewrites, its labels and its tags.

The labels come from markers or a scorer, so that nobody has to annotate.
"""

import itertools
import logging
import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from manyways.errors import InputError
from manyways.formality.markers import Markers, markers_for
from manyways.formality.protocol import Label, Labeller
from manyways.formality.rewrites import Rewrite, mine_siblings
from manyways.formality.scorers import balanced, choose_scorer, extremes
from manyways.formats.units import Pair
from manyways.grouping import batches
from manyways.models.tokenizer import Tagging
from manyways.text.languages import Languages
from manyways.training.data.spool import Split, TextExample
from manyways.training.settings import FormalitySettings

log = logging.getLogger(__name__)

MIN_PAIRS = 20  # of each register, and of rewrites
_SAMPLE = 200_000  # targets from which thresholds and word vectors are learnt


class Kind(IntEnum):
    """A pair's register, as a code that fits in an array."""

    FORMAL = 0
    INFORMAL = 1
    NEUTRAL = 2  # it would be the same in either register
    UNKNOWN = 3

    @property
    def label(self) -> Label:
        return _LABELS.get(self)


_LABELS: dict[Kind, Label] = {Kind.FORMAL: "formal", Kind.INFORMAL: "informal"}
_KINDS = {label: kind for kind, label in _LABELS.items()}

Kinds = NDArray[np.int8]  # one for each pair


@dataclass(frozen=True)
class FormalityPlan:
    """Which pairs and rewrites a run trains on, and how they are tagged."""

    settings: FormalitySettings
    corpora: int  # of translations; any after them holds rewrites
    rewrites: list[Rewrite]
    markers: Markers | None
    labeller: Labeller | None  # where the recipe needs one
    kinds: Kinds  # of each translation pair in training
    chosen: NDArray[np.bool_]  # whether it is trained on
    tagging: Tagging


@dataclass(frozen=True)
class FormalityPlanner:
    split: Split
    corpora: int
    languages: Languages
    settings: FormalitySettings
    base: Tagging | None  # what the model to fine-tune has been taught
    seed: int

    def plan(self) -> FormalityPlan:
        recipe, base = self.settings.options, self._base_tagging
        self._check_recipe()
        markers = markers_for(self.languages.target, self.languages.source)
        given, mined = self._rewrites(markers)
        rewrites = given + mined
        labeller = self._labeller(rewrites) if recipe.needs_labels and self.corpora else None
        kinds = self._kinds(labeller)
        chosen = self._choose(kinds, len(rewrites))
        teaches_rewriting = bool(recipe.repeats) and self._report_rewrites(len(given), len(mined))
        by_address = recipe.general_use and isinstance(labeller or markers, Markers)
        if markers and given:  # most of the given rewrites must change only the address
            by_address &= 2 * sum(markers.differ_only_in_address(*r) for r in given) >= len(given)
        elif base:
            by_address &= base.address_only
        tagging = Tagging(
            both_sides=recipe.both_sides,
            rewrites=teaches_rewriting or bool(base and base.rewrites),
            rewrite_tag=recipe.general_use,
            address_only=by_address,
        )
        taught = rewrites if tagging.rewrites else []
        return FormalityPlan(
            self.settings, self.corpora, taught, markers, labeller, kinds, chosen, tagging
        )

    @property
    def _base_tagging(self) -> Tagging | None:
        """The tagging of the model to fine-tune, if this recipe places its tags alike."""
        base, recipe = self.base, self.settings.options
        if base and (base.both_sides, base.rewrite_tag) == (recipe.both_sides, recipe.general_use):
            return base
        return None

    def _check_recipe(self) -> None:
        name, recipe = self.settings.recipe, self.settings.options
        if not recipe.repeats and not (recipe.tagged and self.corpora):
            raise InputError(
                f"Without its rewrites, the recipe {name} has no example of a register here. "
                "Give formality.repeats a value above 0."
            )
        if name in ("osi", "oti") and not self._base_tagging:
            log.warning(
                f"The recipe {name} needs a model that already heeds its tags. It works best "
                "--from one trained with formality.recipe=multitask."
            )

    def _translations(self) -> Iterator[TextExample]:
        return (example for example in self.split.training() if example.corpus < self.corpora)

    def _rewrites(self, markers: Markers | None) -> tuple[list[Rewrite], list[Rewrite]]:
        """Return those that were given, and any others that the corpus holds."""
        examples = self.split.training()
        given = [Rewrite(one.source, one.target) for one in examples if one.corpus == self.corpora]
        if not (markers and self.settings.mine):
            return given, []
        pairs = (Pair(one.id, one.source, one.target) for one in self._translations())
        siblings = mine_siblings(pairs, markers, plurals=self.settings.options.general_use)
        return given, sorted(set(siblings).difference(given))

    def _report_rewrites(self, given: int, mined: int) -> bool:
        """Tell whether there are enough to learn from."""
        counts = f"{given:,} given and {mined:,} found in the corpus"
        base = self._base_tagging
        enough = given + mined >= MIN_PAIRS or bool(base and base.rewrites)
        if not enough and not (self.settings.options.general_use and self.corpora):
            raise InputError(
                f"This recipe needs at least {MIN_PAIRS} rewrites to train on, and has {counts}. "
                "Give more informal and formal pairs with --rewrites."
            )
        shortfall = "" if enough else f" That is under {MIN_PAIRS}, so the model will not restyle."
        log.info(f"Rewrites: {counts}.{shortfall}")
        return enough

    def _labeller(self, rewrites: list[Rewrite]) -> Labeller:
        pairs = sum(self.split.spool.sizes[: self.corpora])
        generator, kept = random.Random(self.seed), _SAMPLE / pairs
        sample = [one.target for one in self._translations() if generator.random() < kept]
        sides = ([one.formal for one in rewrites], [one.informal for one in rewrites])
        scorer = choose_scorer(
            self.settings, self.languages, samples=sides, corpus=sample, prefix="formality."
        )
        if isinstance(scorer, Markers):
            return scorer
        if self.settings.options.pairs == "selected" and rewrites:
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
        can_go_on = self._base_tagging and self.settings.options.pairs == "all"
        if min(formal, informal) < MIN_PAIRS and not can_go_on:
            raise InputError(
                f"The {means} give {counts} pairs, and the switch needs at least {MIN_PAIRS} of "
                "each register. Add a corpus that has both, or start --from a model with the "
                "switch. With --rewrites, formality.recipe=multitask needs no labels."
            )
        log.info(f"Labelled by {means}: {counts} pairs.")
        return kinds

    def _choose(self, kinds: Kinds, rewrites: int) -> NDArray[np.bool_]:
        which = self.settings.options.pairs
        if which == "all" or not len(kinds):
            return np.ones(len(kinds), np.bool_)
        each = self.settings.pairs_per_rewrite * rewrites or len(kinds)  # the paper's kN
        if which == "selected":
            chosen = _equal_sets(kinds, each, self.seed)
        else:
            chosen = np.random.default_rng(self.seed).permutation(len(kinds)) < 2 * each
        log.info(f"This recipe trains on {chosen.sum():,} of the {len(kinds):,} pairs.")
        return chosen


def classify(examples: Iterable[TextExample], labeller: Labeller) -> Kinds:
    """Give each example its register."""
    if isinstance(labeller, Markers):
        return np.fromiter((_by_markers(example, labeller) for example in examples), np.int8)
    runs = batches(examples, 4096, 1_000_000, lambda example: len(example.target))
    labels = (labeller.label([example.target for example in run]) for run in runs)
    return np.fromiter(
        (_KINDS.get(label, Kind.UNKNOWN) for label in itertools.chain.from_iterable(labels)),
        np.int8,
    )


def _by_markers(example: TextExample, markers: Markers) -> Kind:
    address = markers.find(example.target, example.source)
    # An unprompted plural (ihr) stays untagged, because whoever asks for informal expects du.
    if address.register and not address.plural:
        return _KINDS[address.register]
    may_address = address.kind != "nobody" or markers.source_addresses(example.source)
    # If the source's imperative was missed, so was the target's. So read the target alone too.
    return Kind.UNKNOWN if may_address or markers.find(example.target).register else Kind.NEUTRAL


def _equal_sets(kinds: Kinds, most: int, seed: int) -> NDArray[np.bool_]:
    """Choose as many formal as informal pairs, up to `most` of each."""
    places = [np.flatnonzero(kinds == kind) for kind in _LABELS]
    size, generator = min(most, *map(len, places)), np.random.default_rng(seed)
    chosen = np.zeros(len(kinds), np.bool_)
    for some in places:
        chosen[generator.choice(some, size, replace=False)] = True
    return chosen
