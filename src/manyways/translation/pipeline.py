"""The steps that take a batch of texts to their translations.

Each text is parsed and split into sentences. Each sentence is normalised, masked and searched, and
its best candidates are chosen and unmasked. Then the text is put together again.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from manyways.engines.protocol import Candidate, Context, Engine
from manyways.rules.findings import Reason
from manyways.text.languages import Languages
from manyways.text.markup import Escape, Marked, escaper, parse
from manyways.text.typography import has_stray_quote
from manyways.text.words import has_letters
from manyways.translation.candidates import (
    Choice,
    Search,
    Task,
    choose,
    is_copy,
    translates_acronyms,
)
from manyways.translation.glossary import Glossary
from manyways.translation.normalisation import Normaliser, Sentence
from manyways.translation.result import Alternative, Translation
from manyways.translation.segments import SplitLine, fix_spacing, split_line
from manyways.translation.settings import TranslateSettings
from manyways.translation.stand_ins import Masked, maskings, unmask, unmask_rewrite
from manyways.translation.streams import yield_point
from manyways.translation.tags import Alignment, align, counterpart
from manyways.translation.terms import TermPlacer

# A sentence that must be cut is often a list, and in a long list a model loses its place.
_PIECE_TOKENS = 48
_LETTERS_IN_A_TOKEN = 8  # at most, over a sentence
_COPIED = "The text was left as it is; check whether it needs translating."
_MISQUOTED = "Check the quotation marks or brackets, and the words in them."
_UNALIGNED = "Tags were placed by position, since this model aligns no words; check them."


class _Output(NamedTuple):
    """What became of a part of a line."""

    options: list[Candidate]  # the translation, then its alternatives
    warnings: list[str]


class Pipeline:
    def __init__(
        self,
        engine: Engine,
        languages: Languages,
        search: Search,
        settings: TranslateSettings,
        glossary: Glossary | None = None,
    ) -> None:
        self._engine, self._languages = engine, languages
        self._search, self._settings = search, settings
        self._normaliser = Normaliser(engine, languages, settings, glossary)
        # Within one language, whatever the model leaves alone stays as it was written.
        self._rewrites = languages.source == languages.target

    def run(self, batches: Iterable[Sequence[str | tuple[str, Context]]]) -> Iterator[Translation]:
        """Translate each text, which may come with what is known of it."""
        texts_done = sentences_done = 0
        for batch in batches:
            texts = [item if isinstance(item, str) else item[0] for item in batch]
            lines = [(self._split(text), escaper(text, self._settings.markup)) for text in texts]
            sentences: list[Sentence] = []
            tasks: list[Task] = []
            for at, (item, (line, escape)) in enumerate(zip(batch, lines, strict=True)):
                own = [marked for marked, translatable in line.segments if translatable]
                contexts = self._contexts(own, Context() if isinstance(item, str) else item[1])
                for marked, context in zip(own, contexts, strict=True):
                    number = sentences_done + len(tasks)
                    tasks.append(Task(marked.text, number, texts_done + at, context=context))
                    sentences.append(self._normalise(marked, escape))
            outputs = self._unmask(self._translate(sentences, tasks), sentences)
            for text, (line, escape) in zip(texts, lines, strict=True):
                yield self._assemble(text, line, escape, outputs)
            texts_done += len(texts)
            sentences_done += len(sentences)

    def _contexts(self, sentences: Sequence[Marked], known: Context) -> list[Context]:
        """Give each sentence of a text the two beside it, and at the ends the text's neighbours."""
        if not self._engine.capabilities.context:
            return [Context()] * len(sentences)
        texts = [known.before, *(sentence.written(str) for sentence in sentences), known.after]
        neighbours = zip(texts, texts[2:], strict=False)
        return [known._replace(before=before, after=after) for before, after in neighbours]

    def _split(self, text: str) -> SplitLine:
        yield_point()
        if self._rewrites:
            # A word with a rare letter may be a verb that must change, so it is not hidden.
            marked = parse(text, self._settings, lambda _: True)
        else:
            marked = self._normaliser.parse(text)
        yield_point()
        line = split_line(
            marked,
            self._languages.source,
            self._fits,
            self._settings.splitting,
            self._fits_as_piece,
            joins_lines=self._settings.split is None,
            splits_labels=self._normaliser.splits_labels and not self._rewrites,
        )
        return fix_spacing(line, self._languages)

    def _fits_as_piece(self, text: str) -> bool:
        return self._fits(text, min(_PIECE_TOKENS, self._engine.vocabulary.max_tokens))

    def _fits(self, text: str, tokens: int | None = None) -> bool:
        yield_point()
        vocabulary = self._engine.vocabulary
        tokens = tokens or vocabulary.max_tokens
        if vocabulary.count_tokens(text) <= tokens:
            return True
        if self._rewrites or len(text) > _LETTERS_IN_A_TOKEN * tokens:
            return False
        # Capitals take several times the tokens of what the model will see.
        return vocabulary.count_tokens(self._normaliser.truecase(text)) <= tokens

    def _normalise(self, marked: Marked, escape: Escape) -> Sentence:
        yield_point()
        if self._rewrites:
            return Sentence(marked, marked, escape)
        return self._normaliser.normalise(marked, escape)

    def _translate(self, sentences: Sequence[Sentence], tasks: Sequence[Task]) -> list[Choice]:
        forms = {at: self._forms(one.plain, one.escape) for at, one in enumerate(sentences)}
        choices = self._try_forms(forms, tasks)
        if not self._rewrites:
            choices = dict(self._retry_with_copies(choices, sentences, tasks))
        placer = TermPlacer(self._engine, self._languages, self._settings)
        return list(map(placer.place, choices.values()))

    def _forms(self, sentence: Marked, escape: Escape) -> Iterator[Masked]:
        yield_point()
        terms = self._normaliser.find_terms(sentence.text)
        yield from maskings(sentence, terms, self._engine.vocabulary.stand_ins, escape)

    def _try_forms(
        self, forms: dict[int, Iterator[Masked]], tasks: Sequence[Task]
    ) -> dict[int, Choice]:
        """Search each sentence in one form after another, until its placeholders and terms survive.

        The keys are places in `tasks`. A round is one batch, of the sentences that need it.
        """
        choices: dict[int, Choice] = {}
        unforced: dict[int, Choice] = {}
        waiting = {at: next(form) for at, form in forms.items()}
        while waiting:
            asked = {
                at: tasks[at]._replace(text=masked.shown, terms=masked.terms)
                for at, masked in waiting.items()
                if has_letters(masked.blank(masked.text))
            }
            found = dict(zip(asked, self._search.find(list(asked.values())), strict=True))
            for at, masked in waiting.items():
                candidates = found.get(at) or [Candidate(masked.text)]  # stand-ins alone are copied
                choice = choose(candidates, masked, self._languages, self._settings)
                if at not in choices and choice.faults.terms:
                    unforced[at] = choice
                choices[at] = min(choices.get(at, choice), choice, key=lambda one: one.severity)
            unsettled = (at for at in waiting if choices[at].needs_another_form)
            waiting = {at: following for at in unsettled if (following := next(forms[at], None))}
        return {at: choice._replace(unforced=unforced.get(at)) for at, choice in choices.items()}

    def _retry_with_copies(
        self, choices: dict[int, Choice], sentences: Sequence[Sentence], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Choice]]:
        """Search again with stand-ins for what was lost, or in another case. Keep the better."""
        forms: dict[int, Iterator[Masked]] = {}
        for at, (masked, options, faults, *_) in choices.items():
            yield_point()
            sentence, translation = sentences[at], masked.blank(options[0].text)
            has_odd_number = bool(faults.of_rules[Reason.NUMBERS])
            plain = self._normaliser.hide_lost(sentence, translation, has_odd_number)
            plain = self._normaliser.in_sentence_case(plain, translation)
            if plain != sentence.plain:
                forms[at] = (one for one in self._forms(plain, sentence.escape) if not one.guessed)
        retried = self._try_forms(forms, tasks)
        for at, old in choices.items():
            new, (acronyms, names) = retried.get(at), self._lost_words(old)
            if not new or new.faults.placeholders or new.faults.severity > old.faults.severity:
                yield at, old.with_missing(acronyms + names)
            elif translates_acronyms(old, new, len(acronyms)):
                yield at, old
            else:
                acronyms, names = self._lost_words(new)
                yield at, new.with_missing(acronyms + names)

    def _lost_words(self, choice: Choice) -> Iterator[list[str]]:
        """Yield the acronyms that were lost, and then the names."""
        text = choice.masked.blank(choice.masked.text)
        for find in (self._normaliser.lost_acronyms, self._normaliser.lost_names):
            yield [text[start:end] for start, end in find(text, choice.options[0].text)]

    def _unmask(self, choices: list[Choice], sentences: list[Sentence]) -> Iterator[_Output]:
        if self._rewrites:
            for choice, sentence in zip(choices, sentences, strict=True):
                masked, options, *_ = choice
                texts = [unmask_rewrite(one.text, masked, sentence.escape) for one in options]
                yield self._output(choice, texts)
            return
        drafts, pairs = [], []
        for (masked, options, *_), sentence in zip(choices, sentences, strict=True):
            yield_point()
            texts = [self._normaliser.typeset(one.text, sentence, masked.text) for one in options]
            is_aligned = bool(masked.tags or sentence.shouted)
            drafts.append((texts, is_aligned))
            pairs += [masked.words(text) for text in texts if is_aligned]
        alignments, language = align(pairs, self._engine), self._languages.target
        for choice, sentence, (texts, is_aligned) in zip(choices, sentences, drafts, strict=True):
            yield_point()
            aligned = [next(alignments) if is_aligned else None for _ in texts]
            unmasked = [
                unmask(text, choice.masked, alignment, sentence, language)
                for text, alignment in zip(texts, aligned, strict=True)
            ]
            yield self._output(choice, unmasked, self._doubt(choice, sentence, aligned[0]))

    def _doubt(self, choice: Choice, sentence: Sentence, alignment: Alignment | None) -> str:
        """Warn of what is no reason to choose another candidate, which is mostly worse."""
        masked, options, faults, *_ = choice
        if not any(faults.warnings) and is_copy(choice, self._languages):
            return _COPIED
        if not any(sentence.quotes) and has_stray_quote(options[0].text, masked.text):
            return _MISQUOTED
        if alignment and not any(mark.kind in ("open", "close") for mark in sentence.plain.marks):
            # The only tags are brackets and quotation marks, and their words may have been lost.
            edges = [mark.offset for mark in masked.marks if mark.kind in ("open", "close")]
            ends = (len(masked.text[:end].rstrip(".!?")) for end in edges[1::2])
            spans = zip(edges[::2], ends, strict=True)
            return _MISQUOTED * any(counterpart(span, alignment) == (0, 0) for span in spans)
        return ""

    def _output(self, choice: Choice, texts: Sequence[str], doubt: str = "") -> _Output:
        masked, options, faults, *_ = choice
        warnings = [*faults.warnings, options[0].warning, doubt]
        if masked.guessed:
            warnings.append(f"Check the place of {', '.join(masked.guessed)}.")
        elif masked.tags and not (self._rewrites or self._engine.capabilities.alignment):
            warnings.append(_UNALIGNED)
        finished = [one._replace(text=text) for one, text in zip(options, texts, strict=True)]
        return _Output(finished, list(filter(None, warnings)))

    def _assemble(
        self, source: str, line: SplitLine, escape: Escape, outputs: Iterator[_Output]
    ) -> Translation:
        """Take the next of the `outputs` for each sentence of the line, and copy the rest."""
        if not any(part.translatable for part in line.segments):
            return Translation(source, source, 0.0)
        parts = [
            next(outputs) if translatable else _Output([Candidate(marked.written(escape))], [])
            for marked, translatable in line.segments
        ]
        options = [part.options for part in parts]
        whole = _join([choices[0] for choices in options])
        others = vary_one_part(options, self._settings.alternatives)
        warnings = [*line.warnings, *(warning for part in parts for warning in part.warnings)]
        return Translation(
            source,
            whole.text,
            whole.score,
            tuple(Alternative(one.text, one.score) for one in others),
            tuple(dict.fromkeys(warnings)),
        )


def vary_one_part(options: Sequence[Sequence[Candidate]], count: int) -> Iterator[Candidate]:
    """Yield the `count` best lines that leave all parts but one at their first option."""
    firsts = [choices[0] for choices in options]
    whole = _join(firsts)

    def line_score(change: tuple[int, Candidate]) -> float:
        old, new = firsts[change[0]], change[1]
        log_prob = whole.log_prob - old.log_prob + new.log_prob
        return log_prob / max(whole.length - old.length + new.length, 1)

    changes = [(at, other) for at, choices in enumerate(options) for other in choices[1:]]
    for at, other in sorted(changes, key=line_score, reverse=True)[:count]:
        yield _join([*firsts[:at], other, *firsts[at + 1 :]])


def _join(parts: Sequence[Candidate]) -> Candidate:
    texts, log_probs, lengths, *_ = zip(*parts, strict=True)
    return Candidate("".join(texts), sum(log_probs), sum(lengths))
