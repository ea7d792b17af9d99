"""Turning pairs into the tagged examples that a syllabus calls for."""

import random
from collections.abc import Iterable, Iterator

from manyways.formality.rewrites import Rewrite
from manyways.text.languages import REGISTERS
from manyways.text.words import rough_word_count
from manyways.training.formality.labels import Kind, classify
from manyways.training.formality.syllabus import Syllabus
from manyways.training.split import Split
from manyways.training.spool import Lesson

_MAX_LENGTH_RATIO = 3  # of a selected pair
_COPIES_PER_REWRITE = 4
_DOUBTFUL_COPIES = 6  # times as likely


def training_lessons(syllabus: Syllabus, split: Split, seed: int) -> Iterator[Lesson]:
    """Yield the translation pairs, and then the rewriting task as one more corpus."""
    generator, recipe, markers = random.Random(seed), syllabus.settings.steps, syllabus.markers
    for lesson, kind in _chosen_pairs(syllabus, split):
        if recipe.everyday:
            yield from _with_and_without_tags(lesson, kind, generator)
        elif recipe.pairs != "selected" or _has_like_lengths(lesson):
            yield lesson._replace(register=kind.label if recipe.tagged else None)
    for row, rewrite in enumerate(syllabus.rewrites):
        to_formal, to_informal = both_directions(rewrite, syllabus.corpora, row)
        # Both du and ihr become Sie, but Sie is to become du.
        one_way = recipe.everyday and markers and markers.find(rewrite.informal).plural
        yield from ([to_formal] if one_way else [to_formal, to_informal]) * recipe.repeats
    if recipe.everyday and syllabus.rewrites:
        yield from _copies(syllabus, split, generator)


def development_lessons(syllabus: Syllabus, split: Split) -> Iterator[Lesson]:
    pairs = []
    for lesson in split.development():
        if lesson.corpus < syllabus.corpora:
            pairs.append(lesson)
        elif syllabus.rewrites:
            yield from both_directions(Rewrite(lesson.source, lesson.target), *lesson[:2])
    if syllabus.labeller and syllabus.settings.steps.tagged:
        kinds = map(Kind, classify(pairs, syllabus.labeller))
        pairs = [one._replace(register=kind.label) for one, kind in zip(pairs, kinds, strict=True)]
    yield from pairs


def both_directions(rewrite: Rewrite, corpus: int, row: int) -> Iterator[Lesson]:
    informal, formal = rewrite
    yield Lesson(corpus, row, str(row + 1), informal, formal, "formal", rewrite=True)
    yield Lesson(corpus, row, str(row + 1), formal, informal, "informal", rewrite=True)


def _chosen_pairs(syllabus: Syllabus, split: Split) -> Iterable[tuple[Lesson, Kind]]:
    # Not strict: the spool ends with the rewrites that were given.
    rows = zip(syllabus.kinds, syllabus.chosen, split.training(), strict=False)
    return ((lesson, Kind(kind)) for kind, chosen, lesson in rows if chosen)


def _with_and_without_tags(
    lesson: Lesson, kind: Kind, generator: random.Random
) -> Iterator[Lesson]:
    """Keep a tag from meaning "address someone", and its absence from meaning "do not".

    Sennrich et al. (2016) likewise drop true tags and add idle ones.
    """
    if kind is Kind.NEUTRAL and generator.random() < 0.5:
        yield lesson._replace(register=generator.choice(REGISTERS))
        return
    yield lesson
    if kind.label:
        yield lesson._replace(register=kind.label)


def _has_like_lengths(lesson: Lesson) -> bool:
    shorter, longer = sorted(map(rough_word_count, (lesson.source, lesson.target)))
    return longer <= _MAX_LENGTH_RATIO * shorter


def _copies(syllabus: Syllabus, split: Split, generator: random.Random) -> Iterator[Lesson]:
    """Teach rewriting to leave alone what needs no change, above all where it seems to."""
    share = _COPIES_PER_REWRITE * len(syllabus.rewrites) / max(len(syllabus.kinds), 1)
    for lesson, kind in _chosen_pairs(syllabus, split):
        markers = syllabus.markers if kind is Kind.NEUTRAL else None
        # Restyling has no source to say that "Sie sind" is "they are".
        seems_marked = markers and markers.find(lesson.target).kind != "nobody"
        may_be_copied = kind is not Kind.UNKNOWN or not syllabus.tagging.address_only
        if may_be_copied and generator.random() < share * (_DOUBTFUL_COPIES if seems_marked else 1):
            register = kind.label or generator.choice(REGISTERS)
            copy = lesson._replace(corpus=syllabus.corpora, source=lesson.target)
            yield copy._replace(register=register, rewrite=True)
