"""The `validation` group: the error that the user reads, from folds in which everything is refitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.core.contract import Learner, Option, Predictor
from mfkit.core.level import Level
from mfkit.core.support import Support
from mfkit.data.inputs import Inputs

#: A quantity's entries in the summary that come from validation.
SCORES = (
    *("cv_error", "cv_error_hf_only", "cv_rms", "cv_rms_hf_only", "cv_worst", "cv_rmae", "cv_coverage"),
    *("cv_scale", "held_out", "verdict", "verdict_text"),
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each of the target's n runs, predicted without its `fold` (n,).

    `mean` and `std` (n, m) are before any transform is undone and before any widening. `error` and `error_hf_only`
    (n,) are each run's RMS error in the user's units.
    """

    fold: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    error: np.ndarray
    error_hf_only: np.ndarray


@dataclass(frozen=True, eq=False)
class Assessment:
    """The `SCORES`, the predictions behind them, and the factor that the error bars need.

    If the cheap sources do harm, all of that describes `alone`, the model of the target without them.
    """

    scores: dict[str, Any]
    held_out: HeldOut | None = None
    widening: float = 1.0
    alone: Predictor | None = None


@dataclass(frozen=True, eq=False)
class Fit:
    """What is to be judged: the `predictor` that `learner` made of `levels` in so many `seconds`.

    The levels hold logarithms if `log` is set. The error is to describe queries in the target's `support`.
    If the method `is_auto`, cheap sources that do harm are given up, and its error bars are known to rest on held-out
    groups.
    """

    learner: Learner
    levels: Sequence[Level]
    predictor: Predictor
    log: bool
    inputs: Inputs
    support: Support
    seconds: float
    is_auto: bool


class Validation(Option):
    """An option of the `validation` group."""

    def steps(self, level: Level) -> int:
        """How often `assess` calls `advance` for this target."""
        raise NotImplementedError

    def assess(self, fit: Fit, advance: Callable[[], object]) -> Assessment:
        """Judge a fit."""
        raise NotImplementedError
