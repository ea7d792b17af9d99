"""The way of a batch of texts: parse, split, mask, search, choose, place the tags, assemble."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages
from manyways.translation.aligning import Alignment, align
from manyways.translation.assembly import Outcome, assemble
from manyways.translation.attempts import Method, best_choices
from manyways.translation.engine import Engine
from manyways.translation.faults import Choice
from manyways.translation.finishing import (
    finished,
    needs_alignment,
    with_no_break_spaces,
    with_source_ending,
)
from manyways.translation.glossary import Glossary
from manyways.translation.grafting import with_terms_grafted
from manyways.translation.markup import Escape, Marked, escaper, parse
from manyways.translation.masking import Masked, maskings
from manyways.translation.result import Translation
from manyways.translation.segments import Fits, SplitLine, split_line
from manyways.translation.settings import TranslateSettings

# A sentence that must be cut is often a list, and in a long list a model loses its place.
_PIECE_TOKENS = 48


@dataclass(frozen=True)
class Pipeline:
    engine: Engine
    tokenizer: Tokenizer
    max_source_tokens: int
    languages: Languages
    method: Method
    settings: TranslateSettings
    glossary: Glossary | None = None

    def stream(self, batches: Iterable[list[str]]) -> Iterator[Translation]:
        done = texts_done = 0
        for texts in batches:
            lines = [(self._split(text), escaper(text, self.settings.markup)) for text in texts]
            sentences = [
                (marked, escape)
                for line, escape in lines
                for marked, translatable in line.segments
                if translatable
            ]
            forms = [self._forms(*sentence) for sentence in sentences]
            owners = [
                number
                for number, (line, _) in enumerate(lines, texts_done)
                for segment in line.segments
                if segment.translatable
            ]
            texts_done += len(texts)
            choices = best_choices(forms, done, owners, self.method, self.languages, self.settings)
            choices = list(with_terms_grafted(choices, self._align))
            outcomes = self._outcomes(choices, [escape for _, escape in sentences])
            done += len(sentences)
            for text, (line, escape) in zip(texts, lines, strict=True):
                yield assemble(text, line, escape, outcomes, self.settings.alternatives)

    def _split(self, text: str) -> SplitLine:
        marked = parse(text, self.settings, self.tokenizer.knows)
        limit, splitting = self.max_source_tokens, self.settings.splitting
        fits, piece_fits = self._within(limit), self._within(min(limit, _PIECE_TOKENS))
        return split_line(marked, self.languages.source, fits, splitting, piece_fits)

    def _within(self, tokens: int) -> Fits:
        return lambda text: len(self.tokenizer.encode_source(text)) <= tokens

    def _forms(self, sentence: Marked, escape: Escape) -> Iterator[Masked]:
        terms = self.glossary.find(sentence.text) if self.glossary else []
        return maskings(sentence, terms, self.tokenizer.stand_ins, escape)

    def _align(self, pairs: Sequence[tuple[Masked, str]]) -> Iterator[Alignment]:
        return align(pairs, self.engine, self.tokenizer)

    def _outcomes(self, choices: Sequence[Choice], escapes: Sequence[Escape]) -> Iterator[Outcome]:
        texts = [
            [self._typeset(one.text, masked) for one in options] for masked, options, _ in choices
        ]
        tagged = [
            (choice.masked, text)
            for choice, options in zip(choices, texts, strict=True)
            if needs_alignment(choice.masked)
            for text in options
        ]
        alignments = self._align(tagged)
        for (masked, options, faults), typeset, escape in zip(choices, texts, escapes, strict=True):
            written = (
                finished(
                    text, masked, next(alignments) if needs_alignment(masked) else None, escape
                )
                for text in typeset
            )
            guess = f"Check the place of {', '.join(masked.guessed)}." if masked.guessed else ""
            yield Outcome(
                [one._replace(text=text) for one, text in zip(options, written, strict=True)],
                [warning for warning in (*faults, guess, options[0].warning) if warning],
            )

    def _typeset(self, text: str, masked: Masked) -> str:
        if self.settings.markup == "none":
            return text
        return with_no_break_spaces(with_source_ending(text, masked.text), masked.text)
