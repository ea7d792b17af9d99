"""The training loop: updates, validation, checkpoints and the choice of the final weights."""

import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from torch import Tensor

from manyways.errors import JobError
from manyways.networks.base import Weights
from manyways.progress import progress_bar, time_left
from manyways.training.checkpoints import LOG, Checkpoint, CheckpointName, RunFolder, TrainState
from manyways.training.curricula.stages import CurriculumSampler
from manyways.training.data.examples import EpochSampler, Feed
from manyways.training.distributed import Step, UpdateRunner
from manyways.training.metrics import (
    BestWeights,
    MetricsLog,
    Validator,
    average,
    describe_likelihood,
)
from manyways.training.objectives import Progress
from manyways.training.plan import MIN_PLANNED_UPDATES
from manyways.training.settings import MIN_VALIDATION_GAP, VALIDATION_SHARE, TrainSettings

log = logging.getLogger(__name__)

_LOG_EVERY = 10  # updates
_MAX_BAD_UPDATES = 10  # in a row


class Trainer:
    """Takes a run from its last checkpoint to the end of its budget."""

    def __init__(
        self,
        runner: UpdateRunner,
        checkpoint: Checkpoint,
        folder: RunFolder,
        settings: TrainSettings,
    ) -> None:
        self.runner, self.folder, self.settings = runner, folder, settings
        self.model, self.hardware = runner.model, runner.hardware
        self.validator = Validator(self.model, folder.read_examples("dev"), self.hardware)
        self.hardware.restore_random_state(checkpoint.random)
        self.state = checkpoint.state
        place = self.state.place
        self.feed: Feed = (
            EpochSampler(runner.examples, settings, place)
            if settings.curriculum.name == "none"
            else CurriculumSampler(folder.read_ranking(), runner.examples, settings, place)
        )
        self.metrics = MetricsLog(folder.out / LOG, self.state.log_size)
        # A rewind would need the snapshots that were best at the steady checkpoint.
        self._steady_best = folder.read("steady").state.best if folder.has("steady") else None
        self._clock_zero = time.monotonic() - self.state.seconds
        self._saved_at = self.state.seconds
        self._validated_at = self.progress
        self._bad_updates = 0
        self._pending: list[Tensor] = []  # on a GPU: whether each unlogged update was finite
        self._status = ""

    @property
    def fraction(self) -> float:
        run = self.settings.run
        if run.minutes:
            return self.state.seconds / (60 * run.minutes)
        assert run.updates
        return self.state.update / run.updates

    @property
    def progress(self) -> Progress:
        return Progress(self.state.update, self.fraction)

    @property
    def stopped_early(self) -> bool:
        return 0 < self.settings.run.patience <= self.state.stale

    def run(self, on_best: Callable[[BestWeights, TrainState], None]) -> BestWeights:
        """Train, calling `on_best` at each new best. The network ends with the weights kept."""
        run, state = self.settings.run, self.state
        with defer_interrupts() as interrupt, progress_bar("Training") as show:
            while (self.fraction < 1 or not state.update) and not self.stopped_early:
                if self._steady_best is None and self._depends_on_budget():
                    self._save("steady")
                    self._steady_best = list(state.best)
                if not self._update():
                    continue
                if self._validation_is_due():
                    self._validate(on_best)
                elif state.seconds - self._saved_at > 60 * run.checkpoint_minutes:
                    self._save("last")
                if interrupt.is_set():
                    self._save("last")
                    self.runner.stop_workers()
                    raise KeyboardInterrupt
                show(self.fraction, state.seconds, self._status)
            self._log_interval()
            self._save("last")
            self.runner.stop_workers()
        if self.stopped_early:
            log.info(f"Stopped early: {state.stale} validations without gain (run.patience).")
        if not self.feed.is_settled:
            log.warning(f"The run ended before its curriculum did, at {self.feed.status()}.")
        kept = self.validator.load_best(self._final_options(), self.settings.objective.kl_floor)
        self._check_finite(kept.likelihood.loss)
        self._log_row(kept.likelihood.figures("final_"))
        return kept

    def _depends_on_budget(self) -> bool:
        """Whether a run with another budget would train differently from here on.

        An objective's schedule counts only in a short run. A long one keeps its updates, and
        stretches the rest of the schedule over the new budget.
        """
        is_short = (self.settings.run.updates or math.inf) < MIN_PLANNED_UPDATES
        is_scheduled = is_short and self.settings.objective.follows_budget
        return is_scheduled or self.settings.optimizer.is_cooling(self.fraction)

    def _update(self) -> bool:
        """Train on the next batch, and tell whether that counted as an update."""
        indices = self.feed.draw(self.progress)
        self.state.place = self.feed.place
        loss, finite = self.runner.lead(Step(indices, self.progress, self._rate()))
        if self.hardware.runs_ahead:  # reading `finite` now would stall the GPU
            self._pending.append(finite)
        elif not self._track_bad_updates(bool(finite), self.state.update + 1):
            return False
        self.state.update += 1
        self.state.tokens += loss.count
        self.state.seconds = time.monotonic() - self._clock_zero
        self.metrics.add(loss, finite)
        if self.state.update % _LOG_EVERY == 0:
            self._log_interval()
        return True

    def _rate(self) -> float:
        return self.settings.optimizer.rate(self.state.update, self.fraction, self.state.halvings)

    def _track_bad_updates(self, finite: bool, update: int) -> bool:
        self._bad_updates = 0 if finite else self._bad_updates + 1
        if self._bad_updates == _MAX_BAD_UPDATES:
            self._check_finite(math.nan)
        if not finite:
            log.warning(f"Update {update}: skipped a batch whose gradient is not finite.")
        return finite

    def _check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise JobError(
                f"Training diverged at update {self.state.update + 1}: the loss is not finite. The "
                f"last good checkpoint is intact in {self.folder.path}. Train again with a lower "
                "optimizer.learning_rate."
            )

    def _validation_is_due(self) -> bool:
        if every := self.settings.run.validate_every:
            return self.state.update % every == 0
        return (
            self.state.update - self._validated_at.update >= MIN_VALIDATION_GAP
            and self.fraction - self._validated_at.fraction >= VALIDATION_SHARE
        )

    def _validate(self, on_best: Callable[[BestWeights, TrainState], None]) -> None:
        state, self._validated_at = self.state, self.progress
        self._log_interval()
        likelihood = self.validator.score()
        self._check_finite(likelihood.loss)
        self._log_row(likelihood.figures("dev_"))
        log.info(
            f"Update {state.update:,}: development {describe_likelihood(likelihood)}; "
            f"{self._status}; {time_left(self.fraction, state.seconds)}"
        )
        entry = (likelihood.cost(self.settings.objective.kl_floor), state.update)
        weights = self.model.network.learnt()
        state.best = sorted([*state.best, entry])[: self.settings.run.average]
        is_best = entry == state.best[0]
        # While the data still change, a validation without gain is no sign of a plateau.
        state.stale = state.stale + 1 if self.feed.is_settled and not is_best else 0
        state.halvings += self.settings.optimizer.halves_after(state.stale)
        if entry in state.best:
            self.folder.write_snapshot(state.update, weights)
        self._save("last")
        self.folder.keep_snapshots({update for _, update in state.best + (self._steady_best or [])})
        if is_best:
            on_best(BestWeights(f"update {state.update:,}", weights, likelihood), state)
        self.metrics.restart_interval()  # validation is not training time

    def _final_options(self) -> Iterator[tuple[str, Weights]]:
        yield f"update {self.state.update:,}", self.folder.read("last").model
        if self.settings.run.keep == "last":
            return
        best = [update for _, update in self.state.best]
        if best and best[0] != self.state.update:
            yield f"update {best[0]:,}", self.folder.read_snapshot(best[0])
        if len(best) > 1:
            name = f"the mean of the {len(best)} best checkpoints"
            yield name, average(map(self.folder.read_snapshot, best))

    def _log_interval(self) -> None:
        for update, finite in enumerate(self._pending, self.state.update + 1 - len(self._pending)):
            self._track_bad_updates(bool(finite), update)
        self._pending.clear()
        if means := self.metrics.end_interval():
            self._log_row({"learning_rate": self._rate(), **means, **self.feed.figures()})
            speed = f"loss {means['loss']:.2f}, {means['tokens_per_second']:,.0f} tokens/s"
            self._status = "; ".join(filter(None, [speed, self.feed.status()]))

    def _log_row(self, figures: dict[str, float]) -> None:
        counters = self.state.model_dump(include={"update", "seconds", "tokens"})
        self.metrics.write(counters | figures)

    def _save(self, name: CheckpointName) -> None:
        self.state.log_size = self.metrics.size
        weights, random = self.model.network.learnt(), self.hardware.random_state()
        optimizer = self.runner.optimizer.state()
        self.folder.write(name, Checkpoint(self.state, weights, optimizer, random))
        self._saved_at = self.state.seconds


@contextmanager
def defer_interrupts() -> Iterator[threading.Event]:
    """Let Ctrl-C and SIGTERM wait for the end of an update.

    The first signal sets the event that is yielded. A second one interrupts at once.
    """
    requested = threading.Event()

    def handle(*_: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    previous = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
