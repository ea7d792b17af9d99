"""What `manyways models` prints: the catalogue, and what of it is on this machine."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict

from manyways.errors import InputError
from manyways.models.catalogue import (
    MAX_MEGABYTES,
    MODEL_VARIABLE,
    PIVOT,
    PublishedModel,
    candidates,
    legs_of,
    no_model_message,
    published_models,
)
from manyways.models.hub import readable_size
from manyways.text.languages import Languages


def as_text(languages: Languages | None) -> str:
    """List one pair's candidates, or the default of every pair."""
    if languages is None:
        defaults = ((pair, _default(pair)) for pair in _pairs_with_english())
        rows = [(str(pair), *_cells(model)) for pair, model in defaults if model]
        parts = [
            _table([("Pair", "Default model", "Size", "Licence", "On disk"), *rows]),
            "Other pairs go through English. --langs en-pt lists all of a pair's models.",
        ]
    else:
        parts = [_section(pair, languages) for pair in _shown_pairs(languages)]
        parts.append("Without --model, the first that is on disk or a small download is used.")
    if os.environ.get(MODEL_VARIABLE):
        parts.append(f"But {MODEL_VARIABLE} is set, and names the model instead.")
    return "\n\n".join(parts)


def as_json(languages: Languages | None) -> str:
    pairs = _shown_pairs(languages) if languages else _pairs_with_english()
    listed = {
        str(pair): [
            {name: one for name, one in asdict(model).items() if not isinstance(one, tuple)}
            | {"on_disk": model.is_on_disk, "default": model is default}
            for default in [_default(pair, languages)]
            for model in candidates(pair)
        ]
        for pair in pairs
    }
    return json.dumps(listed, indent=2)


def _pairs_with_english() -> list[Languages]:
    codes = sorted({code for model in published_models() for code in model.targets} - {PIVOT})
    return [pair for code in codes for pair in (Languages(PIVOT, code), Languages(code, PIVOT))]


def _shown_pairs(languages: Languages) -> list[Languages]:
    """The two legs through English, if those are the default, and then the pair itself."""
    legs = legs_of(languages)
    pairs = legs if all(map(candidates, legs)) else []
    pairs += [languages] if candidates(languages) and languages not in pairs else []
    if not pairs:
        missing = next(leg for leg in legs if not candidates(leg))
        raise InputError(no_model_message(languages, missing))
    return pairs


def _default(pair: Languages, asked: Languages | None = None) -> PublishedModel | None:
    if asked and pair not in legs_of(asked):
        return None
    return next((model for model in candidates(pair) if model.is_eligible), None)


def _section(pair: Languages, asked: Languages) -> str:
    default = _default(pair, asked)
    rows: list[tuple[str, ...]] = [("Model", "Size", "Licence", "On disk", "Prompt", "Use")]
    for model in candidates(pair):
        use = "default" if model is default else "fall-back" if default else "by name"
        if not model.is_eligible:
            use = (
                "by name" if model.only_by_name else f"by name: over {readable_size(MAX_MEGABYTES)}"
            )
        rows.append((*_cells(model), model.prompt, "; ".join(filter(None, [use, model.caveat]))))
    title = str(pair) if pair == asked else f"{pair}, for {asked} through English"
    return f"{title}, the best first:\n{_table(rows)}"


def _cells(model: PublishedModel) -> tuple[str, ...]:
    size = readable_size(model.megabytes) if model.megabytes else "built in"
    return model.name, size, model.licence, "yes" if model.is_on_disk else "no"


def _table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
