"""How often scheduled sampling feeds the reference's word (Bengio et al. 2015).

The papers count checkpoints, c = 1, 2, ... Here c runs from 1 to 100 over the schedule's length,
so that one k suits a run of any length.
"""

import logging
import math

from manyways.errors import InputError
from manyways.training.objectives import ObjectiveSettings, Progress
from manyways.training.settings import RunSettings

log = logging.getLogger(__name__)

STAGES = 100
_DEFAULT_K = {"inverse-sigmoid": 30, "exponential": 0.993, "linear": 0.005}  # each ends near a half


def teacher_forcing(settings: ObjectiveSettings, progress: Progress) -> float:
    if settings.schedule == "constant":
        return settings.teacher_forcing
    # Whichever is further on, so that a schedule longer than the run still ends with it.
    done = max(progress.fraction, progress.update / (settings.schedule_updates or math.inf))
    c = min(1 + math.floor(STAGES * done), STAGES)
    k = settings.k or _DEFAULT_K[settings.schedule]
    match settings.schedule:
        case "inverse-sigmoid":
            return k / (k + math.exp(c / k))
        case "exponential":
            return k**c
        case "linear":
            return max(0.5, 1 - k * c)


def check_schedule(settings: ObjectiveSettings) -> None:
    k, wants_large_k = settings.k, settings.schedule == "inverse-sigmoid"
    if k is not None and (k >= 1) != wants_large_k:
        raise InputError(
            f"The {settings.schedule} schedule needs objective.k "
            f"{'of at least' if wants_large_k else 'below'} 1, not {k:g}. "
            f"The default is {_DEFAULT_K[settings.schedule]:g}."
        )


def announce_scaling(settings: ObjectiveSettings, run: RunSettings) -> None:
    length = settings.schedule_updates
    if length and run.updates and length > run.updates:
        log.warning(
            f"The schedule of {length:,} updates is longer than the run, "
            f"and is scaled to its {run.updates:,} updates."
        )
    elif length and run.minutes:
        log.info(
            f"If {run.minutes:g} minutes hold fewer than {length:,} updates, "
            "the schedule is scaled to end with the run."
        )
