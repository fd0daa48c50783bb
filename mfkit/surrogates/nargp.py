"""Nonlinear autoregressive Gaussian processes (Perdikaris et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import ErrorTerm, Estimate
from mfkit.core.level import Level
from mfkit.gp.algebra import Product, Scaled, Sum
from mfkit.gp.kernels import Family, Kernel, Stationary
from mfkit.gp.posterior import Posterior
from mfkit.graph.tensor import Values, for_each, side_by_side
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import GpSettings, found_noise, gp_facts, lower_columns
from mfkit.surrogates.recursion import climb


@dataclass(frozen=True, eq=False)
class Autoregressed(Predictor):
    """A GP per column on the inputs and on that column of each `lower` model, less `low`, over `span` (k, 1, lower).

    The mean plugs in the lower means. The variance also averages over their errors, by Gauss-Hermite quadrature.
    """

    source: str
    posteriors: tuple[Posterior, ...]
    lower: tuple[Predictor, ...]
    low: np.ndarray
    span: np.ndarray

    def predict(self, u: Values, runs: Runs) -> Estimate:
        below = [model.predict(u, {}).without_noise() for model in self.lower]
        lower = lower_columns([each.mean for each in below])
        stds = lower_columns([np.sqrt(each.variance()) for each in below])
        (steps, weights), means, variances = _quadrature(len(below)), [], []
        for posterior, w, std, low, span in zip(self.posteriors, lower, stds, self.low, self.span, strict=True):
            means.append(posterior.mean(side_by_side([u, (w - low) / span])))
            places = [[side_by_side([u, (w + step * std - low) / span]), means[-1]] for step in steps]
            variances.append(side_by_side(for_each(partial(_squared_error, posterior), places)) @ weights[:, None])
        return Estimate(side_by_side(means), (ErrorTerm(side_by_side(variances)), *found_noise(self.posteriors)))

    def describe(self) -> dict[str, Any]:
        return gp_facts(self.source, self.posteriors, self.lower)


def _squared_error(posterior: Posterior, x: Values, mean: Values) -> Values:
    moved, variance = posterior.predict(x)
    return variance + (moved - mean) ** 2


def _quadrature(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (p, count) on the axes and their weights (p,), with the first two moments of a standard normal."""
    points, weights = hermegauss(6)
    return np.kron(np.eye(count), points[:, None]) * count**0.5, np.tile(weights / weights.sum(), count) / count


@dataclass(frozen=True)
class Nargp(GpSettings, Surrogate):
    """Each level is a GP on the inputs and the level below, so the link may be nonlinear. `trend` is the lowest's."""

    option = "nargp"

    def fit(self, levels: Sequence[Level]) -> Predictor:
        return climb(levels, self._step, self.option)

    def _step(self, level: Level, lower: Sequence[Predictor]) -> Predictor:
        if not lower:
            return self.krige(level)
        w, d = np.array(lower_columns([model.mean(level.u) for model in lower])), level.u.shape[1]
        low, span = w.min(1, keepdims=True), np.ptp(w, axis=1, keepdims=True)
        span[span <= 1e-10 * np.abs(low)] = np.inf

        def kernel(family: Family) -> Kernel:
            link = Product(Stationary(level.columns, family, 3.0), Stationary(tuple(range(d, d + len(lower))), family))
            return Sum(link, Scaled(Stationary(level.columns, family), 0.01))

        posteriors = tuple(
            self.most_likely(level, kernel, np.hstack([level.u, scaled]), level.y[:, [j]])
            for j, scaled in enumerate((w - low) / span)
        )
        return Autoregressed(level.name, posteriors, tuple(lower), low, span)
