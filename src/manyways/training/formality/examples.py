"""Turning pairs into the tagged examples that a formality plan calls for."""

import random
from collections.abc import Iterable, Iterator

from manyways.formality.rewrites import Rewrite
from manyways.text.languages import REGISTERS
from manyways.text.words import rough_word_count
from manyways.training.data.spool import Split, TextExample
from manyways.training.formality.plan import FormalityPlan, Kind, classify

_MAX_LENGTH_RATIO = 3  # of a selected pair
_COPIES_PER_REWRITE = 4
_DOUBTFUL_COPIES = 6  # how much likelier a neutral pair is to be copied if it looks marked


def training_examples(plan: FormalityPlan, split: Split, seed: int) -> Iterator[TextExample]:
    """Yield the translation pairs, and then the rewriting task as one more corpus."""
    generator, recipe, markers = random.Random(seed), plan.settings.options, plan.markers
    for example, kind in _chosen_pairs(plan, split):
        if recipe.general_use:
            yield from _with_and_without_tags(example, kind, generator)
        elif recipe.pairs != "selected" or _has_like_lengths(example):
            yield example._replace(register=kind.label if recipe.tagged else None)
    for row, rewrite in enumerate(plan.rewrites):
        to_formal, to_informal = _both_directions(rewrite, plan.corpora, row)
        # Both du and ihr become Sie, but Sie is to become du.
        one_way = recipe.general_use and markers and markers.find(rewrite.informal).plural
        yield from ([to_formal] if one_way else [to_formal, to_informal]) * recipe.repeats
    if recipe.general_use and plan.rewrites:
        yield from _copies(plan, split, generator)


def development_examples(plan: FormalityPlan, split: Split) -> Iterator[TextExample]:
    pairs = []
    for example in split.development():
        if example.corpus < plan.corpora:
            pairs.append(example)
        elif plan.rewrites:
            yield from _both_directions(Rewrite(example.source, example.target), *example[:2])
    if plan.labeller and plan.settings.options.tagged:
        kinds = map(Kind, classify(pairs, plan.labeller))
        pairs = [one._replace(register=kind.label) for one, kind in zip(pairs, kinds, strict=True)]
    yield from pairs


def _both_directions(rewrite: Rewrite, corpus: int, row: int) -> Iterator[TextExample]:
    informal, formal = rewrite
    yield TextExample(corpus, row, str(row + 1), informal, formal, "formal", rewrite=True)
    yield TextExample(corpus, row, str(row + 1), formal, informal, "informal", rewrite=True)


def _chosen_pairs(plan: FormalityPlan, split: Split) -> Iterable[tuple[TextExample, Kind]]:
    # Not strict: the spool ends with the rewrites that were given.
    rows = zip(plan.kinds, plan.chosen, split.training(), strict=False)
    return ((example, Kind(kind)) for kind, chosen, example in rows if chosen)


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


def _copies(plan: FormalityPlan, split: Split, generator: random.Random) -> Iterator[TextExample]:
    """Teach rewriting to leave alone what needs no change, above all where it seems to."""
    share = _COPIES_PER_REWRITE * len(plan.rewrites) / max(len(plan.kinds), 1)
    for example, kind in _chosen_pairs(plan, split):
        markers = plan.markers if kind is Kind.NEUTRAL else None
        # Restyling has no source to say that "Sie sind" is "they are".
        seems_marked = markers and markers.find(example.target).kind != "nobody"
        may_be_copied = kind is not Kind.UNKNOWN or not plan.tagging.address_only
        if may_be_copied and generator.random() < share * (_DOUBTFUL_COPIES if seems_marked else 1):
            register = kind.label or generator.choice(REGISTERS)
            copy = example._replace(corpus=plan.corpora, source=example.target)
            yield copy._replace(register=register, rewrite=True)
