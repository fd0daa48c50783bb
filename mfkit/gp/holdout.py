"""A GP whose parameters minimise its cross-validated error, in place of the likelihood."""

from collections.abc import Callable, Sequence

import numpy as np

from mfkit.gp.derivatives import Derivatives
from mfkit.gp.kernels import Kernel

_SHIFTS = (-1.4, 0.0, 1.2)  # of all parameters from their prior centres, to start from


def tune_by_holdout(kernel: Kernel, x: np.ndarray, y: np.ndarray, folds: Sequence[np.ndarray]) -> np.ndarray:
    """The parameters with the least squared error over all columns of `y` (n, k) when each fold is left out.

    The trend is a constant. The result is deterministic.
    """
    from scipy.optimize import minimize

    centre, _, low, high = kernel.priors().T
    y = y - y.mean(0)
    if not len(centre) or len(folds) < 3 or not y.any():
        return centre
    scores, singular, _ = np.linalg.svd(y, full_matrices=False)
    error = holdout_error(kernel, x, scores * singular / singular[0], folds)
    found = [
        minimize(error, centre + shift, jac=True, method="L-BFGS-B", bounds=np.c_[low, high], options={"ftol": 1e-6})
        for shift in _SHIFTS
    ]
    return min(found, key=lambda result: round(result.fun, 4)).x


def holdout_error(
    kernel: Kernel, x: np.ndarray, y: np.ndarray, folds: Sequence[np.ndarray]
) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    """The log of the summed squared hold-out error, and its gradient, as a function of the parameters."""
    from mfkit.gp.likelihood import factor

    bound, stacked = kernel.bind(x), np.column_stack([np.ones(len(x)), y])
    together = np.zeros((len(x), len(x)), bool)
    for rows in folds:
        together[np.ix_(rows, rows)] = True

    def evaluate(theta: np.ndarray) -> tuple[float, np.ndarray]:
        covariance, slopes = bound(theta)
        parts = factor(covariance, 0.0, stacked, 1)
        root = parts.whitener()
        root -= parts.basis @ (parts.basis.T @ root)
        precision, weights = root.T @ root, root.T @ parts.residual
        inverse = np.linalg.inv(precision * together)
        errors = inverse @ weights
        pull, total = inverse @ errors, (errors**2).sum() + 1e-300
        change = precision @ (errors @ pull.T * together) @ precision - weights @ (precision @ pull).T
        return float(np.log(total)), Derivatives.of(slopes()).contract(change + change.T) / total

    return evaluate
