"""Turning pairs into the tagged examples that a course calls for."""

import random
from collections.abc import Iterable, Iterator

from manyways.formality.rewrites import Rewrite
from manyways.text.registers import REGISTERS
from manyways.text.words import rough_word_count
from manyways.training.formality.course import Course
from manyways.training.formality.labels import Kind, classify
from manyways.training.split import Split
from manyways.training.spool import Lesson

_MAX_LENGTH_RATIO = 3  # of a selected pair
_COPIES_PER_REWRITE = 4


def training_lessons(course: Course, split: Split, seed: int) -> Iterator[Lesson]:
    """Yield the translation pairs, and then the rewriting task as one more corpus."""
    generator, recipe = random.Random(seed), course.settings.steps
    ours = course.settings.recipe == "tags"
    for lesson, kind in _chosen(course, split):
        if ours:
            yield from _with_and_without_tags(lesson, kind, generator)
        elif recipe.pairs != "selected" or _has_like_lengths(lesson):
            yield lesson._replace(register=kind.label if recipe.tagged else None)
    if not course.tagging.rewrites:
        return
    for row, rewrite in enumerate(course.rewrites):
        to_formal, to_informal = both_directions(rewrite, course.corpora, row)
        # Both du and ihr become Sie, but Sie is to become du.
        one_way = ours and course.markers and course.markers.find(rewrite.informal).plural
        yield from ([to_formal] if one_way else [to_formal, to_informal]) * recipe.repeats
    if ours:
        yield from _copies(course, split, generator)


def development_lessons(course: Course, split: Split) -> Iterator[Lesson]:
    lessons = list(split.development())
    pairs = [lesson for lesson in lessons if lesson.corpus < course.corpora or split.dev]
    if course.corpora and course.labeller and course.settings.steps.tagged:
        for lesson, kind in zip(pairs, classify(pairs, course.labeller), strict=True):
            yield lesson._replace(register=Kind(kind).label)
    elif course.corpora:
        yield from pairs
    for lesson in lessons:
        is_rewrite = not course.corpora or (lesson.corpus == course.corpora and not split.dev)
        if is_rewrite and course.tagging.rewrites:
            yield from both_directions(Rewrite(lesson.source, lesson.target), *lesson[:2])


def both_directions(rewrite: Rewrite, corpus: int, row: int) -> Iterator[Lesson]:
    informal, formal = rewrite
    yield Lesson(corpus, row, str(row + 1), informal, formal, "formal", rewrite=True)
    yield Lesson(corpus, row, str(row + 1), formal, informal, "informal", rewrite=True)


def _chosen(course: Course, split: Split) -> Iterable[tuple[Lesson, Kind]]:
    # Not strict: the spool ends with the rewrites that were given.
    rows = zip(course.kinds, course.chosen, split.training(), strict=False)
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


def _copies(course: Course, split: Split, generator: random.Random) -> Iterator[Lesson]:
    """Teach rewriting to leave alone what needs no change, above all where it seems to."""
    share = _COPIES_PER_REWRITE * len(course.rewrites) / max(len(course.kinds), 1)
    for lesson, kind in _chosen(course, split):
        markers = course.markers if kind is Kind.NEUTRAL else None
        seems_marked = (
            markers and markers.find(lesson.target).kind != "nobody"
        )  # without its source
        may_be_copied = kind is not Kind.UNKNOWN or not course.tagging.address_only
        if seems_marked or (may_be_copied and generator.random() < share):
            register = kind.label or generator.choice(REGISTERS)
            copy = lesson._replace(corpus=course.corpora, source=lesson.target)
            yield copy._replace(register=register, rewrite=True)
