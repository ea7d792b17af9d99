"""Getting a glossary's terms into a translation that lacks them, in the forms that it needs.

There are two drafts: what the model made of the sentence with the terms put into it, and its own
translation with the terms written over its words. The model scores the forms of each term, with
those of its article and adjective, and then chooses between the drafts.
"""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from manyways.engines.protocol import Candidate, Engine, SourceSegment
from manyways.text.agreement import adjective_before, determiner_before, plural_of
from manyways.text.languages import Languages
from manyways.text.markup import Marked
from manyways.text.terms import VisibleWords, dictionary_of
from manyways.text.words import Span, frequency, overlapping
from manyways.translation.candidates import Choice, choose, list_terms
from manyways.translation.glossary import Term
from manyways.translation.settings import TranslateSettings
from manyways.translation.stand_ins import Masked
from manyways.translation.streams import yield_point
from manyways.translation.tags import Alignment, align, counterpart

_FORMS = 6  # of a word that are tried, beside the one that it has
_MOST_TERMS = 8  # that are inflected in one sentence
_HIDDEN = "{0}"
_LEAD = 0.5  # nats by which a form must beat the one that is there

Slot = tuple[Span, list[str]]  # a stretch of a text, and what else might stand there


@dataclass(frozen=True)
class TermPlacer:
    engine: Engine
    languages: Languages
    settings: TranslateSettings

    def place(self, choice: Choice) -> Choice:
        """Improve on a choice whose terms were forced on the model, or are still missing."""
        capabilities, free = self.engine.capabilities, choice.unforced or choice
        # Writing over the words at a guessed place would do more harm than a missing term.
        if not (capabilities.alignment and (choice.faults.terms or choice.unforced)):
            return choice
        if not capabilities.scoring or free.faults.placeholders:
            return self._as_last_resort(choice) if choice.faults.terms else choice
        masked = free.masked
        drafts = [
            one._replace(text=choice.masked.renamed(one.text, masked)) for one in choice.options
        ]
        drafts = [
            one
            for one in (
                *drafts,
                *self._overwritten(free, splits_compounds=bool(choice.faults.terms)),
            )
            if masked.is_intact(one.text) and not masked.missing_terms(one.text)
        ]
        if not drafts:
            return self._as_last_resort(choice) if choice.faults.terms else choice
        # The model doubts a word that is not its own, so each draft keeps the score that it had.
        distinct = {one.text: one for one in reversed(drafts)}
        scored = [(*self._inflect(text, free), one) for text, one in distinct.items()][::-1]
        scored.sort(key=lambda row: -row[1])
        ranked = [one._replace(text=text) for text, _, one in scored]
        if not choice.faults.terms and ranked[0].text == choice.masked.renamed(
            choice.options[0].text, masked
        ):
            return choice
        placed = choose(ranked, masked, self.languages, self.settings)
        acronyms = choice.faults.acronyms
        placed = placed._replace(faults=placed.faults._replace(acronyms=acronyms))
        if not choice.faults.terms:
            return placed
        warning = _replaced_warning(masked.missing_terms(free.options[0].text))
        return placed._replace(faults=placed.faults._replace(terms=warning), found=())

    def _as_last_resort(self, choice: Choice) -> Choice:
        """Write over what can be found, for a model that never learnt to copy."""
        masked, options = choice.masked, self._overwritten(choice, splits_compounds=True)
        missing, unplaced = (masked.missing_terms(one[0].text) for one in (choice.options, options))
        if missing == unplaced:
            return choice
        distinct: dict[str, Candidate] = {}
        for option in options:
            if set(masked.missing_terms(option.text)) <= set(unplaced):
                distinct.setdefault(option.text, option)
        warning = _replaced_warning([term for term in missing if term not in unplaced])
        if unplaced:
            warning += f" The glossary's {list_terms(unplaced)} could not be placed."
        return Choice(masked, list(distinct.values()), choice.faults._replace(terms=warning))

    def _overwritten(self, choice: Choice, splits_compounds: bool) -> list[Candidate]:
        pairs = [choice.masked.words(option.text) for option in choice.options]
        return [
            option._replace(text=_overwrite(choice.masked, alignment, splits_compounds))
            for option, alignment in zip(choice.options, align(pairs, self.engine), strict=True)
        ]

    def _inflect(self, text: str, free: Choice) -> tuple[str, float]:
        """Take the likeliest forms for one term after another. Return the log-probability too."""
        masked, own = free.masked, free.options[0].text
        seen: Counter[str] = Counter()
        for term in masked.terms[:_MOST_TERMS]:
            occurrence = seen[term.target]
            seen[term.target] += 1
            spans = term.spans_in(text, occurrence + 1)[occurrence:]
            if not spans or text[slice(*spans[0])] in own:
                continue
            # The words go from last to first, so that a change moves none that is still to come.
            for slot in reversed(self._word_slots(text, spans[0], term, own)):
                variants = [one for one in _variants(text, [slot]) if not masked.missing_terms(one)]
                text = self._likeliest(masked.shown, variants or [text])
            # A model that sees the source's word expects its own, and so the gender of that.
            hidden = Marked(masked.text).replaced([(term.span, _HIDDEN)]).text
            variants = _variants(text, self._slots_before(text, spans[0][0]))
            text = self._likeliest(masked.shown if term.is_plural else hidden, variants)
        return text, self.engine.score([(SourceSegment(masked.shown), text)])[0]

    def _likeliest(self, source: str, texts: Sequence[str]) -> str:
        yield_point()
        if len(texts) == 1:
            return texts[0]
        scores = np.array(self.engine.score([(SourceSegment(source), text) for text in texts]))
        scores[0] += _LEAD
        return texts[int(scores.argmax())]

    def _slots_before(self, text: str, at: int) -> list[Slot]:
        language = self.languages.target
        if determiner := determiner_before(text, at, language):
            return [determiner]
        adjective = adjective_before(text, at, language)
        determiner = adjective and determiner_before(text, adjective[0][0], language)
        return [determiner, adjective] if determiner and adjective else []

    def _word_slots(self, text: str, span: Span, term: Term, own: str) -> list[Slot]:
        """List the forms of a term's words, first those that end as the model's `own` word did."""
        language, (start, end) = self.languages.target, span
        replaced = set(VisibleWords.of_plain(own).words) - set(VisibleWords.of_plain(text).words)

        def rank(form: str) -> tuple[int, float, int]:
            shared = (
                size for size in (1, 2, 3) for word in replaced if word.endswith(form[-size:])
            )
            return -max(shared, default=0), -frequency(form, language), len(form)

        slots = []
        for word, (first, last) in zip(*VisibleWords.of_plain(text[start:end]), strict=True):
            forms = (
                [] if term.is_kept or len(word) < 3 else dictionary_of(language).inflections(word)
            )
            # A noun has its number from the source. `Kunde` becomes `Kunden` for its case too.
            singular = term.target.casefold()
            plural = plural_of(term.target, language).casefold()
            if plural != singular and len(forms) <= _FORMS:
                other = singular if term.is_plural else plural
                if term.is_plural or plural not in (f"{singular}n", f"{singular}en"):
                    unwanted = {one + ending for one in other.split() for ending in ("", "n")}
                    forms = [one for one in forms if one.casefold() not in unwanted]
            slots.append(((start + first, start + last), sorted(forms, key=rank)))
        return slots


def _variants(text: str, slots: Sequence[Slot]) -> list[str]:
    choices = [
        [(span, form) for form in (text[slice(*span)], *forms[:_FORMS])] for span, forms in slots
    ]
    return [Marked(text).replaced(changes).text for changes in itertools.product(*choices)]


def _overwrite(masked: Masked, alignment: Alignment, splits_compounds: bool) -> str:
    """Write the terms that have a counterpart, unless that spoils another term or a stand-in."""
    text, missing = alignment.target.text, masked.missing_terms(alignment.target.text)
    spans = {
        span: term.spelling(masked.text)
        for term in missing
        for span in [counterpart(term.span, alignment)]
        if splits_compounds or not _is_compound(span, term, alignment)
    }
    room = len(text)
    for (start, end), target in sorted(spans.items(), reverse=True):
        if start < end <= room:
            opens = start == 0 and text[0].isupper()
            text = text[:start] + (target[0].upper() + target[1:] if opens else target) + text[end:]
            room = start
    is_better = masked.is_intact(text) and set(masked.missing_terms(text)) < set(missing)
    return text if is_better else alignment.target.text


def _is_compound(span: Span, term: Term, alignment: Alignment) -> bool:
    """Tell whether these words of the translation also stand for a word beside the term."""
    source, target, weights = alignment
    (inside,) = overlapping(source.spans, [term.span]).nonzero()
    beside = itertools.compress((inside[0] - 1, inside[-1] + 1), term.joins)
    covered = overlapping(target.spans, [span])
    return span[0] < span[1] and any(covered[weights[:, at].argmax()] for at in beside)


def _replaced_warning(terms: Sequence[Term]) -> str:
    return f"The glossary's {list_terms(terms)} replaced the model's words; check the grammar."
