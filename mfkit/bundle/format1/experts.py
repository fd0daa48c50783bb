"""The committee of experts, which `auto` fitted to scalars."""

from functools import reduce

import numpy as np

from mfkit.bundle.format1.gaussian import posterior
from mfkit.bundle.format1.objects import Stored, rule
from mfkit.bundle.format1.surrogates import NO_RUNS, by_column
from mfkit.core.boxes import beyond
from mfkit.core.contract import Runs
from mfkit.core.estimate import ErrorTerm, Estimate
from mfkit.core.mixture import softmax
from mfkit.graph.tensor import Values, side_by_side, total


@rule("Reach")
def _remoteness(reach: Stored, u: Values) -> Values:
    return 1 + ((beyond(u, reach.low, reach.high) / reach.margin) ** 2).sum(1, keepdims=True)


def _moments(expert: Stored, u: Values, views: dict[str, Values]) -> tuple[Values, Values, Values, Values]:
    """Mean, variance, whitened covariance and features."""
    x = side_by_side([u, *(views[name] for name in expert.sources)])
    mean, share, white = posterior(expert.posterior, x)
    base = x[:, [u.shape[1]]] if expert.level is None else expert.level
    return base + mean, share * expert.posterior.variance[0], white, x


def _view(emulator: Stored, u: Values, views: dict[str, Values], runs: Runs) -> Values:
    """The mean, the variance without and with noise, how far outside the source's range, and the error's factors."""
    gp, (mean, variance, white, x) = emulator.expert.posterior, _moments(emulator.expert, u, views)
    parts = [mean, variance, variance + gp.noise * gp.variance[0], 1 - 1 / emulator.reach(u)]
    if len(emulator.anchors):
        parts.append((gp.kernel(gp.theta, x, emulator.anchors)[0] - white @ emulator.white.T) @ emulator.root)
    if run := runs.get(emulator.name):
        parts = [np.where(run.given, run.y if part is mean else 0.0, part) for part in parts]
    return side_by_side(parts)


@rule("Committee")
def _committee(p: Stored, u: Values, runs: Runs) -> Estimate:
    views: dict[str, Values] = {}
    for emulator in p.emulators:
        views[emulator.name] = _view(emulator, u, views, runs)
    remote, against = p.reaches[p.target](u), {}
    for name, reach in p.reaches.items():
        against[name] = 4 * np.log(np.minimum(reach(u), remote)) + p.doubts.get(name, 0)
        if name in runs:
            against[name] = np.where(runs[name].given, 0.0, against[name])
    experts, columns = p.own.experts + p.linked, []
    for expert, merit in zip(experts, p.merits, strict=True):
        gp, (mean, variance, _, _) = expert.posterior, _moments(expert, u, views)
        size, precisions = gp.variance[0], np.maximum((gp.whitener**2).sum(0), 1e-300)
        resolution, least = size / precisions.mean(), 0.01 * size * np.median(1 / precisions)
        hidden = resolution * variance / (variance + 0.01 * resolution)
        variance = variance + 4 / len(gp.x) * hidden + gp.noise * size + 1e-10 * size
        score = merit - total([against[name] for name in expert.sources or (p.target,)])
        score = score - (0 if expert.level is None else 3 * (1 - 1 / remote)) - 0.75 * np.log(variance + least)
        columns.append((mean, variance, score))
    means, variances, scores = map(side_by_side, zip(*columns, strict=True))
    weights = softmax(scores)
    mean = (weights * means).sum(1, keepdims=True)
    variance = (weights * (variances + (means - mean) ** 2)).sum(1, keepdims=True)
    void = 1 - 1 / reduce(np.minimum, [reach(u) for reach in p.reaches.values()])
    return Estimate(mean, (ErrorTerm(variance * (1 + 3 * void) * (1 + 2 / len(experts[0].posterior.x))),))


@rule("Committees")
def _committees(p: Stored, u: Values, runs: Runs) -> Estimate:
    parts = [column(u, NO_RUNS) for column in p.columns]
    return by_column([(part.mean, part.variance()) for part in parts])
