"""Kriging: one Gaussian process for each column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import ErrorTerm, Estimate
from mfkit.core.level import Level
from mfkit.errors import MfkitError
from mfkit.gp.fitting import Noise, fit_gp
from mfkit.gp.kernels import FAMILIES, Family, Kernel, Stationary
from mfkit.gp.posterior import Posterior
from mfkit.gp.trends import polynomial
from mfkit.graph.tensor import Values, side_by_side
from mfkit.surrogates import Surrogate

_ORDERS = {"constant": 0, "linear": 1, "quadratic": 2}


@dataclass(frozen=True, eq=False)
class Kriged(Predictor):
    """A GP per column. Its trend is a constant, that column of each `lower` model, then a polynomial of `order`."""

    source: str
    posteriors: tuple[Posterior, ...]
    order: int = 0
    lower: tuple[Predictor, ...] = ()

    def predict(self, u: Values, runs: Runs) -> Estimate:
        below = [model.predict(u, {}).without_noise() for model in self.lower]
        trends = _trends(u, self.order, [each.mean for each in below], len(self.posteriors))
        own = by_column(self.posteriors, u, trends)
        variance = own.without_noise().variance()
        for term, each in enumerate(below, 1):
            rho = np.array([posterior.beta[term, 0] for posterior in self.posteriors])
            variance = variance + rho**2 * each.variance()
        return Estimate(own.mean, (ErrorTerm(variance), *found_noise(self.posteriors)))

    def describe(self) -> dict[str, Any]:
        return gp_facts(self.source, self.posteriors, self.lower)


def by_column(posteriors: Sequence[Posterior], x: Values, trends: Sequence[Values | None]) -> Estimate:
    """The estimate at `x` (n, d) of one GP per column, each with its trend columns."""
    moments = [posterior.predict(x, trend) for posterior, trend in zip(posteriors, trends, strict=True)]
    mean, variance = (side_by_side([x[:, :0], *(each[part] for each in moments)]) for part in (0, 1))
    return Estimate(mean, (ErrorTerm(variance), *found_noise(posteriors)))


def found_noise(posteriors: Sequence[Posterior]) -> tuple[ErrorTerm, ...]:
    """The noise that one GP per column found in its runs, as an error of a new run; nothing if none did."""
    variances = np.array([[each.noise * each.variance[0] for each in posteriors]])
    return (ErrorTerm(variances, noise=True),) if variances.any() else ()


def lower_columns(lower: Sequence[Values]) -> list[Values]:
    """For each of the k columns of the `lower` models' values (n, k), that column of all of them."""
    return [side_by_side([each[:, [j]] for each in lower]) for j in range(lower[0].shape[1])]


def gp_facts(source: str, posteriors: Sequence[Posterior], lower: Sequence[Predictor] = ()) -> dict[str, Any]:
    """The largest nugget and noise of a source's GPs and of those below it, for the summary."""
    own = {
        "nugget": max((each.nugget for each in posteriors), default=0.0),
        "noise_std": max((float(np.sqrt(each.noise * each.variance[0])) for each in posteriors), default=0.0),
    }
    below = {name: facts for model in lower for name, facts in model.describe().get("gp", {}).items()}
    return {"gp": {source: own, **below}}


def _trends(u: Values, order: int, lower: list[Values], count: int) -> Sequence[Values | None]:
    if not order and not lower:
        return [None] * count
    terms = polynomial(u, order)
    return [side_by_side([terms[:, :1], *(mean[:, [j]] for mean in lower), terms[:, 1:]]) for j in range(count)]


@dataclass(frozen=True)
class GpSettings:
    """The settings that all surrogates with one GP per column share.

    kernel: the correlation; `best` takes the most likely of the four.
    trend: the polynomial under the GP.
    noise: `none` interpolates, `fit` estimates noise, `auto` does so where the data clearly ask for it.
    starts: starting points of the search for length scales, 1 to 3.
    """

    kernel: Literal["matern52", "matern52_product", "matern32", "squared_exponential", "best"] = "matern52"
    trend: Literal["constant", "linear", "quadratic"] = "constant"
    noise: Noise = "auto"
    starts: int = 1

    def __post_init__(self) -> None:
        if not 1 <= self.starts <= 3:
            raise MfkitError(f"surrogate.starts must be 1, 2 or 3, not {self.starts}.")

    def posterior(self, level: Level, y: np.ndarray, trend: np.ndarray | None = None) -> Posterior:
        """A GP on the inputs of `level` for the columns `y` (n, k)."""
        return self.most_likely(level, lambda family: Stationary(level.columns, family), level.u, y, trend)

    def most_likely(
        self,
        level: Level,
        kernel: Callable[[Family], Kernel],
        x: np.ndarray,
        y: np.ndarray,
        trend: np.ndarray | None = None,
    ) -> Posterior:
        """A GP on the rows `x`, one for each run of `level`, with the `kernel` of the chosen family."""
        noise: Noise = "none" if level.exact else self.noise
        fits = [
            fit_gp(kernel(family), x, y, trend, noise=noise, stated=level.noise, starts=self.starts)
            for family in (FAMILIES if self.kernel == "best" else (self.kernel,))
        ]
        return min(fits, key=lambda fit: fit.cost)

    def krige(self, level: Level, lower: Sequence[Predictor] = ()) -> Kriged:
        """A GP for each column of `level`, with the `lower` models in its trend."""
        order, count = _ORDERS[self.trend], level.y.shape[1]
        trends = _trends(level.u, order, [model.mean(level.u) for model in lower], count)
        posteriors = tuple(self.posterior(level, level.y[:, [j]], trends[j]) for j in range(count))
        return Kriged(level.name, posteriors, order, tuple(lower))


@dataclass(frozen=True)
class Gpr(GpSettings, Surrogate):
    """Kriging of the most trusted source alone. With no trend from below to lean on, it searches from two starts."""

    option = "gpr"
    starts: int = 2

    def fit(self, levels: Sequence[Level]) -> Kriged:
        return self.krige(levels[0])
