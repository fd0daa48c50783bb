"""Using more rows than an exact GP can take: its rows become inducing points for all the others."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve
from scipy.linalg.blas import dsyrk, dtrmm

from mfkit.gp.posterior import Posterior

_BLOCK = 1024  # rows at a time


def absorbed(fitted: Posterior, x: np.ndarray, y: np.ndarray) -> Posterior:
    """`fitted`, an exact GP on M of the rows `x` (n, d), with its mean fitted to all of `y` (n, k).

    This is the projected-process approximation, at a cost of n M^2 and with no n by n array. What the M rows cannot
    resolve counts as noise. The variance stays that of the M rows, which errs on the safe side. The trend must be a
    constant or none.
    """
    count, whitener = len(fitted.x), np.asfortranarray(fitted.whitener)
    normal, pull = np.zeros((count, count), order="F"), np.zeros_like(fitted.weights)
    offset, squares = fitted.beta.sum(0), np.zeros(y.shape[1])
    for start in range(0, len(x), _BLOCK):
        cross = fitted.kernel.matrix(fitted.theta, x[start : start + _BLOCK], fitted.x)
        misfit = y[start : start + _BLOCK] - offset - cross @ fitted.weights
        white = dtrmm(1.0, whitener, cross.T, lower=1, overwrite_b=1)
        normal = dsyrk(1.0, white, 1.0, normal, overwrite_c=1)
        pull += white @ misfit
        squares += (misfit**2).sum(0)
    unresolved = squares.sum() / len(x) / max(fitted.variance.sum(), 1e-300)
    normal[np.diag_indices(count)] += max(unresolved, 1e-14 * normal.trace())
    return replace(fitted, weights=fitted.weights + whitener.T @ solve(normal, pull, assume_a="sym"))
