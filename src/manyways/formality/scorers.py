"""Choosing what tells formal text from informal, by the settings and the language."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from manyways.errors import InputError
from manyways.files import describe, read_lines
from manyways.formality.lexical.seeds import Samples, own_seeds
from manyways.formality.lexical.settings import SUGGESTED_ENCODER, LexicalSettings
from manyways.formality.markers import marked_languages, markers_for
from manyways.formality.protocol import Scorer
from manyways.text.languages import Languages, language_name


class LabellerSettings(LexicalSettings):
    labeller: Literal["auto", "markers", "cross-entropy", "lexical"] = "auto"
    formal_text: Path | None = None
    informal_text: Path | None = None


def choose_scorer(
    settings: LabellerSettings,
    languages: Languages,
    *,
    samples: Samples | None = None,
    corpus: Sequence[str] = (),
    prefix: str = "",
) -> Scorer:
    """Build the scorer for target-language text that `settings` name or imply.

    `samples` stand in for the sample files, and `corpus` for a text to learn word vectors from.
    Messages put `prefix`, such as `formality.`, before the name of each setting.
    """
    labeller = settings.labeller if settings.labeller != "auto" else _implied(settings)
    if labeller in (None, "markers"):
        if (markers := markers_for(languages.target, languages.source)) is not None:
            return markers
        if labeller == "markers" or not (samples and all(samples)):
            raise _no_markers(languages.target, prefix)
    samples = _read_samples(settings, prefix) or samples
    if labeller == "lexical":
        from manyways.formality.lexical.building import build_scorer

        return build_scorer(settings, languages.target, samples, corpus, prefix)
    if not (samples and all(samples)):
        raise InputError(
            f"The cross-entropy labeller needs text in each register. Give {_sample_flags(prefix)}."
        )
    from manyways.formality.cross_entropy import CrossEntropyScorer

    return CrossEntropyScorer(*samples)


def _implied(settings: LabellerSettings) -> str | None:
    # Lexical settings come first, because that labeller can use the sample files too.
    if settings.model_dump(include=set(LexicalSettings.model_fields), exclude_defaults=True):
        return "lexical"
    return "cross-entropy" if settings.formal_text or settings.informal_text else None


def _read_samples(settings: LabellerSettings, prefix: str) -> Samples | None:
    if settings.formal_text and settings.informal_text:
        return _read_sample(settings.formal_text), _read_sample(settings.informal_text)
    if settings.formal_text or settings.informal_text:
        raise InputError(f"Only one register has a sample text. Give {_sample_flags(prefix)}.")
    return None


def _read_sample(path: Path) -> list[str]:
    if not (lines := [line for line in read_lines(path) if line.strip()]):
        raise InputError(f"{describe(path)} has no text. Give one sample sentence on each line.")
    return lines


def _sample_flags(prefix: str) -> str:
    return f"--set {prefix}formal_text=FILE --set {prefix}informal_text=FILE"


def _no_markers(language: str, prefix: str) -> InputError:
    # The samples can give the lexical labeller both its seeds and its vectors.
    needs, flags = "the same", _sample_flags(prefix)
    if own_seeds(language):
        needs, flags = "word vectors", f"--set {prefix}encoder={SUGGESTED_ENCODER}"
    return InputError(
        f"{language_name(language)} has no markers of address here; these languages do: "
        f"{', '.join(sorted(marked_languages()))}. Two labellers work for it. For cross-entropy, "
        f"give sample sentences: --set {prefix}labeller=cross-entropy {_sample_flags(prefix)}. "
        f"For lexical, give {needs}: --set {prefix}labeller=lexical {flags}."
    )
