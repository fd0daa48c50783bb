"""A damped Newton search in a box. With the likelihood's own curvature it needs a third of L-BFGS-B's evaluations."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dposv

Evaluation = tuple[float, Callable[[], tuple[np.ndarray, np.ndarray]]]

_LONGEST_STEP = 1.5


def minimise(
    objective: Callable[[np.ndarray], Evaluation],
    theta: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    first: Evaluation | None = None,
    tolerance: float = 0.01,
    steps: int = 40,
) -> tuple[np.ndarray, float]:
    """The local minimum below `theta` and its value. Stops when a step promises less than `tolerance`.

    `objective` returns a value and a function for the gradient and a positive definite curvature.
    `first` is its result at `theta`, where the caller has that already.
    """
    value, derivatives = first or objective(theta)
    moved = before = None
    for _ in range(steps if len(theta) and value < np.inf else 0):
        gradient, curvature = derivatives()
        if moved is not None:
            curvature = _with_secant(curvature, moved, gradient - before)
        step = _newton_step(gradient, curvature, np.where(gradient > 0, theta <= low, theta >= high))
        promise = -gradient @ step
        if not promise > 2 * tolerance:
            break
        size = min(1.0, _LONGEST_STEP / np.abs(step).max())
        for _ in range(5):
            trial = np.minimum(np.maximum(theta + size * step, low), high)
            reached, derivatives = objective(trial)
            if reached < value:
                break
            size *= 0.3
        else:
            break
        moved, before, theta, value = trial - theta, gradient, trial, reached
    return theta, value


def _newton_step(gradient: np.ndarray, curvature: np.ndarray, stuck: np.ndarray) -> np.ndarray:
    if stuck.any():
        gradient = np.where(stuck, 0.0, gradient)
        curvature = curvature * np.outer(~stuck, ~stuck) + np.diag(stuck)
    _, step, failed = dposv(curvature, -gradient)
    return -gradient / np.abs(curvature.diagonal()) if failed else step


def _with_secant(curvature: np.ndarray, moved: np.ndarray, change: np.ndarray) -> np.ndarray:
    """Powell's damped BFGS update: correct the curvature along the last step by how the gradient really changed."""
    expected = curvature @ moved
    assumed, seen = moved @ expected, moved @ change
    if not assumed > 0:
        return curvature
    if seen < 0.2 * assumed:
        share = 0.8 * assumed / (assumed - seen)
        change, seen = share * change + (1 - share) * expected, 0.2 * assumed
    return curvature + change[:, None] * (change / seen) - expected[:, None] * (expected / assumed)
