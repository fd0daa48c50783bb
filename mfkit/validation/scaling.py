"""From the errors of held-out runs to those of the model that the user gets.

A held-out run is farther from the remaining runs than a query is from all of them: a little in a scattered design, and
much where runs are few or a whole level of a grid is held out. A GP's variance says what that distance costs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.folds import is_coarse, units
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.subset import some_rows
from mfkit.validation.refitting import Predictions
from mfkit.validation.sketch import rough_sketch

#: Errors have heavy tails, so the RMS of a few of them usually falls short of the true one by about this factor.
#: A field's error is a mean over its nodes, and so has lighter tails.
_SCALAR_SHORTFALL, _FIELD_SHORTFALL = 1.25, 1.1
_FAR = 0.5  # a geometric ratio below which the folds say too little alone
#: These three were fitted to grids, polars and few runs of smooth and of stalling responses. The first is a share of
#: the spread.
_RESOLVED, _MOST_BENT, _BEND = 0.007, 4.5, 0.4
_MOST_RUNS, _MOST_NODES = 1000, 256


@dataclass(frozen=True)
class Scaling:
    """The `factor` from held-out errors to the model's, and the model's RMS error over its own `std`, if it has one."""

    factor: float
    overconfidence: float | None


def scaling(
    model: Quantity, held: Predictions, folds: Sequence[np.ndarray], queries: np.ndarray, is_calibrated: bool
) -> Scaling:
    """Compare the `held`-out predictions of the target's runs with the whole `model` at typical `queries`.

    The error that is left at the runs themselves, such as noise, does not fall with distance and is not scaled. The
    model's own variance has a say only if it `is_calibrated`: a polynomial through all of its runs claims none.
    """
    if not len(queries):
        return Scaling(1.0, None)
    target = model.levels[0]
    nodes = np.sort(some_rows(target.mesh.size, _MOST_NODES))
    few, noise = model.at_nodes(nodes), 0.0 if target.noise is None else target.noise.mean()
    at_queries, at_runs = (np.mean(few.moments(u, {})[1] ** 2) + noise for u in (queries, target.some(64).u))
    truth = target.observed(nodes=nodes)
    seen = np.nanmean((truth - held.mean[:, nodes]) ** 2)
    claimed = np.mean(held.std[:, nodes] ** 2)
    if not (seen > 0 and claimed > 0 and at_queries > 0):
        return Scaling(1.0, None)

    ratio, lasting = _geometric_ratio(target, folds, queries), min(at_runs, at_queries, seen)
    if not is_calibrated or (ratio > _FAR and len(units(target)) > 0.75 * len(target)):
        shortfall = _SCALAR_SHORTFALL if target.mesh.size == 1 else _FIELD_SHORTFALL
        squared = lasting + (shortfall * ratio) ** 2 * (seen - lasting)
    else:
        rough = lasting + ratio**2 * (seen - lasting)
        corrected = at_queries * max(seen / claimed, 1)
        variance = np.nanvar(truth, axis=0).mean()
        squared = np.clip(_from_far_folds(rough, at_queries, corrected, variance, is_coarse(target)), lasting, seen)
    is_rounding = at_queries < 1e-12 * squared
    return Scaling(float(np.sqrt(squared / seen)), None if is_rounding else float(np.sqrt(squared / at_queries)))


def _from_far_folds(rough: float, own: float, corrected: float, variance: float, coarse: bool) -> float:
    """The mean squared error, where whole groups or few runs are held out, so that the response's smoothness decides.

    It is the geometric mean of three guesses: the `rough` GP's, the model's `own`, and that `corrected` for what the
    model failed to expect of the held-out runs. Once the runs resolve a response its error falls faster than all three
    say, and until then it hides features between the levels of a `coarse` grid. So the result is bent by its size
    against the runs' `variance`.
    """
    guess = np.cbrt([rough, own, corrected]).prod()
    return guess * min(guess / (_RESOLVED**2 * variance + 1e-300), _MOST_BENT**2 if coarse else 1.0) ** _BEND


def _geometric_ratio(target: Level, folds: Sequence[np.ndarray], queries: np.ndarray) -> float:
    """A rough GP's standard deviation at the `queries` over that at the held-out runs. Only the inputs decide it."""
    if not target.columns:
        return 1.0
    rows = some_rows(len(target), _MOST_RUNS)
    few = target.rows(rows)
    gp = rough_sketch(few.with_outputs(few.y[:, :1]), 1e-8)
    holdout = [(each, each) for each in (np.flatnonzero(np.isin(rows, fold)) for fold in folds)]
    held, asked = gp.predict_without(few.u, holdout)[1], gp.predict_shared(queries)[1]
    return float(np.sqrt(min((asked.mean() + gp.noise) / (held.mean() + gp.noise), 1.0)))
