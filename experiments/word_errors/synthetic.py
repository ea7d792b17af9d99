"""Errors of many kinds, made in right translations.

An edit keeps to sequences of words that the language's texts have, so that the wrong text is
seldom told by itself. It only touches a word that the encoder links to a word of the other side,
since changing a word that the translator left out makes no error.
"""

import itertools
import random
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch

from manyways.text.words import Span, marked_spans, overlapping, whole_word_spans

from .choose import Family
from .rated import Example, changed_words
from .store import VectorStore
from .translations import MODALS, NEGATIONS, OPPOSITES, TENSELESS, TENSES, english_words, is_content

APART = "apart"  # the kind of a pair that differs by a clause or more

_UNSPACED = {"ja", "zh", "th"}
_AUXILIARY = r"\b(?:is|are|was|were|am|will|would|should|must|could|can|might)\b"
_AUXILIARY += r"|\b(?:has|have|had)(?= been| \w+ed\b)"
_AFFIRMED = {"can't": "can", "cannot": "can", "won't": "will", "never": "always", "without": "with"}
_AFFIRMED |= {"nothing": "something", "nobody": "somebody", "no longer": "still", "none": "some"}
# A pattern for a negation in each language, and what stands there in the affirmative.
_NEGATED = {
    "ar": [(r"\b(?:لا|لم|لن) ", "")],
    "cs": [(r"\bnení\b", "je"), (r"\bne(?=(?:m[ůáoěu]|js|b[uy]|l?ze|ch|v[íě]|po)\w*)", "")],
    "de": [(r" nicht\b", ""), (r"\bk(?=ein(?:e[nmrs]?)?\b)", ""), (r"\bnie(?:mals)?\b", "immer")],
    "es": [(r"(?i)\bno ", "")],
    "fr": [(r"(?i)\bn(?:e |['’])((?:\w+ ){1,2})pas ", r"\1"), (r"\bsans\b", "avec")],
    "hi": [(r"नहीं ", "")],
    "id": [(r"(?i)\b(?:tidak|tak) ", "")],
    "it": [(r"(?i)\bnon ", "")],
    "ja": [
        ("ませんでした", "ました"),
        ("ません", "ます"),
        ("(?<=[いれき])ない", "る"),
        ("(?<=[いれきし])なかった", "た"),
    ],
    "ko": [("없", "있")],
    "nl": [(r" niet\b", ""), (r"\bgeen\b", "een")],
    "pl": [(r"(?i)\bnie ", "")],
    "pt": [(r"(?i)\bnão ", "")],
    "ro": [(r"(?i)\bnu ", "")],
    "ru": [(r"(?i)\bне ", "")],
    "sv": [(r" inte\b", "")],
    "uk": [(r"(?i)\bне ", "")],
    "vi": [(r"(?i)\bkhông (?=\w)", "")],
    "zh": [("没(?=有)|不(?=[是会能要想可知喜应需同])", "")],
}
# And the reverse: a common verb, with its negation.
_NEGATABLE = {
    "cs": [(r"\bje\b", "není"), (r"\b(jsou|byl[aoy]?|bude|může|má|lze)\b", r"ne\1")],
    "de": [(r"(?<!,) (werden|sein|worden)\b", r" nicht \1"),
           (r"\b(ist|sind|wird|wurde|kann|darf) (?=[a-zäöü]{5})", r"\1 nicht ")],
    "es": [(r"\b(es|son|está|están|fue|ha|han|puede|debe|tiene)\b", r"no \1")],
    "fr": [(r"(?<= )(est|a|ont|était)\b", r"n'\1 pas"),
           (r"\b(sont|sera|peut|doit)\b", r"ne \1 pas")],
    "hi": [(r"(?<=\s)(है|हैं|था|थी)(?=।)", r"नहीं \1")],
    "it": [(r"(?<= )(è|sono|ha|hanno|può|deve|era)\b", r"non \1")],
    "ja": [("ました(?=。)", "ませんでした"), ("ます(?=。)", "ません"),
           ("ている(?=。)", "ていない")],
    "nl": [(r"\b(is|zijn|wordt|kan|mag) (?=[a-z]{5})", r"\1 niet ")],
    "pl": [(r"\b(jest|są|był[aoy]?|będzie|może|można|ma)\b", r"nie \1")],
    "pt": [(r"\b(é|são|está|foi|pode|deve|tem)\b", r"não \1")],
    "ru": [(r"\b(был[аои]?|будет|может|должен|могут)\b", r"не \1")],
    "zh": [("(?<![但可于还就总或要])(是|应该|需要|可以)", r"不\1")],
}  # fmt: skip
# Liberties that translators rightly take, and what stands there without them.
_LIBERTIES = [
    (r"\b(?:also|just|really|even|still|already|actually|simply|currently|then|own|very) ", ""),
    (r"^(?:And|But|So|Well|Now|Then|However|In fact|Please),? |\b(?:Mrs?|Ms|Dr)\.? ", ""),
    (r"^(?:The|This|That) [a-z]+(?<!s)(?= (?:is|was|has|will|can|should)\b)", "It"),
    (r"^(?:The|These) [a-z]+s(?= (?:are|were|have|had|will|can)\b)", "They"),
    (r"(?<=[a-z] )(?:the|this) [a-z]+(?=[.,])", "it"),
    (r"(?<=said )that |(?<=think )that |(?<=in )order (?=to)", ""),
]
_BEFORE_SURNAMES = set(
    """President Minister King Queen Professor General Captain Sir Senator Governor Adam Alan Albert
    Alexander Andrew Anna Anne Arthur Barack Ben Bill Bob Brian Carl Charles Chris Daniel David
    Donald Edward Elizabeth Eric Francis Frank Fred George Harry Henry Isaac Jack James Jane Jean
    Jim Joe John Jonathan Joseph Karl Kevin Louis Maria Mark Martin Mary Matthew Michael Mike Nick
    Patrick Paul Peter Philip Richard Robert Roger Sam Samuel Sarah Scott Stephen Steve Thomas Tim
    Tom Tony Vladimir Walter William""".split()  # noqa: SIM905
)
_COMMONEST = 70  # words of a language, which are taken to be grammar
_EDITS = {"demetr": 5, "edited": 2, "free": 0.8, "strings": 2}  # of each text


class Edit(NamedTuple):
    kind: str
    span: Span  # empty for an insertion
    new: str

    def apply(self, text: str) -> str:
        edited = " ".join(f"{text[: self.span[0]]}{self.new}{text[self.span[1] :]}".split())
        edited = re.sub(r" (?=[.,](?: |$))", "", edited) if not self.new else edited
        return edited[:1].upper() + edited[1:] if text[:1].isupper() else edited


class Usage:
    """Which words follow each other in the texts of one language."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.after: dict[str, set[str]] = defaultdict(set)
        self.before: dict[str, set[str]] = defaultdict(set)
        self.counts = Counter[str]()
        for text in texts:
            words = ["", *(text[a:b] for a, b in whole_word_spans(text)), ""]
            self.counts.update(words[2:-1])
            for left, right in itertools.pairwise(words):
                self.after[left].add(right)
                self.before[right].add(left)
        self.grammar = {word.lower() for word, _ in self.counts.most_common(_COMMONEST)}

    def between(self, left: str, right: str) -> list[str]:
        return sorted(self.after[left] & self.before[right])

    def is_name(self, word: str) -> bool:
        return word.istitle() and self.counts[word] > 4 * self.counts[word.lower()]


class Synthesiser:
    def __init__(self, store: VectorStore, families: Sequence[Family], usage: dict[str, Usage]):
        self._store, self._usage, self._random = store, usage, random.Random(0)
        self._families = families
        english = usage["en"]
        self._names = sorted(w for w in english.counts if is_content(w) and english.is_name(w))
        self._links: dict[tuple[str, str], list[tuple[Span, Span]]] = {}
        # language -> English word -> its translations
        self._lexicon: dict[str, dict[str, Counter[str]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        for family in filter(None, (one for f in families for one in (f, f.sibling))):
            for language, text in family.translations.items():
                for span in whole_word_spans(family.english):
                    word = family.english[slice(*span)].lower()
                    is_wanted = word in OPPOSITES or word in MODALS
                    if is_wanted and len(found := self._linked(family.english, text, [span])) == 1:
                        self._lexicon[language][word][text[slice(*found[0])]] += 1

    def examples(self) -> Iterator[Example]:
        for family in self._families:
            self._random.seed(family.english)  # so that a larger run reuses the encoded edits
            yield from self._right(family)
            if family.sibling:
                yield from self._right(family.sibling)
                yield from self._crossed(family, family.sibling, family.kind)
                yield from self._crossed(family.sibling, family, family.kind)
            elif family.translations:
                count = _EDITS.get(family.origin, 1.6)
                yield from self._edited(family, int(count + self._random.random()))
                yield from self._with_liberty(family)
        yield from self._apart(len(self._families) // 4)

    def _right(self, family: Family) -> Iterator[Example]:
        texts = [family.english, *family.translations.values()]
        for one, other in list(itertools.combinations(texts, 2))[: 2 * len(texts) - 3]:
            yield Example(family.origin, one, other, False)

    def _with_liberty(self, family: Family) -> Iterator[Example]:
        """Make the English say less than its translations, in a way that is no error."""
        text = family.english
        edits = [
            Edit("", found.span(), new)
            for pattern, new in _LIBERTIES
            for found in re.finditer(pattern, text)
        ]
        # A first name or a title, before a surname.
        for found in re.finditer(r"\b([A-Z][a-z]+) (?=[A-Z][a-z]+)", text):
            edits += [Edit("", found.span(), "")] * 3 * (found[1] in _BEFORE_SURNAMES)
        for edit in self._one(edits, len(text.split()) > 6):
            for other in family.translations.values():
                yield Example(family.origin, other, edit.apply(text), False)

    def _crossed(self, family: Family, sibling: Family, kind: str | None) -> Iterator[Example]:
        """Pair each translation with the English that differs by a word."""
        ours, theirs = changed_words(family.english, sibling.english)
        for language, text in family.translations.items():
            if not (rival := sibling.translations.get(language)):
                continue
            lost = self._linked(family.english, text, ours)
            gained = self._linked(sibling.english, rival, theirs)
            if kind != "negation":
                # The translators may have rendered both English words alike, or neither.
                alike = any(text[a:b].lower() in rival.lower() for a, b in lost)
                alike |= any(rival[a:b].lower() in text.lower() for a, b in gained)
                if alike or (ours and not lost) or (theirs and not gained):
                    continue
            elif NEGATIONS.isdisjoint(english_words(family.english.lower())):
                lost, theirs = (), theirs or None
            else:
                lost, theirs = lost or None, ()
            yield Example(family.origin, text, sibling.english, True, kind, lost, theirs)

    def _edited(self, family: Family, count: int) -> Iterator[Example]:
        english, translations = family.english, family.translations
        for _ in range(count):
            language = self._random.choice(sorted(translations))
            if self._random.random() < 0.55 or language not in self._usage:
                text, others, edits = english, translations, self._english_edits(english)
            else:
                text, others = translations[language], {"en": english}
                edits = self._foreign_edits(text, language, english)
            for edit in edits:
                found = [
                    example
                    for name, other in others.items()
                    if not (edit.kind == "grammar" and name in TENSELESS)
                    and (example := self._example(family.origin, other, text, edit))
                ]
                if found:
                    yield from found
                    break

    def _example(self, origin: str, other: str, text: str, edit: Edit) -> Example | None:
        edited = edit.apply(text)
        old, new = changed_words(text, edited)
        lost = self._linked(text, other, old)
        if not (old or new) or not edited or (old and not lost and edit.kind != "negation"):
            return None
        if edit.kind == "negation":  # only the side that has the negation is marked for certain
            lost, new = (() if len(edited) > len(text) else lost or None), new
        return Example(origin, other, edited, True, edit.kind, lost, new)

    def _english_edits(self, text: str) -> Iterator[Edit]:
        """Yield an edit of each kind that the text allows, in a random order."""
        choose, words = self._random.choice, whole_word_spans(text)
        usage, spelt = self._usage["en"], [text[a:b] for a, b in words]
        content = [at for at, word in enumerate(spelt) if is_content(word)]
        content = [at for at in content if text[words[at][1] :][:1] not in ("'", "’")]
        names = [at for at in content if usage.is_name(spelt[at]) and not text.istitle()]
        plain = [at for at in content if at not in names]
        changes = MODALS | TENSES
        options = {
            (2.8, "negation"): _english_negations(text),
            (2.6, "opposite"): [
                Edit("opposite", span, _like(word, choose(OPPOSITES[word.lower()])))
                for span, word in zip(words, spelt, strict=True)
                if word.lower() in OPPOSITES and (is_content(word) or self._random.random() < 0.1)
                if word.lower() not in ("to", "for", "on", "and", "with", "from")
            ],
            (1.8, "grammar"): [
                Edit("grammar", found.span(), choose(changes[found[0]]))
                for found in re.finditer(
                    rf"\b(?:{'|'.join(sorted(changes)[::-1])})\b(?!['’]| not)", text
                )
            ],
            (3.5, "name"): [
                Edit("name", words[at], self._other_name(spelt, at)) for at in self._one(names)
            ],
            (1.2, "roles"): [
                Edit("word", (a, d), text[c:d] + text[b:c] + text[a:b])
                for i, j in itertools.combinations(content, 2)
                for (a, b), (c, d) in [(words[i], words[j])]
                if i and j - i > 2 and not re.search(r"\b(and|or)\b|,", text[b:c])
                if spelt[i] != spelt[j] and {spelt[i - 1], spelt[j - 1]} <= {"the", "from", "to"}
            ],
        }
        options |= self._fluent_edits(text, words, plain, usage, is_content, " ")
        return self._in_random_order(options)

    def _foreign_edits(self, text: str, language: str, english: str) -> Iterator[Edit]:
        usage, lexicon, words = (
            self._usage[language],
            self._lexicon[language],
            whole_word_spans(text),
        )
        options: dict[tuple[float, str], list[Edit]] = defaultdict(list)
        negations = sum(word in NEGATIONS for word in english_words(english.lower()))
        patterns = {0: _NEGATABLE, 1: _NEGATED}.get(negations, {}).get(language, [])
        if "?" not in english:
            options[7.0 if negations else 2.2, "negation"] = [
                Edit("negation", found.span(), found.expand(new))
                for pattern, new in patterns
                for found in re.finditer(pattern, text)
            ]
        content = []
        for span in whole_word_spans(english):
            word = english[slice(*span)]
            if not (is_content(word) or word in MODALS):
                continue
            if len(linked := self._linked(english, text, [span])) != 1:
                continue
            old = text[slice(*linked[0])]
            if self._usage["en"].is_name(word) and old == word:
                options[3.5, "name"].append(
                    Edit("name", linked[0], self._random.choice(self._names))
                )
            elif linked[0] in words and word not in MODALS:
                content.append(words.index(linked[0]))
            key = (3.0, "grammar") if word in MODALS else (2.6, "opposite")
            for rival in MODALS.get(word) or OPPOSITES.get(word.lower(), ()):
                # The usual translation that ends like the old word is inflected like it.
                known = [
                    w for w, _ in lexicon[rival].most_common(4) if w not in lexicon[word.lower()]
                ]
                if known:
                    new = max(known, key=lambda one: (one[-1] == old[-1]) + (one[-2:] == old[-2:]))
                    options[key].append(Edit(key[1], linked[0], _like(old, new)))

        def says_something(word: str) -> bool:
            long_enough = len(word) > (1 if language in _UNSPACED | {"ko"} else 3)
            return long_enough and word[0].isalpha() and word.lower() not in usage.grammar

        gap = "" if language in _UNSPACED else " "
        if language != "th":  # whose words are not found
            options |= self._fluent_edits(text, words, content, usage, says_something, gap)
        return self._in_random_order(options)

    def _fluent_edits(self, text, words, content, usage, says_something, gap) -> dict:
        """Replace, remove and add a word. `content` has the places of those that may be touched."""
        padded, draw = ["", *(text[a:b] for a, b in words), ""], self._random

        def fitting(left: str, right: str, old: str = "") -> list[str]:
            found = usage.between(left, right)
            return [
                word
                for word in draw.sample(found, min(len(found), 20))
                if says_something(word) and word[:4].lower() != old[:4].lower()
                if word.istitle() == old.istitle() and word.lower() not in text.lower()
            ][:1]

        removable = [at for at in content if len(words) > 2]
        fluent = [at for at in removable if padded[at + 2] in usage.after[padded[at]]]
        return {
            (2.0, "word"): [
                Edit("word", words[at], new)
                for at in self._one(content, 3)
                for new in fitting(padded[at], padded[at + 2], padded[at + 1])
            ],
            (2.2, "removed"): [
                Edit("unmatched", words[at], "")
                for at in (fluent if draw.random() < 0.6 else removable)
            ],
            (2.4, "added"): [
                Edit("unmatched", (words[at][0],) * 2, new + gap)
                for at in self._one([at for at in content if at], 4)
                for new in fitting(padded[at], padded[at + 1])
            ],
        }

    def _in_random_order(self, options: dict[tuple[float, str], list[Edit]]) -> Iterator[Edit]:
        """Each key starts with the weight of its edits."""
        for key in sorted(options, key=lambda key: self._random.expovariate(key[0])):
            yield from self._one(options[key])

    def _one(self, options: list, count: int = 1) -> list:
        return self._random.sample(options, min(len(options), count))

    def _other_name(self, words: list[str], at: int) -> str:
        """Prefer a name that is used in the same place, which is likely of the same sort."""
        left, right = ["", *words][at], [*words, ""][at + 1]
        fitting = filter(self._usage["en"].is_name, self._usage["en"].between(left, right))
        names = [name for name in fitting if is_content(name) and name[:3] != words[at][:3]]
        return self._random.choice(names or self._names)

    def _apart(self, count: int) -> Iterator[Example]:
        """Make pairs with a sentence more or a clause less, and mismatches on a like topic."""
        groups = defaultdict(list)
        for family in self._families:
            for language, text in family.translations.items():
                if language and not family.sibling:
                    groups[family.origin, language].append((family.english, text))
        rows = [(key, pair) for key, pairs in groups.items() for pair in pairs]
        sentences = [row for row in rows if len(row[1][0].split()) > 4]
        sentences.sort(key=lambda row: zlib.crc32(row[1][1].encode()))
        for key, pair in sentences[:count]:
            self._random.seed(pair[1])
            side = self._random.randrange(2)
            text, other = pair[side], pair[1 - side]
            words = whole_word_spans(text)
            if self._random.random() < 0.5 and len(words) > 7:
                size = round(len(words) * self._random.uniform(0.35, 0.6))
                first = self._random.choice([0, len(words) - size - 1, len(words) - size - 1])
                span = words[first][0], words[first + size - 1][1]
                yield Example(key[0], other, Edit(APART, span, "").apply(text), True, APART, None)
            elif (extra := min(self._one(groups[key], 2), key=lambda one: len(one[0]))) != pair:
                parts = [text, extra[side]][:: self._random.choice((1, -1))]
                start = len(text) + 1 if parts[0] == text else 0
                spans = ((start, start + len(extra[side])),)
                yield Example(key[0], other, " ".join(parts), True, APART, (), spans)
        for (origin, _), pairs in groups.items():
            if len(pairs) > 20:
                vectors = torch.stack([self._store.rows(one)[0, 0] for one, _ in pairs]).float()
                vectors = torch.nn.functional.normalize(vectors)
                cosines = vectors @ vectors.T
                nearest = cosines.masked_fill(cosines > 0.7, -1).argmax(1).tolist()
                for at in self._one(list(range(len(pairs))), len(pairs) // 4):
                    yield Example(
                        origin, pairs[at][0], pairs[nearest[at]][1], True, APART, None, None
                    )

    def _linked(self, text: str, other: str, spans: Sequence[Span]) -> tuple[Span, ...]:
        """Find the words of `other` that are mutually closest with a subword in `spans`."""
        if not spans:
            return ()
        if (text, other) not in self._links:
            ours, theirs = self._store.encode([text, other])
            grid = (ours.tokens[1:4] @ theirs.tokens[1:4].mT).mean(0)
            mutual = (grid == grid.amax(0)) & (grid == grid.amax(1, keepdim=True))
            links = [(ours.spans[i], theirs.spans[j]) for i, j in mutual.nonzero().tolist()]
            self._links[text, other] = links
            self._links[other, text] = [link[::-1] for link in links]
        links = self._links[text, other]
        found = [far for (a, b), far in links if any(a < end and start < b for start, end in spans)]
        words = whole_word_spans(other)
        return marked_spans(words, overlapping(words, found))


def _english_negations(text: str) -> list[Edit]:
    if "?" in text:
        return []
    pattern = rf"\b(?:{'|'.join(_AFFIRMED)})\b|(?<!can)(?<!wo)n['’]t\b| not\b(?! only)|\bno(?= \w)"
    pattern = rf"\b(?:do|does|did)(?: not|n['’]t)\b|{pattern}"
    if found := list(re.finditer(pattern, text, re.IGNORECASE)):
        return [
            Edit("negation", one.span(), _AFFIRMED.get(one[0].lower(), "")) for one in found
        ] * 2
    return [
        Edit("negation", one.span(), "cannot" if one[0] == "can" else f"{one[0]} not")
        for one in re.finditer(rf"(?:{_AUXILIARY})(?!['’])", text)
    ]


def _like(old: str, new: str) -> str:
    """Give a word the case of the one that it replaces."""
    return (new[0].upper() if old[0].isupper() else new[0].lower()) + new[1:]
