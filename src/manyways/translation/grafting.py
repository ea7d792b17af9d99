"""The last resort for a glossary term: writing it over the words that the model gave for it."""

from collections.abc import Callable, Iterator, Sequence

from manyways.translation.aligning import Alignment
from manyways.translation.candidates import Candidate
from manyways.translation.faults import Choice, listed, unplaced_warning
from manyways.translation.glossary import Glossary
from manyways.translation.masking import Masked
from manyways.translation.placing import counterpart

Aligner = Callable[[Sequence[tuple[Masked, str]]], Iterator[Alignment]]


def with_terms_grafted(choices: Sequence[Choice], align: Aligner) -> Iterator[Choice]:
    """A model that never learnt to copy fails every form. Alternatives that lack more are lost."""
    lacking = (choice for choice in choices if choice.faults.terms)
    alignments = align([(one.masked, option.text) for one in lacking for option in one.options])
    for choice in choices:
        masked, options, faults = choice
        texts = [_grafted(masked, next(alignments)) for _ in options if faults.terms]
        if not texts or texts[0] == options[0].text:
            yield choice
            continue
        unplaced = masked.missing_terms(texts[0])
        distinct: dict[str, Candidate] = {}
        for text, option in zip(texts, options, strict=True):
            if set(masked.missing_terms(text)) <= set(unplaced):
                distinct.setdefault(text, option._replace(text=text))
        placed = [term for term in masked.missing_terms(options[0].text) if term not in unplaced]
        warning = f"The glossary's {listed(placed)} replaced the model's words; check the grammar."
        warning = f"{warning} {unplaced_warning(unplaced)}".strip()
        yield Choice(masked, list(distinct.values()), faults._replace(terms=warning))


def _grafted(masked: Masked, alignment: Alignment) -> str:
    """Write the terms that have a counterpart, unless that spoils another term or a stand-in."""
    text, missing = alignment.target.text, masked.missing_terms(alignment.target.text)
    # The sentence was shown to the model with each term in one language or the other.
    shown = Glossary({name: term.target for term in missing for name in (term.target, term.source)})
    spans = {counterpart(term.span, alignment): term.target for term in shown.find(masked.text)}
    room = len(text)
    for (start, end), target in sorted(spans.items(), reverse=True):
        if start < end <= room:
            opens = start == 0 and text[0].isupper()
            text = text[:start] + (target[0].upper() + target[1:] if opens else target) + text[end:]
            room = start
    is_better = masked.is_intact(text) and set(masked.missing_terms(text)) < set(missing)
    return text if is_better else alignment.target.text
