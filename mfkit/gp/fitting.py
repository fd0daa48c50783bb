"""Fitting a GP: the search for its parameters, and conditioning on the data."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mfkit.core.subset import some_rows
from mfkit.errors import MfkitError
from mfkit.gp.algebra import Scaled
from mfkit.gp.kernels import Kernel
from mfkit.gp.likelihood import NOISE_PRIOR, Likelihood, factor
from mfkit.gp.optimise import minimise
from mfkit.gp.posterior import Posterior

Noise = Literal["none", "auto", "fit"]

MOST_ROWS = 10_000
_TUNED_ROWS = 600
_TUNED_COLUMNS = 16
_WARM_START_ROWS = 150
_NOISE_EVIDENCE = 4.0  # log likelihood that noise must gain before `auto` believes in it
_SHIFTS = (-1.4, 0.0, 1.2)  # of all parameters from their prior centres, to find where to start


@dataclass(frozen=True, eq=False)
class _Problem:
    kernel: Kernel
    x: np.ndarray
    y: np.ndarray
    trend: np.ndarray
    stated: np.ndarray | None
    pooled: bool

    def likelihood(self, noisy: bool) -> Likelihood:
        return Likelihood(self.kernel, self.x, self.y, self.trend, self.stated, noisy, self.pooled)

    def subset(self, count: int) -> "_Problem":
        if count >= len(self.x):
            return self
        rows = some_rows(len(self.x), count)
        trend = self.trend[rows][:, independent_columns(self.trend[rows])]
        stated = None if self.stated is None else self.stated[rows]
        return replace(self, x=self.x[rows], y=self.y[rows], trend=trend, stated=stated)


def fit_gp(
    kernel: Kernel,
    x: np.ndarray,
    y: np.ndarray,
    trend: np.ndarray | None = None,
    *,
    noise: Noise = "none",
    stated: np.ndarray | None = None,
    pooled: bool = False,
    starts: int = 1,
    start: np.ndarray | None = None,
    searched_rows: int = _TUNED_ROWS,
) -> Posterior:
    """Fit `kernel` to the rows `x` (n, d) and the columns `y` (n, k), which share it. The result is deterministic.

    trend: columns (n, p) with free coefficients; None is a constant, (n, 0) none. A column that adds nothing to
        those before it, or that leaves no row to spare, gets the coefficient 0.
    noise: `none` interpolates, `fit` estimates a noise variance, `auto` does so where the data clearly ask for it.
    stated: known noise variances (n,) in the units of `y`. The fitted kernel is then `Scaled(kernel)`.
    pooled: weigh the columns by their size in the search, not equally.
    starts: how many of three starting points to search from, best first. `start` gives the one point to use.
    searched_rows: the search uses at most this many rows.
    """
    _check_size(len(x))
    trend = np.ones((len(x), 1)) if trend is None else trend
    used = trend[:, independent_columns(trend)]
    size = float(np.abs(y - y.mean(0) if used.shape[1] else y).max(initial=0)) or 1.0
    if stated is not None and stated.any():
        kernel, stated = Scaled(kernel), stated / size**2
    else:
        stated = None
    problem = _Problem(kernel, x, _telling_columns(y / size, used, pooled), used, stated, pooled)
    theta, ratio, cost = kernel.priors()[:, 0], 0.0, 0.0
    if problem.y.shape[1]:
        theta, ratio, cost = _search(problem.subset(searched_rows), noise, starts, start)
    fitted = condition(kernel, theta, x, y, trend, ratio if stated is None else ratio + stated)
    variance = fitted.variance if stated is None else np.full(y.shape[1], size**2)
    units = max(min(len(x), searched_rows) - used.shape[1], 0) * np.log(size) if y.shape[1] == 1 else 0.0
    return replace(fitted, variance=variance, noise=ratio, cost=cost + units)


def evidence(fitted: Posterior, y: np.ndarray, stated: np.ndarray | None) -> float:
    """The log marginal likelihood of a fit to one column `y` with a constant trend, by Laplace's approximation.

    It is minus the `cost`, less the log of the factor by which the runs narrowed the parameters' prior.
    """
    likelihood, theta = _likelihood_of(fitted, y, some_rows(len(y), _TUNED_ROWS), stated)
    if likelihood is None:
        return -fitted.cost
    curvature = likelihood(theta)[1]()[1]
    return float(-fitted.cost - 0.5 * np.linalg.slogdet(curvature)[1] - np.log(likelihood.priors[:, 1]).sum())


def retuned(fitted: Posterior, y: np.ndarray, rows: np.ndarray, stated: np.ndarray | None, steps: int = 2) -> Posterior:
    """`fitted`, a pooled fit to `y` with a constant trend, after its parameters took a few steps toward what `rows`
    alone would choose. Holding out the other rows then shows how much the parameters were fitted to them."""
    likelihood, theta = _likelihood_of(fitted, y, rows, stated)
    if likelihood is not None:
        low, high = likelihood.priors[:, 2:].T
        theta = minimise(likelihood, theta, low, high, None, likelihood.tolerance, steps)[0]
    theta, ratio = (theta[:-1], float(np.exp(theta[-1]))) if fitted.noise else (theta, 0.0)
    return reconditioned(replace(fitted, theta=theta, noise=ratio), fitted.x, y, stated)


def reconditioned(fitted: Posterior, x: np.ndarray, y: np.ndarray, stated: np.ndarray | None) -> Posterior:
    """A GP with the parameters of `fitted` and a constant trend, on other rows."""
    if stated is None:
        return replace(condition(fitted.kernel, fitted.theta, x, y, None, fitted.noise), cost=fitted.cost)
    again = condition(fitted.kernel, fitted.theta, x, y, None, fitted.noise + stated / fitted.variance[0])
    return replace(again, variance=np.full(y.shape[1], fitted.variance[0]), noise=fitted.noise, cost=fitted.cost)


def _likelihood_of(
    fitted: Posterior, y: np.ndarray, rows: np.ndarray, stated: np.ndarray | None
) -> tuple[Likelihood | None, np.ndarray]:
    """The likelihood of a pooled fit on these `rows`, unless they are constant, and the fit's parameters in it."""
    size = fitted.variance[0] ** 0.5 if stated is not None else float(np.abs(y - y.mean(0)).max(initial=0)) or 1.0
    trend, known = np.ones((len(rows), 1)), None if stated is None else stated[rows] / size**2
    columns, noisy = _telling_columns(y[rows] / size, trend, True), bool(fitted.noise)
    likelihood = Likelihood(fitted.kernel, fitted.x[rows], columns, trend, known, noisy, True) if columns.size else None
    return likelihood, np.append(fitted.theta, np.log(fitted.noise)) if noisy else fitted.theta


def condition(
    kernel: Kernel,
    theta: np.ndarray,
    x: np.ndarray,
    y: np.ndarray,
    trend: np.ndarray | None = None,
    noise: np.ndarray | float = 0.0,
) -> Posterior:
    """The posterior at fixed parameters. `noise` is a share of the signal variance, for all rows or for each."""
    _check_size(len(x))
    trend = np.ones((len(x), 1)) if trend is None else trend
    used = independent_columns(trend)
    parts = factor(kernel.matrix(theta, x, x), noise, np.hstack([trend[:, used], y]), len(used))
    whitener, root = parts.whitener(), np.zeros((trend.shape[1], len(used)))
    root[used] = np.linalg.inv(np.triu(parts.triangle))
    variance = (parts.residual**2).sum(0) / max(len(x) - len(used), 1)
    weights, beta, share = whitener.T @ parts.residual, root @ parts.along, float(np.min(noise))
    return Posterior(kernel, theta, x, weights, beta, variance, whitener, parts.basis, root, share, parts.nugget, 0.0)


def independent_columns(trend: np.ndarray) -> list[int]:
    """The trend columns that add something to those before them, leaving a row to spare if there are two."""
    used: list[int] = []
    basis = trend[:, :0]
    for j, column in enumerate(trend.T):
        rest = column - basis @ (basis.T @ column)
        if rest @ rest > 1e-16 * (column @ column) and len(used) < max(len(trend) - 1, 1):
            used.append(j)
            basis = np.column_stack([basis, rest / np.sqrt(rest @ rest)])
    return used


def _check_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise MfkitError(
            f"An exact Gaussian process on {rows:,} rows needs about {32 * rows**2 / 2**30:.0f} GiB; the limit is "
            f"{MOST_ROWS:,} rows. Use method=auto, which approximates a large source, or give fewer rows."
        )


def _telling_columns(y: np.ndarray, trend: np.ndarray, pooled: bool) -> np.ndarray:
    """A few columns that stand for all in the search, without those that the trend explains exactly."""
    rest = y - trend @ np.linalg.lstsq(trend, y)[0] if trend.shape[1] else y
    rest = rest[:, np.abs(rest).max(0) > 1e-13 * np.abs(y).max(0)]
    if pooled and rest.shape[1] > 1:
        left, singular, _ = np.linalg.svd(rest, full_matrices=False)
        signs = np.sign(left[np.abs(left).argmax(0), np.arange(len(singular))])  # LAPACK's are arbitrary
        return (left * singular * signs)[:, : 2 * _TUNED_COLUMNS]
    return rest[:, :: max(-(-rest.shape[1] // _TUNED_COLUMNS), 1)]


def _search(problem: _Problem, noise: Noise, starts: int, start: np.ndarray | None) -> tuple[np.ndarray, float, float]:
    """The kernel's parameters, the noise ratio and the cost there."""
    if start is None and len(problem.x) > _WARM_START_ROWS:
        start, ratio, _ = _search(problem.subset(len(problem.x) // 3), noise, starts, None)
        if ratio:
            return _with_noise(problem, start, ratio)
    if noise == "fit":
        return _with_noise(problem, start)
    exact = problem.likelihood(noisy=False)
    theta, cost = _descend(exact, _starting_points(exact) if start is None else [start], starts)
    if noise == "auto" and len(problem.x) > problem.trend.shape[1] + 4:
        noisy = problem.likelihood(noisy=True)
        smoother = np.minimum(theta + 0.7, exact.priors[:, 3])
        probes = [np.append(smoother, np.log(ratio)) for ratio in (1e-5, 1e-2)]
        # Without noise, a search explains scatter by very short length scales, so one probe starts afresh.
        probes.append(np.append(exact.priors[:, 0], np.log(0.05)))
        found, lower = _descend(noisy, probes, 1, unless_above=cost + 2 * _NOISE_EVIDENCE)
        if lower < cost - _NOISE_EVIDENCE:
            return found[:-1], float(np.exp(found[-1])), lower
    return theta, 0.0, cost


def _with_noise(
    problem: _Problem, start: np.ndarray | None, ratio: float = float(np.exp(NOISE_PRIOR[0]))
) -> tuple[np.ndarray, float, float]:
    noisy = problem.likelihood(noisy=True)
    theta, cost = _descend(noisy, _starting_points(noisy) if start is None else [np.append(start, np.log(ratio))], 1)
    return theta[:-1], float(np.exp(theta[-1])), cost


def _starting_points(likelihood: Likelihood) -> list[np.ndarray]:
    centre, width, low, high = likelihood.priors.T
    return [np.clip(centre + shift * np.minimum(width, 1), low, high) for shift in _SHIFTS]


def _descend(
    likelihood: Likelihood, points: list[np.ndarray], starts: int, unless_above: float = np.inf
) -> tuple[np.ndarray, float]:
    """The lowest minimum below the best `starts` of `points`."""
    tried = sorted(((likelihood(point), point) for point in points), key=lambda pair: pair[0][0])
    if tried[0][0][0] > unless_above:
        return tried[0][1], tried[0][0][0]
    low, high = likelihood.priors[:, 2:].T
    return min(
        (minimise(likelihood, point, low, high, first, likelihood.tolerance) for first, point in tried[:starts]),
        key=lambda m: m[1],
    )
