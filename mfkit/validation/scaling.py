"""From the errors of held-out runs to those of the model that the user gets.

A held-out run is farther from the remaining runs than a query is from all of them: a little in a scattered design, and
much where runs are few or a whole level of a grid is held out. A GP's variance says what that distance costs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.subset import some_rows
from mfkit.validation.refitting import Predictions
from mfkit.validation.sketch import rough_sketch

#: Errors have heavy tails, so the RMS of a few of them usually falls short of the true one by about this factor.
_SHORTFALL = 1.25
_FAR = 0.5  # a geometric ratio below which the folds say too little alone
_MARGIN = 1.5
_MOST_RUNS, _MOST_NODES = 1000, 256


@dataclass(frozen=True)
class Scaling:
    """The `factor` from held-out errors to the model's, and the model's RMS error over the RMS of its own `std`, if any."""

    factor: float
    overconfidence: float | None


def scaling(model: Quantity, held: Predictions, folds: Sequence[np.ndarray], queries: np.ndarray) -> Scaling:
    """Compare the `held`-out predictions of the target's runs with the whole `model` at typical `queries`.

    The error that is left at the runs themselves, such as noise, does not fall with distance and is not scaled.
    """
    target = model.levels[0]
    nodes = np.sort(some_rows(target.mesh.size, _MOST_NODES))
    few, noise = model.at_nodes(nodes), 0.0 if target.noise is None else target.noise.mean()
    at_queries, at_runs = (np.mean(few.moments(u, {})[1] ** 2) + noise for u in (queries, target.some(64).u))
    seen = np.nanmean((target.observed(nodes=nodes) - held.mean[:, nodes]) ** 2)
    claimed = np.mean(held.std[:, nodes] ** 2)
    if not (seen > 0 and claimed > 0 and at_queries > 0):
        return Scaling(1.0, None)

    ratio, lasting = _geometric_ratio(target, folds, queries), min(at_runs, at_queries, seen)
    squared = lasting + (_SHORTFALL * ratio) ** 2 * (seen - lasting)
    if ratio < _FAR:
        # A smooth response gains far more from near runs than the rough GP expects, and the model's variance knows.
        # It is corrected halfway by how it fared on the held-out runs, and trusted only to within a margin.
        squared = min(squared, lasting + _MARGIN**2 * max(at_queries * np.sqrt(seen / claimed) - lasting, 0))
    return Scaling(float(np.sqrt(squared / seen)), float(np.sqrt(squared / at_queries)))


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
