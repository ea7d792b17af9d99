"""Training the two models behind the noise score, and refining the tuned one.

Each model and score file is named by a digest of all that it was made from. So a repeated job
goes on where it stopped, and a changed one redoes only the steps that the change reaches.
"""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from manyways.corpus.scores import read_score_columns, write_scores
from manyways.errors import InputError
from manyways.files import describe
from manyways.formats.registry import read_pairs
from manyways.formats.table import Columns
from manyways.formats.units import Pair
from manyways.networks.folder import TranslationModel, is_pretrained, load_model
from manyways.networks.hardware import Hardware
from manyways.progress import tracked
from manyways.settings import Values
from manyways.text.languages import Languages
from manyways.training.checkpoints import RunFolder
from manyways.training.choosing import check_objective
from manyways.training.curricula.noise import noise_scores
from manyways.training.curricula.preparing import check_curriculum
from manyways.training.presets import expand_preset
from manyways.training.request import TrainRequest
from manyways.training.run import run_training
from manyways.training.settings import TrainSettings

log = logging.getLogger(__name__)

_TUNING = "tuning."
_SHARED_WITH_TUNING = ("run.seed", "run.precision", "data.max_length", "data.batch_tokens")
_TUNING_PASSES = 3
_MIN_TUNING, _MAX_TUNING = 30, 2000  # updates
_TUNING_VALIDATIONS = 5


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


class NoiseModelTrainer:
    def __init__(
        self, scorer: NoiseScorer, trusted: Path, recipe: NoiseSettings, folder: Path
    ) -> None:
        self._scorer, self._trusted, self._recipe, self._folder = scorer, trusted, recipe, folder
        self._digests = {
            path: _digest(f"{(pair.source, pair.targets)}".encode() for pair in scorer.read(path))
            for path in (trusted, scorer.corpus)
        }

    def build(self, noisy: str | None, rounds: int, domain: Path | None) -> tuple[str, str]:
        """Return the tuned and the noisy model, training the latter too unless it is given."""
        domain_digest = self._check_refinement(domain) if domain else ""
        corpus = self._scorer.corpus
        noisy = noisy or self._train("noisy", self._request(corpus, None, self._recipe.noisy))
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
            values = unguarded | self._recipe.refined | {"curriculum.scores": [scores, domain]}
            request = replace(self._request(corpus, noisy, values), dev=self._trusted)
            tuned = self._train(f"refined-{number}", request, scores.name, domain_digest)
        return tuned, noisy

    def _check_refinement(self, domain: Path) -> str:
        """Refuse now what would stop the first round, and return the domain scores' digest."""
        settings = TrainSettings.parse(self._recipe.refined | {"curriculum.scores": [domain] * 2})
        if settings.curriculum.name not in ("mixed", "cascaded"):
            raise InputError("--refine needs a co-curriculum: curriculum.name mixed or cascaded.")
        check_curriculum(settings, corpora=1)
        return _digest([read_score_columns([domain], self._scorer.read()).tobytes()])

    def _tuning_values(self, noisy: TranslationModel) -> Values:
        given = self._recipe.tuned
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
        return TrainRequest(
            [corpus], None, self._scorer.languages, self._scorer.columns, base, values
        )

    def _train(self, step: str, request: TrainRequest, *inputs: str) -> str:
        """Train or resume one model, whose other `inputs` are digests, and return its folder."""
        values = sorted(_without(request.values, "curriculum.scores").items())
        made_from = (self._digests[request.corpora[0]], request.languages, values, *inputs)
        out = self._folder / f"{step}-{_digest([repr(made_from).encode()])}"
        device = {"run.device": str(self._scorer.hardware.device)}
        if RunFolder(out).has_started:  # the files may since have been renamed
            objective = {name: v for name, v in values if name == "objective.name"}
            request = TrainRequest(
                [], None, None, None, None, objective
            )  # a plug-in is named again
        log.info(f"Training the {step} model in {out}.")
        run_training(replace(request, values=request.values | device), out, not request.corpora)
        return str(out)


def check_tuning_only(values: Values, *, refines: bool) -> None:
    """Refuse the settings that nothing would heed when the noisy model is given."""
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
