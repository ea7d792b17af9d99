"""The steps that take a batch of texts to their translations.

Each text is parsed and split into sentences. Each sentence is normalised, masked and searched, and
its best candidates are chosen and unmasked. Then the text is put together again.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from manyways.engines.protocol import Candidate, Context, Engine
from manyways.text.languages import Languages
from manyways.text.markup import Escape, Marked, escaper, parse
from manyways.text.words import has_letters
from manyways.translation.candidates import (
    Choice,
    Search,
    Task,
    choose,
    translates_acronyms,
)
from manyways.translation.finishing import Finisher, Output, Verifier
from manyways.translation.glossary import Glossary
from manyways.translation.normalisation import Normaliser, Sentence
from manyways.translation.result import Alternative, Translation
from manyways.translation.segments import SplitLine, fix_spacing, split_line
from manyways.translation.settings import TranslateSettings
from manyways.translation.shown_tags import (
    keeps_tags,
    with_tags,
    without_tags,
)
from manyways.translation.stand_ins import Masked, maskings
from manyways.translation.streams import yield_point
from manyways.translation.terms import TermPlacer

# A sentence that must be cut is often a list, and in a long list a model loses its place.
_PIECE_TOKENS = 48
_LETTERS_IN_A_TOKEN = 8  # at most, over a sentence


class Pipeline:
    def __init__(
        self,
        engine: Engine,
        languages: Languages,
        search: Search,
        settings: TranslateSettings,
        glossary: Glossary | None = None,
        verify: Verifier | None = None,
    ) -> None:
        self._engine, self._languages = engine, languages
        self._search, self._settings = search, settings
        self._normaliser = Normaliser(engine, languages, settings, glossary)
        self._finisher = Finisher(engine, languages, settings, self._normaliser, verify)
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
            outputs = self._finisher.finish(self._translate(sentences, tasks), sentences)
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
            found, tagged = self._find(waiting, tasks)
            for at, masked in waiting.items():
                candidates = found.get(at) or [Candidate(masked.text)]  # stand-ins alone are copied
                choice = choose(candidates, masked, self._languages, self._settings)
                choice = choice._replace(tagged=tagged.get(at, ()))
                if at not in choices and choice.faults.terms:
                    unforced[at] = choice
                choices[at] = min(choices.get(at, choice), choice, key=lambda one: one.severity)
            unsettled = (at for at in waiting if choices[at].needs_another_form)
            waiting = {at: following for at in unsettled if (following := next(forms[at], None))}
        return {at: choice._replace(unforced=unforced.get(at)) for at, choice in choices.items()}

    def _find(
        self, forms: dict[int, Masked], tasks: Sequence[Task]
    ) -> tuple[dict[int, list[Candidate]], dict[int, list[str]]]:
        """Return the candidates without tags, and as they came where the engine kept the tags."""

        def search(texts: dict[int, str]) -> dict[int, list[Candidate]]:
            asked = [
                tasks[at]._replace(text=one, terms=forms[at].terms) for at, one in texts.items()
            ]
            return dict(zip(texts, self._search.find(asked), strict=True))

        plain = {at: one.shown for at, one in forms.items() if has_letters(one.blank(one.text))}
        shows_tags = self._engine.capabilities.tags and not self._rewrites
        shown = {at: text for at in plain if shows_tags and (text := with_tags(forms[at]))}
        found, tagged = search(plain | shown), {}
        for at, text in shown.items():
            if kept := [one for one in found[at] if keeps_tags(one.text, text)]:
                tagged[at] = [one.text for one in kept]
                found[at] = [one._replace(text=without_tags(one.text)) for one in kept]
        lost = {at: plain[at] for at in shown if at not in tagged}
        return found | (search(lost) if lost else {}), tagged

    def _retry_with_copies(
        self, choices: dict[int, Choice], sentences: Sequence[Sentence], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Choice]]:
        """Search again with stand-ins for what was lost, or in another case. Keep the better."""
        forms: dict[int, Iterator[Masked]] = {}
        for at, (masked, options, faults, *_) in choices.items():
            yield_point()
            sentence, translation = sentences[at], masked.blank(options[0].text)
            plain = self._normaliser.hide_lost(sentence, translation, faults.of_rules)
            plain = self._normaliser.in_sentence_case(plain, translation)
            if plain != sentence.plain:
                forms[at] = (one for one in self._forms(plain, sentence.escape) if not one.guessed)
        retried = self._try_forms(forms, tasks)
        for at, old in choices.items():
            new, (acronyms, names) = retried.get(at), old.lost_words(self._normaliser)
            if not new or new.faults.placeholders or new.faults.severity > old.faults.severity:
                yield at, old.with_missing(acronyms + names)
            elif translates_acronyms(old, new, len(acronyms)):
                yield at, old
            else:
                acronyms, names = new.lost_words(self._normaliser)
                yield at, new.with_missing(acronyms + names)

    def _assemble(
        self, source: str, line: SplitLine, escape: Escape, outputs: Iterator[Output]
    ) -> Translation:
        """Take the next of the `outputs` for each sentence of the line, and copy the rest."""
        if not any(part.translatable for part in line.segments):
            return Translation(source, source, 0.0)
        parts = [
            next(outputs) if translatable else Output([Candidate(marked.written(escape))], [])
            for marked, translatable in line.segments
        ]
        options = [part.options for part in parts]
        whole = _join([choices[0] for choices in options])
        others = vary_one_part(options, self._settings.alternatives)
        warnings = [*line.warnings, *(warning for part in parts for warning in part.warnings)]
        ends = itertools.accumulate((len(choices[0].text) for choices in options), initial=0)
        spans = zip(itertools.pairwise(ends), parts, strict=True)
        return Translation(
            source,
            whole.text,
            whole.score,
            tuple(Alternative(one.text, one.score) for one in others),
            tuple(dict.fromkeys(warnings)),
            doubtful=tuple(span for span, part in spans if part.warnings),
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
