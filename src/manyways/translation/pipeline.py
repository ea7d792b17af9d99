"""The way of a batch of texts: parse, split, normalise, mask, search, choose, finish, assemble."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from manyways.engines.torch import Engine
from manyways.models.tokenizer import Tokenizer
from manyways.text.languages import Languages
from manyways.text.markup import Escape, Marked, escaper, parse
from manyways.translation.aligning import Alignment, align
from manyways.translation.assembly import SentenceResult, assemble
from manyways.translation.attempts import Method, best_choices
from manyways.translation.faults import Choice
from manyways.translation.finishing import finished, needs_alignment, rewritten
from manyways.translation.gathering import Task
from manyways.translation.glossary import Glossary
from manyways.translation.grafting import with_terms_grafted
from manyways.translation.masking import Masked, maskings
from manyways.translation.normalisation import Normaliser, Sentence
from manyways.translation.result import Translation
from manyways.translation.segments import Fits, SplitLine, respaced, split_line
from manyways.translation.settings import TranslateSettings

# A sentence that must be cut is often a list, and in a long list a model loses its place.
_PIECE_TOKENS = 48
_LETTERS_IN_A_TOKEN = 8  # at most, over a sentence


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
        texts_done = sentences_done = 0
        for texts in batches:
            lines = [(self._split(text), escaper(text, self.settings.markup)) for text in texts]
            sentences: list[Sentence] = []
            tasks = []
            for text_number, (line, escape) in enumerate(lines, texts_done):
                for marked in (marked for marked, translatable in line.segments if translatable):
                    number = sentences_done + len(sentences)
                    tasks.append(Task(marked.text, number, text_number=text_number))
                    sentences.append(self._sentence(marked, escape))
            choices = list(with_terms_grafted(self._choices(sentences, tasks), self._align))
            finish = self._rewritten if self._rewrites else self._translated
            outcomes = map(self._outcome, choices, finish(choices, sentences))
            texts_done += len(texts)
            sentences_done += len(sentences)
            for text, (line, escape) in zip(texts, lines, strict=True):
                yield assemble(text, line, escape, outcomes, self.settings.alternatives)

    @property
    def _rewrites(self) -> bool:
        """Within one language, whatever the model leaves alone stays as it was written."""
        return self.languages.source == self.languages.target

    @functools.cached_property
    def _normaliser(self) -> Normaliser:
        return Normaliser(self.tokenizer, self.languages, self.settings, self.glossary)

    def _split(self, text: str) -> SplitLine:
        settings = self.settings
        if self._rewrites:
            # A word with a rare letter may be a verb that must change, so it is not hidden.
            marked = parse(text, settings, lambda _: True)
        else:
            marked = self._normaliser.parse(text)
        limit = self.max_source_tokens
        fits, piece_fits = self._within(limit), self._within(min(limit, _PIECE_TOKENS))
        line = split_line(
            marked,
            self.languages.source,
            fits,
            settings.splitting,
            piece_fits,
            joins_lines=settings.split is None,
        )
        return respaced(line, self.languages)

    def _within(self, tokens: int) -> Fits:
        def fits(text: str) -> bool:
            if len(self.tokenizer.encode_source(text)) <= tokens:
                return True
            if self._rewrites or len(text) > _LETTERS_IN_A_TOKEN * tokens:
                return False
            # Capitals take several times the tokens of what the model will see.
            return len(self.tokenizer.encode_source(self._normaliser.recased(text))) <= tokens

        return fits

    def _sentence(self, marked: Marked, escape: Escape) -> Sentence:
        if self._rewrites:
            return Sentence(marked, marked, escape)
        return self._normaliser.sentence(marked, escape)

    def _choices(self, sentences: Sequence[Sentence], tasks: Sequence[Task]) -> list[Choice]:
        """A sentence that lost what must be copied is tried again, with marks in its place."""
        forms = [self._forms(sentence.plain, sentence.escape) for sentence in sentences]
        choices = best_choices(forms, tasks, self.method, self.languages, self.settings)
        if self._rewrites:
            return choices
        again = {}
        for at, (sentence, choice) in enumerate(zip(sentences, choices, strict=True)):
            translation = choice.masked.blanked(choice.options[0].text)
            plain = self._normaliser.with_copies(sentence, translation, bool(choice.faults.numbers))
            if plain != sentence.plain:
                again[at] = (one for one in self._forms(plain, sentence.escape) if not one.guessed)
        forms, tasks = list(again.values()), [tasks[at] for at in again]
        retried = best_choices(forms, tasks, self.method, self.languages, self.settings)
        for at, choice in zip(again, retried, strict=True):
            if (
                not choice.faults.placeholders
                and choice.faults.gravity <= choices[at].faults.gravity
            ):
                choices[at] = choice
        return choices

    def _forms(self, sentence: Marked, escape: Escape) -> Iterator[Masked]:
        terms = self.glossary.find(sentence.text) if self.glossary else []
        return maskings(sentence, terms, self.tokenizer.stand_ins, escape)

    def _align(self, pairs: Sequence[tuple[Masked, str]]) -> Iterator[Alignment]:
        return align(pairs, self.engine, self.tokenizer)

    def _rewritten(
        self, choices: Sequence[Choice], sentences: Sequence[Sentence]
    ) -> Iterator[list[str]]:
        for (masked, options, _), sentence in zip(choices, sentences, strict=True):
            yield [rewritten(option.text, masked, sentence.escape) for option in options]

    def _translated(
        self, choices: Sequence[Choice], sentences: Sequence[Sentence]
    ) -> Iterator[list[str]]:
        """Yield the finished text of each sentence's options."""
        drafts = [
            (
                masked,
                sentence,
                [self._normaliser.typeset(one.text, sentence, masked.text) for one in options],
                needs_alignment(masked) or bool(sentence.shouted),
            )
            for (masked, options, _), sentence in zip(choices, sentences, strict=True)
        ]
        alignments = self._align(
            [(masked, text) for masked, _, texts, aligned in drafts if aligned for text in texts]
        )
        for masked, sentence, texts, aligned in drafts:
            language = self.languages.target
            yield [
                finished(text, masked, next(alignments) if aligned else None, sentence, language)
                for text in texts
            ]

    def _outcome(self, choice: Choice, texts: Sequence[str]) -> SentenceResult:
        masked, options, faults = choice
        warnings = [*faults, options[0].warning]
        if masked.guessed:
            warnings.append(f"Check the place of {', '.join(masked.guessed)}.")
        if not self._rewrites:
            lost = self._normaliser.lost_acronyms(masked.blanked(masked.text), options[0].text)
            warnings += [f"{masked.text[start:end]} is missing." for start, end in lost]
        return SentenceResult(
            [one._replace(text=text) for one, text in zip(options, texts, strict=True)],
            list(filter(None, warnings)),
        )
