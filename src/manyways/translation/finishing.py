"""From the chosen candidates to finished sentences: unmasked, verified, and with their warnings."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from manyways.engines.protocol import Candidate, Engine
from manyways.text.languages import Languages
from manyways.translation.alternatives import is_garbled
from manyways.translation.candidates import Choice, choose
from manyways.translation.doubts import find_doubt, find_slip
from manyways.translation.normalisation import Normaliser, Sentence
from manyways.translation.settings import TranslateSettings
from manyways.translation.shown_tags import (
    align_by_tags,
    are_all_shown,
)
from manyways.translation.stand_ins import unmask, unmask_rewrite
from manyways.translation.streams import yield_point
from manyways.translation.tags import Alignment, align

# For each (source, translation), what is wrong with it, or else an empty text.
Verifier = Callable[[Sequence[tuple[str, str]]], Sequence[str]]

_SPARES = 4  # other candidates that are verified when the first fails
_UNALIGNED = "Tags were placed by position, since this model aligns no words; check them."


class Output(NamedTuple):
    """What became of a part of a line."""

    options: list[Candidate]  # the translation, then its alternatives
    warnings: list[str]


@dataclass(frozen=True)
class Finisher:
    engine: Engine
    languages: Languages
    settings: TranslateSettings
    normaliser: Normaliser
    verify: Verifier | None

    def finish(self, choices: Sequence[Choice], sentences: Sequence[Sentence]) -> Iterator[Output]:
        if self.verify:
            return self._verified(self.verify, choices, sentences)
        return self._unmask(choices, sentences)

    @property
    def _rewrites(self) -> bool:
        return self.languages.source == self.languages.target

    def _unmask(self, choices: Sequence[Choice], sentences: Sequence[Sentence]) -> Iterator[Output]:
        if self._rewrites:
            for choice, sentence in zip(choices, sentences, strict=True):
                masked, options, *_ = choice
                texts = [unmask_rewrite(one.text, masked, sentence.escape) for one in options]
                yield self._output(choice, texts)
            return
        drafts, pairs = [], []
        for choice, sentence in zip(choices, sentences, strict=True):
            yield_point()
            masked, options, *_ = choice
            texts = [self.normaliser.typeset(one.text, sentence, masked.text) for one in options]
            is_aligned = bool(masked.tags or sentence.shouted) and not choice.tagged
            drafts.append((texts, is_aligned))
            pairs += [masked.words(text) for text in texts if is_aligned]
        alignments, language = align(pairs, self.engine), self.languages.target
        for choice, sentence, (texts, is_aligned) in zip(choices, sentences, drafts, strict=True):
            yield_point()
            aligned: list[Alignment | None] = [
                next(alignments) if is_aligned else None for _ in texts
            ]
            if choice.tagged:
                aligned = [align_by_tags(choice.masked, text, choice.tagged) for text in texts]
            unmasked = [
                unmask(text, choice.masked, alignment, sentence, language)
                for text, alignment in zip(texts, aligned, strict=True)
            ]
            doubt = find_slip(choice, sentence, aligned[0], self.languages)
            if self.settings.warn_unsure and not (
                doubt or self.settings.sample or any(choice.faults.warnings)
            ):
                doubt = find_doubt(choice, self.engine, self.languages)
            yield self._output(choice, unmasked, doubt)

    def _output(self, choice: Choice, texts: Sequence[str], doubt: str = "") -> Output:
        masked, options, faults, *_ = choice
        warnings = [*faults.warnings, options[0].warning, doubt]
        is_placed = self.engine.capabilities.alignment or (choice.tagged and are_all_shown(masked))
        if masked.guessed:
            warnings.append(f"Check the place of {', '.join(masked.guessed)}.")
        elif masked.tags and not (self._rewrites or is_placed):
            warnings.append(_UNALIGNED)
        finished = [one._replace(text=text) for one, text in zip(options, texts, strict=True)]
        return Output(finished, list(filter(None, warnings)))

    def _verified(
        self, verify: Verifier, choices: Sequence[Choice], sentences: Sequence[Sentence]
    ) -> Iterator[Output]:
        """Keep the options that pass. If the first fails, take a spare that passes, or warn."""

        def errors(outputs: Sequence[Output], own: Sequence[Sentence]) -> list[list[str]]:
            sources = (sentence.written.written(sentence.escape) for sentence in own)
            pairs = [
                (source, option.text)
                for source, output in zip(sources, outputs, strict=True)
                for option in output.options
            ]
            found = iter(verify(pairs) if pairs else ())
            return [[next(found) for _ in output.options] for output in outputs]

        outputs = list(self._unmask(choices, sentences))
        verdicts = errors(outputs, sentences)
        spares = [
            (at, spare)
            for at, choice in enumerate(choices)
            if verdicts[at][0]
            for spare in itertools.islice(self._spares(choice), _SPARES)
        ]
        own = [sentences[at] for at, _ in spares]
        others = list(self._unmask([spare for _, spare in spares], own))
        replacements: dict[int, Output] = {}
        for (at, _), other, (error,) in zip(spares, others, errors(others, own), strict=True):
            if not error:
                replacements.setdefault(at, other)
        for at, (output, verdict) in enumerate(zip(outputs, verdicts, strict=True)):
            (best, *_), warnings = replacements.get(at, output)
            passed = (one for one, error in zip(output.options, verdict, strict=True) if not error)
            error = "" if at in replacements else verdict[0]
            alternatives = [one for one in passed if one.text != best.text]
            yield Output([best, *alternatives], [*warnings, error] if error else warnings)

    def _spares(self, choice: Choice) -> Iterator[Choice]:
        """Yield a choice of each other candidate that has no fault which the first one lacks."""
        settings = self.settings.model_copy(update={"alternatives": 0})
        seen, blank = {choice.options[0].text}, choice.masked.blank
        best, source = blank(choice.options[0].text), blank(choice.masked.text)
        for candidate in choice.found:
            spare = choose([candidate], choice.masked, self.languages, settings)
            acronyms, names = spare.lost_words(self.normaliser)
            spare = spare.with_missing(acronyms + names)._replace(tagged=choice.tagged)
            faults = zip(spare.faults.severity, choice.faults.severity, strict=True)
            text = spare.options[0].text
            if text not in seen and all(its <= ours for its, ours in faults):
                seen.add(text)
                # The verifier looks for each word's counterpart, and so passes a stutter.
                if not is_garbled(blank(text), best, source, self.languages):
                    yield spare
