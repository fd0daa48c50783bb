"""Keeping a field between the least and the largest value that its runs would have at a query.

A sum of modes overshoots at a step that moves: a flame's history dips below its initial temperature. The extremes of a
run are often far easier to predict than the run, and then they bound it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.auto.constants import BOUND_MARGIN
from mfkit.auto.link import FittedLink, Link
from mfkit.auto.reach import Reach, reach_of
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.folds import units
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.graph.tensor import Values

_MOST_RUNS = 100


@dataclass(frozen=True, eq=False)
class Bound:
    """`sign` times a field stays below the `link`'s mean plus `margin` of its standard deviations."""

    sign: float
    link: FittedLink
    margin: float

    def applied(self, u: Values, field: Values) -> Values:
        mean, variance, noise = self.link.predict(u, {})
        return self.sign * np.minimum(self.sign * field, mean + self.margin * np.sqrt(variance + noise))


@dataclass(frozen=True, eq=False)
class Bounded(Predictor):
    """The `model`, whose fields in `frame` are cut off at the `bounds` within `reach` of the runs."""

    model: Predictor
    bounds: Sequence[Bound]
    frame: Frame
    reach: Reach

    def predict(self, u: Values, runs: Runs) -> Estimate:
        estimate = self.model.predict(u, runs)
        cut = field = replace(estimate, errors=()).on_nodes(self.frame).mean
        for bound in self.bounds:
            cut = bound.applied(u, cut)
        return estimate + Estimate(0.0, nodal=Estimate((cut - field) / self.reach.remoteness(u) ** 2))

    def describe(self) -> dict[str, Any]:
        return {**self.model.describe(), "bounded by": ["max" if each.sign > 0 else "min" for each in self.bounds]}

    def tail_freedom(self) -> float | None:
        return self.model.tail_freedom()


def bounded(model: Predictor, level: Level, residuals: np.ndarray) -> Predictor:
    """The `model` of `level` with each bound that many held-out predictions, which missed by `residuals`, went past."""
    if level.frame is None or level.noise is not None or len(units(level)) < 5 or level.columns != level.relevant:
        return model
    few, missed = level.some(_MOST_RUNS), level.with_outputs(residuals).some(_MOST_RUNS).y
    fields, guesses, bounds = level.frame.expand(few.y), level.frame.expand(few.y - missed), []
    for sign in (-1.0, 1.0):
        extremes = few.with_outputs((sign * fields).max(1, keepdims=True))
        link = Link("bent", plane=True, cheap="none").fit(extremes, {})
        mean, variance, noise = link.predict(few.u, {}, [(rows, rows) for rows in units(few)])
        std = np.sqrt(variance + noise) + 1e-300
        margin = BOUND_MARGIN * max(float(np.sqrt((((extremes.y - mean) / std) ** 2).mean())), 1.0)
        if ((sign * guesses).max(1, keepdims=True) > mean + margin * std + 1e-6 * np.ptp(fields)).mean() > 1 / 3:
            bounds.append(Bound(sign, link, margin))
    return Bounded(model, bounds, level.frame, reach_of(level)) if bounds else model
