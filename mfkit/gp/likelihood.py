"""The restricted likelihood of a GP, with trend and variance concentrated out, and its gradient and curvature."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr, dpotrf, dpotri, dtrtri, dtrtrs

from mfkit.gp.derivatives import Derivatives
from mfkit.gp.kernels import Kernel

#: The share of each row's variance that is added to it, so that a covariance can be factored.
NUGGET = ContextVar("nugget", default=1e-10)
_SKETCHED = 3
#: Centre, width and limits of the log ratio of noise to signal variance.
NOISE_PRIOR = np.array([np.log(1e-3), 6.0, np.log(1e-10), np.log(100.0)])


@dataclass(frozen=True, eq=False)
class Factored:
    """A covariance K = L L' with the trend F projected out: `basis` `triangle` is the thin QR of L^-1 F."""

    lower: np.ndarray  # (n, n)
    basis: np.ndarray  # (n, p)
    triangle: np.ndarray  # (p, p); only the upper part is meant
    along: np.ndarray  # (p, k): the whitened outputs on `basis`
    residual: np.ndarray  # (n, k): what is left of them
    nugget: float

    def whitener(self) -> np.ndarray:
        """L^-1."""
        return dtrtri(self.lower, lower=1)[0]


def factor(covariance: np.ndarray, noise: np.ndarray | float, stacked: np.ndarray, terms: int) -> Factored:
    """Factor `covariance` + diag(`noise`); `stacked` is [F, y] with `terms` trend columns.

    The nugget is relative to each row's variance, and is raised tenfold until the factorisation succeeds.
    """
    n, nugget, variances = len(covariance), NUGGET.get(), covariance.diagonal()
    while True:
        work = covariance.copy()
        work.ravel()[:: n + 1] += noise + nugget * variances
        lower, failed = dpotrf(work.T, lower=1, overwrite_a=1)
        if not failed:
            break
        if nugget > 1:
            raise np.linalg.LinAlgError("the covariance is not positive definite")
        nugget *= 10
    white = dtrtrs(lower, stacked, lower=1)[0]
    if terms:
        packed, reflectors = dgeqrf(white[:, :terms])[:2]
        basis, triangle = dorgqr(packed, reflectors)[0], packed[:terms]
    else:
        basis, triangle = white[:, :0], np.empty((0, 0))
    along = basis.T @ white[:, terms:]
    return Factored(lower, basis, triangle, along, white[:, terms:] - basis @ along, nugget)


class Likelihood:
    """Minus the log posterior of a kernel's parameters, up to a constant.

    The columns of `y` (n, k) share the kernel. Each has its own variance; if `pooled` they have one, so that large
    columns count for more. With `stated` noise variances (n,) the variance is fixed at 1, and the kernel must carry
    its own. With `noisy`, one more parameter is the log ratio of noise to that variance.
    """

    def __init__(
        self,
        kernel: Kernel,
        x: np.ndarray,
        y: np.ndarray,
        trend: np.ndarray,
        stated: np.ndarray | None = None,
        noisy: bool = False,
        pooled: bool = False,
    ) -> None:
        self.priors = np.vstack([kernel.priors(), NOISE_PRIOR]) if noisy else kernel.priors()
        self._centre, self._precision = self.priors[:, 0], self.priors[:, 1] ** -2.0
        self._bound, self._stacked, self._terms = (
            kernel.bind(x),
            np.asfortranarray(np.hstack([trend, y])),
            trend.shape[1],
        )
        self._stated, self._noisy, self._pooled = stated, noisy, pooled
        self._freedom = max(len(x) - self._terms, 1)
        self._count, self._sketch = float(y.shape[1]), _sketch(y.shape[1])
        if pooled:
            energy = y.var(0) + 1e-300
            self._count = 1 / ((energy / energy.sum()) ** 2).sum()
        #: A gain that is not worth another step: it would change the predictive variance by a thousandth.
        self.tolerance = max(0.01, 5e-4 * self._count * self._freedom)

    def __call__(self, theta: np.ndarray) -> tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]:
        """The value, and a function for its gradient and its average-information approximation of the Hessian."""
        ratio = np.exp(theta[-1]) if self._noisy else 0.0
        covariance, slopes = self._bound(theta[:-1] if self._noisy else theta)
        parts = factor(covariance, ratio if self._stated is None else ratio + self._stated, self._stacked, self._terms)
        misfit, scale = self._misfit(np.einsum("ij,ij->j", parts.residual, parts.residual) + 1e-300)
        volume = np.log(parts.lower.diagonal()).sum() + np.log(np.abs(parts.triangle.diagonal())).sum()
        pull = self._precision * (theta - self._centre)
        value = misfit + self._count * volume + 0.5 * pull @ (theta - self._centre)

        def derivatives() -> tuple[np.ndarray, np.ndarray]:
            gradient, curvature = self._derivatives(parts, Derivatives.of(slopes()), ratio, scale)
            curvature.ravel()[:: len(theta) + 1] += self._precision
            return gradient + pull, curvature

        return (float(value) if np.isfinite(value) else np.inf), derivatives

    def _misfit(self, squares: np.ndarray) -> tuple[float, np.ndarray | float]:
        """The data term from each column's whitened sum of squares, and the factor that standardises the columns."""
        if self._stated is not None:
            return 0.5 * squares.sum(), 1.0
        if self._pooled:
            total, count = squares.sum(), self._count * self._freedom
            return 0.5 * count * np.log(total), np.sqrt(count / total)
        return 0.5 * self._freedom * np.log(squares).sum(), np.sqrt(self._freedom / squares)

    def _derivatives(
        self, parts: Factored, slopes: Derivatives, ratio: float, scale: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray]:
        white = parts.residual * scale
        solved = dtrtrs(parts.lower, np.hstack([self._count**0.5 * parts.basis, white]), lower=1, trans=1)[0]
        inverse = dpotri(parts.lower, lower=1)[0]
        inverse *= self._count
        imbalance = inverse + inverse.T  # becomes count P - weights weights'
        imbalance.ravel()[:: len(inverse) + 1] *= 0.5
        imbalance -= solved @ solved.T.copy()
        gradient = slopes.contract(imbalance)

        weights = solved[:, self._terms :]
        if self._sketch is not None:
            weights, white = weights @ self._sketch, white @ self._sketch
        moved = slopes.apply(weights)
        if self._noisy:
            gradient = np.append(gradient, ratio * imbalance.trace())
            moved = np.concatenate([moved, ratio * weights[:, None]], axis=1)
        n, count, _ = moved.shape
        moved = dtrtrs(parts.lower, moved.reshape(n, -1), lower=1)[0]
        moved -= parts.basis @ (parts.basis.T @ moved)
        moved = moved.reshape(n, count, -1).transpose(1, 0, 2).reshape(count, -1)
        curvature = moved @ moved.T
        if self._stated is None:
            fit = moved @ white.ravel()
            curvature -= fit[:, None] * (fit / (np.vdot(white, white) + 1e-300))
        return 0.5 * gradient, 0.5 * curvature


@cache
def _sketch(columns: int) -> np.ndarray | None:
    """Random signs that mix many columns into a few, with the same curvature on average."""
    if columns <= _SKETCHED:
        return None
    return np.random.default_rng(0).choice([-1.0, 1.0], (columns, _SKETCHED)) / _SKETCHED**0.5
