"""What a run learns about formality: its rewrites, its labels, and the tagged examples.

The labels come from markers or a scorer, so that nobody has to annotate.
"""

import logging
import random
from collections.abc import Iterable, Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from manyways.batches import batches
from manyways.errors import InputError
from manyways.formality.markers import Markers, markers_for
from manyways.formality.protocol import Label, Labeller
from manyways.formality.rewrites import Rewrite, mine_siblings
from manyways.formality.scorers import balanced, choose_scorer, extremes
from manyways.formats.units import Pair
from manyways.models.tokenizer import Tagging
from manyways.text.languages import REGISTERS, Languages
from manyways.text.words import rough_word_count
from manyways.training.data.spool import Split, TextExample
from manyways.training.settings import FormalitySettings

log = logging.getLogger(__name__)

MIN_PAIRS = 20  # of each register, and of rewrites
_SAMPLE = 200_000  # targets from which thresholds and word vectors are learnt
_MAX_LENGTH_RATIO = 3  # of a selected pair
_COPIES_PER_REWRITE = 4
_DOUBTFUL_COPIES = 6  # how much likelier a neutral pair is to be copied if it looks marked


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


class FormalityPlan:
    """Which pairs and rewrites a run trains on, and how they are tagged."""

    def __init__(
        self,
        split: Split,
        corpora: int,  # of translations; any after them holds rewrites
        languages: Languages,
        settings: FormalitySettings,
        base: Tagging | None,  # what the model to fine-tune has been taught
        seed: int,
    ) -> None:
        self.split, self.corpora, self.settings, self.seed = split, corpora, settings, seed
        self.recipe = recipe = settings.options
        if base and (base.both_sides, base.rewrite_tag) != (recipe.both_sides, recipe.general_use):
            base = None  # it knows tags in other places than this recipe's
        self.base = base
        self._check_recipe()
        self.markers = markers = markers_for(languages.target, languages.source)
        given, mined = self._find_rewrites()
        rewrites = given + mined
        needs_labels = recipe.needs_labels and corpora
        self.labeller = self._choose_labeller(languages, rewrites) if needs_labels else None
        self.kinds = self._label_pairs()  # of each translation pair in training
        self.chosen = self._choose_pairs(len(rewrites))  # whether it is trained on
        teaches_rewriting = bool(recipe.repeats) and self._report_rewrites(len(given), len(mined))
        by_address = recipe.general_use and isinstance(self.labeller or markers, Markers)
        if markers and given:  # most of the given rewrites must change only the address
            by_address &= 2 * sum(markers.differ_only_in_address(*r) for r in given) >= len(given)
        elif base:
            by_address &= base.address_only
        self.tagging = Tagging(
            both_sides=recipe.both_sides,
            rewrites=teaches_rewriting or bool(base and base.rewrites),
            rewrite_tag=recipe.general_use,
            address_only=by_address,
        )
        self.rewrites = rewrites if self.tagging.rewrites else []

    def training_examples(self) -> Iterator[TextExample]:
        """Yield the translation pairs, and then the rewriting task as one more corpus."""
        generator, recipe, markers = random.Random(self.seed), self.recipe, self.markers
        for example, kind in self._chosen_pairs():
            if recipe.general_use:
                yield from _with_and_without_tags(example, kind, generator)
            elif recipe.pairs != "selected" or _has_like_lengths(example):
                yield example._replace(register=kind.label if recipe.tagged else None)
        for row, rewrite in enumerate(self.rewrites):
            to_formal, to_informal = _both_directions(rewrite, self.corpora, row)
            # Both du and ihr become Sie, but Sie is to become du.
            one_way = recipe.general_use and markers and markers.find(rewrite.informal).plural
            yield from ([to_formal] if one_way else [to_formal, to_informal]) * recipe.repeats
        if recipe.general_use and self.rewrites:
            yield from self._copies(generator)

    def development_examples(self) -> Iterator[TextExample]:
        pairs = []
        for example in self.split.development():
            if example.corpus < self.corpora:
                pairs.append(example)
            elif self.rewrites:
                yield from _both_directions(Rewrite(example.source, example.target), *example[:2])
        if self.labeller and self.recipe.tagged:
            kinds = map(Kind, _classify(pairs, self.labeller))
            pairs = [
                one._replace(register=kind.label) for one, kind in zip(pairs, kinds, strict=True)
            ]
        yield from pairs

    def _check_recipe(self) -> None:
        name, recipe = self.settings.recipe, self.recipe
        if not recipe.repeats and not (recipe.tagged and self.corpora):
            raise InputError(
                f"Without its rewrites, the recipe {name} has no example of a register here. "
                "Give formality.repeats a value above 0."
            )
        if name in ("osi", "oti") and not self.base:
            log.warning(
                f"The recipe {name} needs a model that already heeds its tags. It works best "
                "--from one trained with formality.recipe=multitask."
            )

    def _translations(self) -> Iterator[TextExample]:
        return (example for example in self.split.training() if example.corpus < self.corpora)

    def _find_rewrites(self) -> tuple[list[Rewrite], list[Rewrite]]:
        """Return those that were given, and any others that the corpus holds."""
        examples = self.split.training()
        given = [Rewrite(one.source, one.target) for one in examples if one.corpus == self.corpora]
        if not (self.markers and self.settings.mine):
            return given, []
        pairs = (Pair(one.id, one.source, one.target) for one in self._translations())
        siblings = mine_siblings(pairs, self.markers, plurals=self.recipe.general_use)
        return given, sorted(set(siblings).difference(given))

    def _report_rewrites(self, given: int, mined: int) -> bool:
        """Tell whether there are enough to learn from."""
        counts = f"{given:,} given and {mined:,} found in the corpus"
        enough = given + mined >= MIN_PAIRS or bool(self.base and self.base.rewrites)
        if not enough and not (self.recipe.general_use and self.corpora):
            raise InputError(
                f"This recipe needs at least {MIN_PAIRS} rewrites to train on, and has {counts}. "
                "Give more informal and formal pairs with --rewrites."
            )
        shortfall = "" if enough else f" That is under {MIN_PAIRS}, so the model will not restyle."
        log.info(f"Rewrites: {counts}.{shortfall}")
        return enough

    def _choose_labeller(self, languages: Languages, rewrites: list[Rewrite]) -> Labeller:
        pairs = sum(self.split.spool.sizes[: self.corpora])
        generator, kept = random.Random(self.seed), _SAMPLE / pairs
        sample = [one.target for one in self._translations() if generator.random() < kept]
        sides = ([one.formal for one in rewrites], [one.informal for one in rewrites])
        scorer = choose_scorer(
            self.settings, languages, samples=sides, corpus=sample, prefix="formality."
        )
        if isinstance(scorer, Markers):
            return scorer
        if self.recipe.pairs == "selected" and rewrites:
            share = self.settings.pairs_per_rewrite * len(rewrites) / pairs
            return extremes(scorer, sample, min(share, 0.5))
        return balanced(scorer, sample)

    def _label_pairs(self) -> Kinds:
        if (labeller := self.labeller) is None:
            return np.full(sum(1 for _ in self._translations()), Kind.UNKNOWN, np.int8)
        kinds = _classify(self._translations(), labeller)
        formal, informal = (int((kinds == kind).sum()) for kind in (Kind.FORMAL, Kind.INFORMAL))
        other = len(kinds) - formal - informal
        counts = f"{formal:,} formal, {informal:,} informal and {other:,} other"
        means = "markers" if isinstance(labeller, Markers) else "scores"
        # A model that has the switch can go on with one register, if every pair is trained on.
        can_go_on = self.base and self.recipe.pairs == "all"
        if min(formal, informal) < MIN_PAIRS and not can_go_on:
            raise InputError(
                f"The {means} give {counts} pairs, and the switch needs at least {MIN_PAIRS} of "
                "each register. Add a corpus that has both, or start --from a model with the "
                "switch. With --rewrites, formality.recipe=multitask needs no labels."
            )
        log.info(f"Labelled by {means}: {counts} pairs.")
        return kinds

    def _choose_pairs(self, rewrites: int) -> NDArray[np.bool_]:
        which, kinds = self.recipe.pairs, self.kinds
        if which == "all" or not len(kinds):
            return np.ones(len(kinds), np.bool_)
        each = self.settings.pairs_per_rewrite * rewrites or len(kinds)  # the paper's kN
        if which == "selected":
            chosen = _equal_sets(kinds, each, self.seed)
        else:
            chosen = np.random.default_rng(self.seed).permutation(len(kinds)) < 2 * each
        log.info(f"This recipe trains on {chosen.sum():,} of the {len(kinds):,} pairs.")
        return chosen

    def _chosen_pairs(self) -> Iterable[tuple[TextExample, Kind]]:
        # Not strict: the spool ends with the rewrites that were given.
        rows = zip(self.kinds, self.chosen, self.split.training(), strict=False)
        return ((example, Kind(kind)) for kind, chosen, example in rows if chosen)

    def _copies(self, generator: random.Random) -> Iterator[TextExample]:
        """Teach rewriting to leave alone what needs no change, above all where it seems to."""
        share = _COPIES_PER_REWRITE * len(self.rewrites) / max(len(self.kinds), 1)
        for example, kind in self._chosen_pairs():
            markers = self.markers if kind is Kind.NEUTRAL else None
            # Restyling has no source to say that "Sie sind" is "they are".
            seems_marked = markers and markers.find(example.target).kind != "nobody"
            may_be_copied = kind is not Kind.UNKNOWN or not self.tagging.address_only
            if may_be_copied and generator.random() < share * (
                _DOUBTFUL_COPIES if seems_marked else 1
            ):
                register = kind.label or generator.choice(REGISTERS)
                copy = example._replace(corpus=self.corpora, source=example.target)
                yield copy._replace(register=register, rewrite=True)


def _classify(examples: Iterable[TextExample], labeller: Labeller) -> Kinds:
    """Give each example its register."""
    if isinstance(labeller, Markers):
        return np.fromiter((_by_markers(example, labeller) for example in examples), np.int8)
    runs = batches((example.target for example in examples), 4096, 1_000_000, len)
    labels = (label for run in runs for label in labeller.label(run))
    return np.fromiter((_KINDS.get(label, Kind.UNKNOWN) for label in labels), np.int8)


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


def _both_directions(rewrite: Rewrite, corpus: int, row: int) -> Iterator[TextExample]:
    informal, formal = rewrite
    yield TextExample(corpus, row, str(row + 1), informal, formal, "formal", rewrite=True)
    yield TextExample(corpus, row, str(row + 1), formal, informal, "informal", rewrite=True)


def _with_and_without_tags(
    example: TextExample, kind: Kind, generator: random.Random
) -> Iterator[TextExample]:
    """Keep a tag from meaning "address someone", and its absence from meaning "do not".

    Sennrich et al. (2016) likewise drop true tags, and add tags where none applies.
    """
    if kind is Kind.NEUTRAL and generator.random() < 0.5:
        yield example._replace(register=generator.choice(REGISTERS))
        return
    yield example
    if kind.label:
        yield example._replace(register=kind.label)


def _has_like_lengths(example: TextExample) -> bool:
    shorter, longer = sorted(map(rough_word_count, (example.source, example.target)))
    return longer <= _MAX_LENGTH_RATIO * shorter
