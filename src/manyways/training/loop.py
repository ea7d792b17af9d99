"""The one training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator

from torch import Tensor

from manyways.errors import JobError
from manyways.networks.base import Weights
from manyways.progress import progress_bar, time_left
from manyways.training.checkpoints import Checkpoint, CheckpointName, RunFolder
from manyways.training.distributed import Step, Updater
from manyways.training.feeds import open_feed
from manyways.training.interrupts import deferred_interrupts
from manyways.training.journal import MetricsLog
from manyways.training.objectives import Progress
from manyways.training.plan import MIN_PLANNED_UPDATES
from manyways.training.settings import MIN_VALIDATION_GAP, VALIDATION_SHARE, TrainSettings
from manyways.training.validation import BestWeights, Validator, average, describe_likelihood

log = logging.getLogger(__name__)

LOG = "log.jsonl"
_LOG_EVERY = 10  # updates
_MAX_BAD_UPDATES = 10  # in a row


class Trainer:
    """Takes a run from its last checkpoint to the end of its budget."""

    def __init__(
        self, updater: Updater, checkpoint: Checkpoint, folder: RunFolder, settings: TrainSettings
    ) -> None:
        self.updater, self.folder, self.settings = updater, folder, settings
        self.model, self.examples, self.hardware = updater.model, updater.examples, updater.hardware
        self.validator = Validator(self.model, folder.read_examples("dev"), self.hardware)
        self.hardware.restore_random_state(checkpoint.random)
        self.tally = checkpoint.tally
        self.feed = open_feed(self.examples, folder, settings, self.tally.place)
        self.journal = MetricsLog(folder.out / LOG, self.tally.log_size)
        # A rewind would need the snapshots that were best at the steady checkpoint.
        self._steady_best = folder.read("steady").tally.best if folder.has("steady") else None
        self._clock_zero = time.monotonic() - self.tally.seconds
        self._saved_at = self.tally.seconds
        self._validated_at = self.progress
        self._bad_updates = 0
        self._unread: list[Tensor] = []  # whether each update of this stretch was finite
        self._status = ""

    @property
    def fraction(self) -> float:
        run = self.settings.run
        if run.minutes:
            return self.tally.seconds / (60 * run.minutes)
        assert run.updates
        return self.tally.update / run.updates

    @property
    def progress(self) -> Progress:
        return Progress(self.tally.update, self.fraction)

    @property
    def stopped_early(self) -> bool:
        return 0 < self.settings.run.patience <= self.tally.stale

    def run(self, on_best: Callable[[BestWeights], None]) -> BestWeights:
        """Train, giving `on_best` each new best state. The network ends with the weights kept."""
        run, tally = self.settings.run, self.tally
        with deferred_interrupts() as interrupt, progress_bar("Training") as show:
            while (self.fraction < 1 or not tally.update) and not self.stopped_early:
                if self._steady_best is None and self._depends_on_budget():
                    self._save("steady")
                    self._steady_best = list(tally.best)
                if not self._update():
                    continue
                if self._validation_is_due():
                    self._validate(on_best)
                elif tally.seconds - self._saved_at > 60 * run.checkpoint_minutes:
                    self._save("last")
                if interrupt.is_set():
                    self._save("last")
                    self.updater.dismiss()
                    raise KeyboardInterrupt
                show(self.fraction, tally.seconds, self._status)
            self._log_stretch()
            self._save("last")
            self.updater.dismiss()
        if self.stopped_early:
            log.info(f"Stopped early: {tally.stale} validations without gain (run.patience).")
        if not self.feed.is_settled:
            log.warning(f"The run ended before its curriculum did, at {self.feed.status()}.")
        choice = self.validator.load_best(self._final_options())
        self._check_finite(choice.likelihood.loss)
        self._write(choice.likelihood.figures("final_"))
        return choice

    def _depends_on_budget(self) -> bool:
        """A long run keeps its work, and stretches an objective's schedule over a new budget."""
        is_short = (self.settings.run.updates or math.inf) < MIN_PLANNED_UPDATES
        is_scheduled = is_short and self.settings.objective.follows_budget
        return is_scheduled or self.settings.optimizer.is_cooling(self.fraction)

    def _update(self) -> bool:
        indices = self.feed.draw(self.progress)
        self.tally.place = self.feed.place
        loss, finite = self.updater.lead(Step(indices, self.progress, self._rate()))
        if self.hardware.runs_ahead:
            self._unread.append(finite)
        elif not self._note(bool(finite), self.tally.update + 1):
            return False
        self.tally.update += 1
        self.tally.tokens += loss.count
        self.tally.seconds = time.monotonic() - self._clock_zero
        self.journal.add(loss, finite)
        if self.tally.update % _LOG_EVERY == 0:
            self._log_stretch()
        return True

    def _rate(self) -> float:
        return self.settings.optimizer.rate(self.tally.update, self.fraction, self.tally.halvings)

    def _note(self, finite: bool, update: int) -> bool:
        self._bad_updates = 0 if finite else self._bad_updates + 1
        if self._bad_updates == _MAX_BAD_UPDATES:
            self._check_finite(math.nan)
        if not finite:
            log.warning(f"Update {update}: skipped a batch whose gradient is not finite.")
        return finite

    def _check_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise JobError(
                f"Training diverged at update {self.tally.update + 1}: the loss is not finite. The "
                f"last good checkpoint is intact in {self.folder.path}. Train again with a lower "
                "optimizer.learning_rate."
            )

    def _validation_is_due(self) -> bool:
        if every := self.settings.run.validate_every:
            return self.tally.update % every == 0
        return (
            self.tally.update - self._validated_at.update >= MIN_VALIDATION_GAP
            and self.fraction - self._validated_at.fraction >= VALIDATION_SHARE
        )

    def _validate(self, on_best: Callable[[BestWeights], None]) -> None:
        tally, self._validated_at = self.tally, self.progress
        self._log_stretch()
        likelihood = self.validator.score()
        self._check_finite(likelihood.loss)
        self._write(likelihood.figures("dev_"))
        log.info(
            f"Update {tally.update:,}: development {describe_likelihood(likelihood)}; "
            f"{self._status}; {time_left(self.fraction, tally.seconds)}"
        )
        entry, weights = (likelihood.loss, tally.update), self.model.network.learnt()
        tally.best = sorted([*tally.best, entry])[: self.settings.run.average]
        is_best = entry == tally.best[0]
        # While the data still change, a validation without gain is no sign of a plateau.
        tally.stale = tally.stale + 1 if self.feed.is_settled and not is_best else 0
        tally.halvings += self.settings.optimizer.halves_after(tally.stale)
        if entry in tally.best:
            self.folder.write_snapshot(tally.update, weights)
        self._save("last")
        self.folder.keep_snapshots({update for _, update in tally.best + (self._steady_best or [])})
        if is_best:
            on_best(BestWeights(f"update {tally.update:,}", weights, likelihood))
        self.journal.restart_stretch()  # validation is not training time

    def _final_options(self) -> Iterator[tuple[str, Weights]]:
        yield f"update {self.tally.update:,}", self.folder.read("last").model
        if self.settings.run.keep == "last":
            return
        best = [update for _, update in self.tally.best]
        if best and best[0] != self.tally.update:
            yield f"update {best[0]:,}", self.folder.read_snapshot(best[0])
        if len(best) > 1:
            name = f"the mean of the {len(best)} best checkpoints"
            yield name, average(map(self.folder.read_snapshot, best))

    def _log_stretch(self) -> None:
        for update, finite in enumerate(self._unread, self.tally.update + 1 - len(self._unread)):
            self._note(bool(finite), update)
        self._unread.clear()
        if means := self.journal.end_stretch():
            self._write({"learning_rate": self._rate(), **means, **self.feed.figures()})
            speed = f"loss {means['loss']:.2f}, {means['tokens_per_second']:,.0f} tokens/s"
            self._status = "; ".join(filter(None, [speed, self.feed.status()]))

    def _write(self, figures: dict[str, float]) -> None:
        place = self.tally.model_dump(include={"update", "seconds", "tokens"})
        self.journal.write(place | figures)

    def _save(self, name: CheckpointName) -> None:
        self.tally.log_size = self.journal.size
        weights, random = self.model.network.learnt(), self.hardware.random_state()
        optimizer = self.updater.optimizer.state()
        self.folder.write(name, Checkpoint(self.tally, weights, optimizer, random))
        self._saved_at = self.tally.seconds
