"""The `run` folder inside a model folder: all that resuming needs.

Each file is replaced in one step, so a run killed at any moment leaves a whole checkpoint.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import torch
from filelock import FileLock, Timeout
from pydantic import BaseModel

from manyways.atomic import remove_partial_files, replace_bytes
from manyways.errors import InputError
from manyways.models.families import OWN_NAMES, STAGING
from manyways.models.folder import CARD, TOKENIZER, WEIGHTS, read_tokenizer
from manyways.models.manifest import MANIFEST
from manyways.models.native_tokenizer import NativeTokenizer
from manyways.models.tokenizer import Tagging
from manyways.networks.base import Weights, read_tensors, write_tensors
from manyways.settings import Values
from manyways.stored import check_version, digests_of, explain_damage, read_versioned
from manyways.text.languages import Languages
from manyways.training.curricula.stages import Ranking
from manyways.training.data.examples import Examples, Place
from manyways.training.settings import TrainSettings

FORMAT_VERSION = 2
_RANKING_VERSION = 1

LOG = "log.jsonl"  # beside the model
_LOCK = "lock"
_STATE = "tally"  # the tensor of a checkpoint that holds its `TrainState`, as JSON

# `steady` is the last state before the learning rate began to depend on the budget.
CheckpointName = Literal["last", "steady"]


class Origin(BaseModel):
    """The pretrained model that a run adapts, and needs: checkpoints hold only what trains."""

    name: str
    digest: str  # of its weights
    perplexity: float  # on the development set
    chrf: float
    has_switch: bool = False  # of formality
    letters: str = ""  # that the run adds to its vocabulary


class RunRecord(BaseModel):
    """What was decided before the first update."""

    format_version: Literal[1, 2] = 2  # 1 lacks an origin's letters, and two latent settings
    corpora: list[str]
    dev: str | None
    base: str | None  # the model that is being fine-tuned
    columns: tuple[int, int] | None
    languages: Languages
    max_source_tokens: int
    given: Values  # the settings that the user asked for
    settings: TrainSettings
    rewrites: str | None = None
    tagging: Tagging | None = None
    origin: Origin | None = None
    sha256: dict[str, str] = {}  # of the examples and the tokenizer, by file name


class TrainState(BaseModel):
    """Where a run stands, apart from its tensors."""

    update: int = 0
    seconds: float = 0
    tokens: int = 0
    place: Place = Place()
    best: list[tuple[float, int]] = []  # development loss and update, lowest loss first
    stale: int = 0  # validations since the best
    halvings: int = 0  # of the learning rate
    first_loss: float | None = None  # on the development set, before fine-tuning
    log_size: int = 0  # in bytes


@dataclass(frozen=True)
class Checkpoint:
    state: TrainState
    model: Weights
    optimizer: Weights
    random: Weights

    def tensors(self) -> Weights:
        parts = {"model": self.model, "optimizer": self.optimizer, "random": self.random}
        state = bytearray(self.state.model_dump_json().encode())
        return {_STATE: torch.frombuffer(state, dtype=torch.uint8)} | {
            f"{part}/{name}": tensor
            for part, held in parts.items()
            for name, tensor in held.items()
        }

    @classmethod
    def from_tensors(cls, tensors: Weights) -> Self:
        state = TrainState.model_validate_json(tensors.pop(_STATE).numpy().tobytes())
        parts: dict[str, Weights] = {"model": {}, "optimizer": {}, "random": {}}
        for full_name, tensor in tensors.items():
            part, name = full_name.split("/", 1)
            parts[part][name] = tensor
        return cls(state, **parts)


class RunFolder:
    """The files of the run in the model folder `out`."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.path = out / "run"
        self.record_path = self.path / "run.json"

    @property
    def has_started(self) -> bool:
        return self.record_path.exists()

    def check_available(self, resume: bool) -> None:
        """Refuse a folder in which training would overwrite something."""
        out = self.out
        if any(path.exists() and not path.is_dir() for path in (self.path, *self.path.parents)):
            raise InputError(f"{out} cannot be a model folder: a file is in the way. Change --out.")
        if self.has_started:
            if not resume:
                held = "a model" if (out / MANIFEST).exists() else "the start of a model"
                raise InputError(
                    f"{out} already holds {held}. Add --resume, or choose another --out."
                )
        elif (out / MANIFEST).exists():
            raise InputError(
                f"{out} already holds a model, and no run to resume. "
                "Choose another --out, and fine-tune this one with --from."
            )
        else:
            names = (WEIGHTS, TOKENIZER, CARD, LOG, *OWN_NAMES)
            taken = [out / name for name in names if (out / name).exists()]
            if not (self.path / _LOCK).exists():  # else they are what a killed start left
                taken += self.path.glob("*")
            if taken:
                raise InputError(f"Training would overwrite {taken[0]}. Choose another --out.")

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other processes out, and leave nothing of a run that never started."""
        created = not self.out.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another run is using {self.out}. Wait, or change --out.") from None
        try:
            with lock:
                with suppress(OSError):  # some file systems have no modes
                    self.path.chmod(0o700)  # its examples can be decoded into the user's corpus
                for leftover in self.out.glob(f"{STAGING}*"):
                    shutil.rmtree(leftover)
                remove_partial_files(self.out)
                remove_partial_files(self.path)
                yield
        finally:
            if not self.has_started:
                shutil.rmtree(self.path, ignore_errors=True)
                if created:
                    with suppress(OSError):
                        self.out.rmdir()

    def discard_if_untrained(self) -> None:
        """Let a run that was refused before it saved an update count as never started."""
        if not self.read("last").state.update:
            (self.out / LOG).unlink(missing_ok=True)
            self.record_path.unlink()

    def write_record(self, record: RunRecord) -> None:
        replace_bytes(self.record_path, f"{record.model_dump_json(indent=2)}\n".encode())

    def read_record(self) -> RunRecord:
        with explain_damage(self.record_path) as path:
            return RunRecord.model_validate(read_versioned(path, FORMAT_VERSION))

    def data_digests(self) -> dict[str, str]:
        """Return the digests of the files that never change during a run."""
        patterns = ("*.tokens", "*.index", TOKENIZER)
        names = (path.name for pattern in patterns for path in self.path.glob(pattern))
        return digests_of(self.path, names)

    def write_tokenizer(self, tokenizer: NativeTokenizer) -> None:
        replace_bytes(self.path / TOKENIZER, tokenizer.subwords.proto)

    def read_tokenizer(self, tagging: Tagging | None = None) -> NativeTokenizer:
        with explain_damage(self.path / TOKENIZER) as path:
            return read_tokenizer(path, tagging)

    def read_examples(self, name: Literal["train", "dev"]) -> Examples:
        with explain_damage(self.path / f"{name}.tokens") as path:
            return Examples(path)

    def write_ranking(self, ranking: Ranking) -> None:
        fields = vars(ranking) | {"format_version": _RANKING_VERSION}
        tensors = {name: torch.as_tensor(value) for name, value in fields.items()}
        write_tensors(self._file("ranking"), tensors)

    def read_ranking(self) -> Ranking:
        with explain_damage(self._file("ranking")) as path:
            held = read_tensors(path)
            check_version(str(path), int(held["format_version"]), _RANKING_VERSION)
            return Ranking(held["order"].numpy(), int(held["unscored"]), held["domain"].numpy())

    def has(self, name: CheckpointName) -> bool:
        return self._file(name).exists()

    def write(self, name: CheckpointName, checkpoint: Checkpoint) -> None:
        write_tensors(self._file(name), checkpoint.tensors())

    def read(self, name: CheckpointName) -> Checkpoint:
        with explain_damage(self._file(name)) as path:
            return Checkpoint.from_tensors(read_tensors(path))

    def rewind(self) -> None:
        """Go back to before the cool-down, if it has begun."""
        if self.has("steady"):
            self._file("steady").replace(self._file("last"))

    def write_snapshot(self, update: int, weights: Weights) -> None:
        write_tensors(self._file(f"update-{update}"), weights)

    def read_snapshot(self, update: int) -> Weights:
        with explain_damage(self._file(f"update-{update}")) as path:
            return read_tensors(path)

    def keep_snapshots(self, updates: set[int]) -> None:
        wanted = {self._file(f"update-{update}") for update in updates}
        for path in set(self.path.glob("update-*.safetensors")) - wanted:
            path.unlink()

    def _file(self, name: str) -> Path:
        return self.path / f"{name}.safetensors"
