"""Thin-plate splines, which move the space around a boundary as smoothly as can be."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial import cKDTree

from mfkit.mesh.transfer import extent

_BLOCK = 250
_KEPT = 2**26


@dataclass(frozen=True, eq=False)
class Spline:
    """f(x) = sum_i w_i r_i^2 log(r_i^2) + a . x + b, where r_i is the distance from x to `centres` i (c, k).

    Unlike scipy's, it takes centres that lie in a plane, and gives its matrices, which serve all runs.
    """

    centres: np.ndarray

    def basis(self, points: np.ndarray) -> np.ndarray:
        """The terms (p, c + k + 1) at `points`."""
        middle, size = self.centres.mean(axis=0), extent(self.centres)
        x, centres = (points - middle) / size, (self.centres - middle) / size
        squares = x @ (-2 * centres.T)
        squares += (x**2).sum(axis=1, keepdims=True)
        squares += (centres**2).sum(axis=1)
        np.maximum(squares, 1e-30, out=squares)
        return np.hstack([squares * np.log(squares), x, np.ones((len(x), 1))])

    def coefficients(self, values: np.ndarray, smoothing: float | np.ndarray = 0.0) -> np.ndarray:
        """Of the splines through `values` (c, any) at the centres; they miss those whose `smoothing` is large."""
        top, count = self.basis(self.centres), len(self.centres)
        extra = top.shape[1] - count
        system = np.vstack([top, np.hstack([top[:, count:].T, -1e-6 * np.eye(extra)])])
        system[np.arange(count), np.arange(count)] += smoothing + 1e-11
        return np.linalg.solve(system, np.pad(values, ((0, extra), (0, 0))))

    def at(self, points: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
        """The values (p, any) at `points`."""
        values = np.empty((len(points), coefficients.shape[1]))
        for start in range(0, len(points), _BLOCK):
            values[start : start + _BLOCK] = self.basis(points[start : start + _BLOCK]) @ coefficients
        return values

    def evaluator(self, points: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """`at` for many calls with the same `points`. It keeps their terms, unless those are too many."""
        if len(points) * len(self.centres) > _KEPT:
            return partial(self.at, points)
        blocks = [self.basis(points[start : start + _BLOCK]).astype("f") for start in range(0, len(points), _BLOCK)]
        return lambda coefficients: np.vstack([block @ coefficients.astype("f") for block in blocks])


def subsample(points: np.ndarray, most: int) -> np.ndarray:
    """The rows of at most `most` of the `points`, which are dense where those are."""
    if len(points) <= most:
        return np.arange(len(points))
    return cKDTree(points, leafsize=max(len(points) // most, 2), balanced_tree=False, compact_nodes=False).indices[
        np.linspace(0, len(points) - 1, most).astype(int)
    ]


def continued(known: np.ndarray, motion: np.ndarray, points: np.ndarray, most: int = 1000) -> np.ndarray:
    """The `motion` (b, any) of the `known` points (b, k), continued smoothly to other `points` (p, k).

    The spline goes through `most` of them. What it misses at the others is added near those, where cells may be thin.
    """
    rows = subsample(known, most)
    spline = Spline(known[rows])
    coefficients = spline.coefficients(motion[rows])
    values, missed = spline.at(points, coefficients), motion - spline.at(known, coefficients)
    reach = cKDTree(known[rows]).query(known, [3])[0][:, 0]
    distance, near = cKDTree(known).query(points, range(1, min(4, len(known)) + 1))
    close = np.flatnonzero(distance[:, 0] < reach[near[:, 0]])
    distance, near = distance[close] + 1e-150, near[close]
    weights = (distance[:, :1] / distance) ** 2
    weights *= (1 - distance[:, :1] / reach[near[:, :1]]) ** 2 / weights.sum(axis=1, keepdims=True)
    for weight, index in zip(weights.T, near.T, strict=True):
        values[close] += weight[:, None] * missed[index]
    return values
