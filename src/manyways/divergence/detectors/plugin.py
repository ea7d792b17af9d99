"""A user's function or class as a detector, with its own settings bound and its answers checked."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from manyways.divergence.detectors.protocol import Assessment, Detector, Traits
from manyways.divergence.detectors.state import State
from manyways.divergence.settings import DetectorSettings
from manyways.errors import InputError
from manyways.formats.units import Texts
from manyways.plugins import Plugin
from manyways.text.words import Span, merge_spans

if TYPE_CHECKING:
    from manyways.divergence.detectors.material import Material


def plugin_detector(plugin: Plugin) -> type[Detector]:
    found = plugin.load()
    kind = _check_class(plugin, found) if isinstance(found, type) else _as_class(plugin, found)

    class PluginDetector(kind):  # type: ignore[misc, valid-type]
        # Never cached: its author may change its code from one run to the next.
        traits = replace(getattr(kind, "traits", Traits()), slow=False)

        @staticmethod
        def fit(material: "Material") -> State:
            return _check_state(plugin, kind.fit(material, **plugin.options))

        def __init__(self, state: State, settings: DetectorSettings) -> None:
            with plugin.explaining("cannot be built"):
                super().__init__(state, settings, **plugin.options)

        def assess(self, pairs: Sequence[Texts]) -> list[Assessment]:
            return _check_answers(plugin, super().assess(pairs), pairs, self.traits.calibrated)

    return PluginDetector


def _as_class(plugin: Plugin, function: Callable[..., Any]) -> Any:
    """A function of pairs learns nothing, and so must score from 0 to 1 by itself."""
    plugin.check_call(function, "pairs")

    class FunctionDetector:
        traits = Traits(calibrated=True, knows_corpus_only=False, options=())

        @staticmethod
        def fit(*_: object, **__: object) -> State:
            return {}

        def __init__(self, *_: object, **__: object) -> None:
            pass

        def assess(self, pairs: Sequence[Texts]) -> Any:
            return function(pairs, **plugin.options)

    return FunctionDetector


def _check_class(plugin: Plugin, kind: Any) -> Any:
    if missing := [name for name in ("fit", "assess") if not hasattr(kind, name)]:
        raise InputError(f"Plug-in {plugin} is no detector: it lacks {' and '.join(missing)}.")
    if not isinstance(getattr(kind, "traits", Traits()), Traits):
        raise InputError(f"Plug-in {plugin} has traits that are not a Traits.")
    plugin.check_call(kind.fit, "material")
    plugin.check_call(kind, "state", "settings")
    plugin.check_call(kind.assess, "self", "pairs", with_options=False)
    return kind


def _check_state(plugin: Plugin, state: object) -> State:
    if isinstance(state, dict) and "scale" not in state:
        arrays = {str(name): np.asarray(value, order="C") for name, value in state.items()}
        if all(array.dtype.kind in "biuf" for array in arrays.values()):
            return arrays
    raise InputError(
        f"Plug-in {plugin}: fit must return a dict of numeric arrays, none of them named 'scale'."
    )


def _check_answers(
    plugin: Plugin, answers: object, pairs: Sequence[Texts], calibrated: bool
) -> list[Assessment]:
    listed = list(answers) if isinstance(answers, Iterable) else []
    if len(listed) != len(pairs):
        raise InputError(
            f"Plug-in {plugin} must give one score for each pair, "
            f"and gave {len(listed)} for {len(pairs)}."
        )
    assessed = []
    for answer, pair in zip(listed, pairs, strict=True):
        try:
            assessed.append(_to_assessment(answer, pair, calibrated))
        except (TypeError, ValueError):
            shown = " ".join(repr(answer).split())
            raise InputError(
                f"Plug-in {plugin} gave {shown:.80} for {pair[0][:40]!r}. Give a "
                f"{'number from 0 to 1' if calibrated else 'finite number'}, "
                "or an Assessment whose spans lie inside the texts."
            ) from None
    return assessed


def _to_assessment(answer: Any, pair: Texts, calibrated: bool) -> Assessment:
    given, *sides = answer if isinstance(answer, Assessment) else Assessment(answer)
    score = float(given)
    if not (0 <= score <= 1 if calibrated else math.isfinite(score)):
        raise ValueError(score)
    return Assessment(score, *map(_to_spans, sides, pair))


def _to_spans(given: Any, text: str) -> tuple[Span, ...]:
    spans = [(int(start), int(end)) for start, end in given]
    if not all(0 <= start <= end <= len(text) for start, end in spans):
        raise ValueError(spans)
    return merge_spans(spans)
