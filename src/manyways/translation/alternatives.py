"""Which other candidates are worth offering: those that are likely, different, and say the same."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable

from manyways.engines.protocol import Candidate
from manyways.formality.markers import markers_for
from manyways.text.function_words import marked_meanings
from manyways.text.gender import differ_in_gender
from manyways.text.languages import Languages
from manyways.text.terms import dictionary_of
from manyways.text.truecase import capitalises_nouns
from manyways.text.words import frequency, is_native, word_spans, wording

_LONG_WORDING = 20  # letters
_SHORTEST = 0.7  # of the letters of the translation, and of the source
_GRAMMATICAL = 1e-3  # share of running text, from which a word may well come twice


def pick_alternatives(
    best: Candidate,
    others: Iterable[Candidate],
    count: int,
    margin: float,
    language: str,
    is_sound: Callable[[Candidate], bool] = bool,
) -> list[Candidate]:
    """Keep up to `count`, best first, that are within `margin` nats of `best` and differ."""
    kept: list[Candidate] = []
    seen = {wording(best.text): best.text}
    for candidate in sorted(others, key=lambda other: -other.score):
        if len(kept) == count:
            break
        # Scores are scaled to one length, or leaving words out would look likely.
        likely = (best.score - candidate.score) * best.length <= margin
        words = wording(candidate.text)
        # One letter is mostly a slip of grammar, or `gern` for `gerne`, unless it shows a gender.
        is_new = words and all(
            differ_in_gender(_words(candidate.text), _words(text), language)
            for other, text in seen.items()
            if _nearly_equal(words, other)
        )
        if likely and is_new and is_sound(candidate):
            kept.append(candidate)
            seen[words] = candidate.text
    return kept


def says_the_same(other: str, best: str, source: str, languages: Languages) -> bool:
    """Tell whether nothing shows that `other` is broken, or means something else than `best`.

    The best may be wrong too, so an alternative that agrees with the source instead is kept.
    """
    texts = other, best, source
    words = _words(other), _words(best), _words(source)
    return not (
        _changes_meaning(*texts, languages)
        or _omits(*words)
        or _changes_a_name(*words, languages)
        or is_garbled(*texts, languages)
    )


def is_garbled(other: str, best: str, source: str, languages: Languages) -> bool:
    """Tell whether `other`, whatever it means, is broken in a way that `best` is not."""
    words = _words(other), _words(best), _words(source)
    return (
        _repeats(*words, languages.target)
        or _mixes_registers(other, best, source, languages)
        or _has_odd_word(*words, languages)
    )


def _words(text: str) -> list[str]:
    return [text[start:end] for start, end in word_spans(text) if text[start].isalnum()]


def _counts(words: Iterable[str]) -> Counter[str]:
    return Counter(word.lower() for word in words)


def _changes_meaning(other: str, best: str, source: str, languages: Languages) -> bool:
    ours, theirs = (marked_meanings(text, languages.target) for text in (best, other))
    original = marked_meanings(source, languages.source)
    return any(has not in (ours.get(one, has), original.get(one)) for one, has in theirs.items())


def _omits(other: list[str], best: list[str], source: list[str]) -> bool:
    if _counts(other) < _counts(best) and len(other) < len(source):
        return True
    letters, *others = (len("".join(words).encode()) for words in (other, best, source))
    return len(best) > 2 and letters < _SHORTEST * min(others)


def _repeats(other: list[str], best: list[str], source: list[str], language: str) -> bool:
    """Find a word that is doubled, as in `Wo Wo`, or a word with a meaning that comes again."""
    new, old, original = (
        {one.lower() for one, two in itertools.pairwise(words) if one.lower() == two.lower()}
        for words in (other, best, source)
    )
    if new - old and not original:
        return True
    counts = _counts(best)
    allowed = max(
        (count for word, count in _counts(source).items() if len(word) > 3 or word in original),
        default=1,
    )
    return any(
        count > max(counts[word], allowed)
        and len(word) > 3
        and frequency(word, language) < _GRAMMATICAL
        for word, count in _counts(other).items()
    )


def _changes_a_name(
    other: list[str], best: list[str], source: list[str], languages: Languages
) -> bool:
    """A name is a word with a capital that the translation has copied. Its ending may change."""
    names = [word for word in source if word[0].isupper() and word[1:] and word in best]
    if len(source) < 3 or capitalises_nouns(languages.source) or all(map(str.istitle, source)):
        names = [name for name in names if dictionary_of(languages.source).lacks(name)]
    stems = (name[: max(len(name) - 1, 3)] for name in names if not is_native(name, languages))
    return any(not any(word.startswith(stem) for word in other) for stem in stems)


def _mixes_registers(other: str, best: str, source: str, languages: Languages) -> bool:
    markers = markers_for(languages.target, languages.source)
    return bool(
        markers and markers.find(other, source).kind == "mixed" != markers.find(best, source).kind
    )


def _has_odd_word(
    other: list[str], best: list[str], source: list[str], languages: Languages
) -> bool:
    """Find a new word that was left untranslated, or that the target language does not have."""
    dictionary, original, known = dictionary_of(languages.target), _counts(source), _counts(best)
    return any(
        is_native(word, languages) if word.lower() in original else dictionary.lacks(word)
        for word in other
        if word.lower() not in known and word.isalpha() and len(word) > 3
    )


def _nearly_equal(one: str, other: str) -> bool:
    """Equal or, unless they are short (Geh, Geht), one letter apart (gern, gerne)."""
    longer, shorter = sorted((one, other), key=len, reverse=True)
    if len(shorter) < _LONG_WORDING:
        return one == other
    at = next((at for at, letter in enumerate(shorter) if letter != longer[at]), len(shorter))
    return longer[at + 1 :] in (shorter[at:], shorter[at + 1 :])
