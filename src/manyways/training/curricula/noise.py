"""The noise score of Wang, Caswell and Chelba (2019).

    clean(x, y) = [log p(y | x; tuned) - log p(y | x; noisy)] / |y|

The noisy model learnt the whole corpus, and the tuned one is its copy after a little trusted data.

Each model and score file that is trained here is named by a digest of all that it was made from.
So a repeated job goes on where it stopped, and a changed one redoes only the steps that changed.
"""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from manyways.batches import batches, group_by_length
from manyways.corpus.scores import read_score_columns, write_scores
from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.registry import read_pairs
from manyways.formats.table import Columns
from manyways.formats.units import Pair, Texts
from manyways.models.folder import is_pretrained
from manyways.networks.base import padded_batch, sentence_log_probs
from manyways.networks.folder import TranslationModel, load_model
from manyways.networks.hardware import Hardware
from manyways.progress import tracked
from manyways.settings import Values
from manyways.text.languages import Languages
from manyways.training.checkpoints import RunFolder
from manyways.training.curricula.plan import check_curriculum
from manyways.training.objectives.registry import check_objective
from manyways.training.run import run_training
from manyways.training.settings import TrainRequest, TrainSettings, expand_preset

log = logging.getLogger(__name__)

WORST = -100.0  # nats a token
_MAX_RATIO = 9  # of the lengths of a translation's two sides
_CHUNK_PAIRS, _CHUNK_CHARACTERS = 10_000, 5_000_000  # sorted by length together
_BATCH_TOKENS = {"cpu": 2048, "cuda": 8192}

_TUNING = "tuning."
_SHARED_WITH_TUNING = ("run.seed", "run.precision", "data.max_length", "data.batch_tokens")
_TUNING_PASSES = 3
_MIN_TUNING, _MAX_TUNING = 30, 2000  # updates
_TUNING_VALIDATIONS = 5

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class NoiseScorer:
    """A corpus that can be read many times, and what scoring it needs."""

    corpus: Path
    languages: Languages
    columns: Columns | None
    hardware: Hardware
    max_length: int

    def read(self, path: Path | None = None) -> Iterator[Pair]:
        return read_pairs(path or self.corpus, self.languages, self.columns)

    def write(self, tuned: str, noisy: str, out: Path) -> int:
        """Score the corpus by the two models named, and return the number of pairs."""
        models = load_model(tuned, self.languages), load_model(noisy, self.languages)
        total = sum(1 for _ in self.read())  # also finds a bad line before the slow part
        pairs = tracked(self.read(), total, "Scoring")
        scored = noise_scores(pairs, *models, self.hardware, self.max_length)
        write_scores(out, scored, describe(self.corpus))
        return total


def noise_scores(
    pairs: Iterable[Pair],
    tuned: TranslationModel,
    noisy: TranslationModel,
    hardware: Hardware,
    max_length: int,
) -> Iterator[tuple[Pair, float]]:
    """Yield each pair, in order, with its score. Higher is cleaner."""
    for model in (tuned, noisy):
        model.network.to(hardware.device)
        max_length = min(max_length, model.network.max_tokens)
    unscored = 0

    def fits(texts: Texts) -> bool:
        return all(max(map(len, _encode(texts, one))) <= max_length for one in (tuned, noisy))

    for chunk in batches(pairs, _CHUNK_PAIRS, _CHUNK_CHARACTERS, lambda pair: pair.characters):
        cut = [_parts((pair.source, pair.target), fits) for pair in chunk]
        parts = [part for parts in cut for part in parts]
        owners = np.repeat(np.arange(len(chunk)), list(map(len, cut)))
        after, lengths = target_log_probs(parts, tuned, hardware)
        before, _ = target_log_probs(parts, noisy, hardware)
        gains, tokens = (np.bincount(owners, one, len(chunk)) for one in (after - before, lengths))
        scores = np.where(tokens, gains / tokens.clip(min=1), WORST)
        unscored += cut.count([])
        yield from zip(chunk, np.fmax(scores, WORST).round(6).tolist(), strict=True)
    if unscored:
        log.warning(
            f"Pairs scored {WORST:g} for an empty side, or for a long one that is many times as "
            f"long as the other: {unscored:,}."
        )


def _parts(texts: Texts, fits: Callable[[Texts], bool]) -> list[Texts]:
    """Halve both sides until they fit. A pair that cannot be a translation has no parts."""
    shorter, longer = sorted(len(text.strip()) for text in texts)
    if shorter and fits(texts):
        return [texts]
    if shorter < 2 or longer > _MAX_RATIO * shorter:
        return []
    sources, targets = map(_halves, texts)
    return [part for half in zip(sources, targets, strict=True) for part in _parts(half, fits)]


def _halves(text: str) -> tuple[str, str]:
    """Cut at the last space before the middle, if one is near."""
    text = text.strip()
    middle = len(text) // 2
    space = text.rfind(" ", middle * 2 // 3, middle + 1)
    cut = space if space > 0 else middle
    return text[:cut], text[cut:]


def _encode(texts: Texts, model: TranslationModel) -> tuple[list[int], list[int]]:
    return model.tokenizer.encode_source(texts[0]), model.tokenizer.encode_target(texts[1])


def target_log_probs(
    parts: Sequence[Texts], model: TranslationModel, hardware: Hardware
) -> tuple[Floats, list[int]]:
    """Return each target's log-probability and its length."""
    encoded = [_encode(texts, model) for texts in parts]
    lengths = [max(map(len, sides)) for sides in encoded]
    log_probs = np.zeros(len(parts))
    with torch.inference_mode(), hardware.autocast():
        for rows in group_by_length(lengths, _BATCH_TOKENS[hardware.device.type]):
            sources, targets = zip(*(encoded[row] for row in rows), strict=True)
            batch = padded_batch(sources, targets, model.tokenizer)
            log_probs[rows] = sentence_log_probs(model.network, batch.to(hardware.device))[0].cpu()
    return log_probs, [len(target) for _, target in encoded]


@dataclass(frozen=True)
class NoiseSettings:
    """The settings given for each kind of model."""

    noisy: Values
    tuned: Values
    refined: Values

    @classmethod
    def of(cls, values: Values) -> "NoiseSettings":
        own = {name: value for name, value in values.items() if name.startswith(_TUNING)}
        for name in own:
            if name.startswith((f"{_TUNING}model.", f"{_TUNING}curriculum.")):
                raise InputError(f"Tuning keeps the model and has no curriculum. Drop {name}.")
        rest = TrainSettings.validated(expand_preset(_without(values, _TUNING)))
        tuned = {name: rest[name] for name in _SHARED_WITH_TUNING if name in rest}
        tuned |= {name.removeprefix(_TUNING): value for name, value in own.items()}
        check_objective(TrainSettings.parse(rest))
        try:
            check_objective(TrainSettings.parse(tuned))
        except InputError as error:
            raise InputError(f"In the settings under `{_TUNING}`: {error}") from None
        return cls(
            noisy=_without(rest, "curriculum."),
            tuned=TrainSettings.validated(tuned),
            refined={"curriculum.name": "cascaded"} | _without(rest, "model."),
        )


class NoiseModelTrainer:
    """Trains the noisy model on the corpus and tunes it on `trusted` pairs, in `folder`."""

    def __init__(
        self, scorer: NoiseScorer, trusted: Path, settings: NoiseSettings, folder: Path
    ) -> None:
        self._scorer, self._trusted = scorer, trusted
        self._settings, self._folder = settings, folder
        self._digests = {
            path: _digest(f"{(pair.source, pair.targets)}".encode() for pair in scorer.read(path))
            for path in (trusted, scorer.corpus)
        }

    def build(self, noisy: str | None, rounds: int, domain: Path | None) -> tuple[str, str]:
        """Return the tuned and the noisy model, training the latter too unless it is given."""
        domain_digest = self._check_refinement(domain) if domain else ""
        corpus = self._scorer.corpus
        noisy = noisy or self._train("noisy", self._request(corpus, None, self._settings.noisy))
        model = load_model(noisy, self._scorer.languages)
        weights = _digest(t.numpy().tobytes() for t in model.network.state_dict().values())
        # A tuned model that fell back to the noisy one would score every pair 0.
        unguarded = {"adaptation.guard": False} if is_pretrained(noisy) else {}
        tuning = self._request(self._trusted, noisy, unguarded | self._tuning_values(model))
        tuned = self._train("tuned", tuning, weights)
        # The expectation step scores; the maximisation step tunes the noisy model by those scores.
        for number in range(1, rounds + 1):
            if not (scores := Path(f"{tuned}.scores")).exists():
                self._scorer.write(tuned, noisy, scores)
            values = unguarded | self._settings.refined | {"curriculum.scores": [scores, domain]}
            request = replace(self._request(corpus, noisy, values), dev=self._trusted)
            tuned = self._train(f"refined-{number}", request, scores.name, domain_digest)
        return tuned, noisy

    def _check_refinement(self, domain: Path) -> str:
        """Refuse now what would stop the first round, and return the domain scores' digest."""
        settings = TrainSettings.parse(self._settings.refined | {"curriculum.scores": [domain] * 2})
        if settings.curriculum.name not in ("mixed", "cascaded"):
            raise InputError("--refine needs a co-curriculum: curriculum.name mixed or cascaded.")
        check_curriculum(settings, corpora=1)
        return _digest([read_score_columns([domain], self._scorer.read()).tobytes()])

    def _tuning_values(self, noisy: TranslationModel) -> Values:
        given = self._settings.tuned
        if given.get("run.minutes"):
            return given
        encode = noisy.tokenizer.encode_target
        tokens = sum(len(encode(pair.target)) for pair in self._scorer.read(self._trusted))
        batch = TrainSettings.parse(given).data.batch_tokens
        passes = min(max(_TUNING_PASSES * tokens // batch, _MIN_TUNING), _MAX_TUNING)
        updates = given.get("run.updates") or passes
        gap = max(updates // _TUNING_VALIDATIONS, 1)
        picked = {"data.batch_tokens": batch, "run.updates": updates, "run.validate_every": gap}
        return picked | given

    def _request(self, corpus: Path, base: str | None, values: Values) -> TrainRequest:
        languages, columns = self._scorer.languages, self._scorer.columns
        return TrainRequest([corpus], None, languages, columns, base, values)

    def _train(self, step: str, request: TrainRequest, *inputs: str) -> str:
        """Train or resume one model, whose other `inputs` are digests, and return its folder."""
        values = sorted(_without(request.values, "curriculum.scores").items())
        made_from = (self._digests[request.corpora[0]], request.languages, values, *inputs)
        out = self._folder / f"{step}-{_digest([repr(made_from).encode()])}"
        device = {"run.device": str(self._scorer.hardware.device)}
        if RunFolder(out).has_started:  # the files may since have been renamed
            # A stored run imports a plug-in only if the request names it again.
            request = TrainRequest(values={n: v for n, v in values if n == "objective.name"})
        log.info(f"Training the {step} model in {out}.")
        run_training(replace(request, values=request.values | device), out, not request.corpora)
        return str(out)


def check_tuning_only(values: Values, *, refines: bool) -> None:
    """Refuse the settings that nothing would use when the noisy model is given."""
    for name in sorted(_without(values, _TUNING).keys() - {*_SHARED_WITH_TUNING, "run.device"}):
        can_move = name != "preset" and not name.startswith("model.")  # a preset sets a shape too
        if refines and can_move:
            continue
        remedy = f"Set {_TUNING}{name}, or leave it out" if can_move else "Leave it out"
        raise InputError(
            f"With --against, only the tuned model is trained, and {name} is not for it. {remedy}."
        )


def _without(values: Values, prefix: str) -> Values:
    return {name: value for name, value in values.items() if not name.startswith(prefix)}


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.blake2b(digest_size=5)
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
