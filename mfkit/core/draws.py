"""Draws of a model that are functions of the inputs, at a cost linear in the queries.

A quantity's graph gives its error at a query as a linear function of standard normals. Here each of those normals
becomes a random function z(u) of unit variance, so a draw has exactly the model's variance at every query. z is the
normalised error of a Gaussian process that has seen the expensive runs: a prior draw from Fourier features, less its
own interpolant (pathwise conditioning, Wilson et al. 2020).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfkit.graph.primitives import Function, kernel

_FREQUENCIES = 256
_POOL = 4096  # random functions; more normals than this reuse them, with other signs and in other places
MOST_RUNS = 1500


@dataclass(frozen=True, eq=False)
class Correlation:
    """z(u) = `features`(u) . w / |`features`(u)| for standard normal w.

    The features are sines and cosines of u @ `frequencies` (d, F) with these `amplitudes` (F,), less `explained`(u).
    """

    frequencies: np.ndarray
    amplitudes: np.ndarray
    explained: Function | None = None

    def features(self, u: np.ndarray) -> np.ndarray:
        """(n, 2 F), each row of length 1."""
        features = self.waves(u) if self.explained is None else self.waves(u) - self.explained(u)
        return features / np.linalg.norm(features, axis=1, keepdims=True)

    def waves(self, u: np.ndarray) -> np.ndarray:
        phases = u @ self.frequencies
        return np.hstack([np.cos(phases) * self.amplitudes, np.sin(phases) * self.amplitudes])

    def normals(self, count: int, terms: int, rng: np.random.Generator) -> Callable[[np.ndarray], np.ndarray]:
        """A function from queries (n, d) to normals (count, n, terms), which are independent within each draw."""
        pool = min(count * terms, max(_POOL, count + min(terms, _POOL)))
        weights = rng.standard_normal((2 * len(self.amplitudes), pool))
        starts = np.arange(count)[:, None] * terms
        chosen = (starts + starts // max(pool, 1) + np.arange(terms)) % max(pool, 1)
        signs = rng.choice([-1.0, 1.0], (count, 1, terms))
        return lambda u: (self.features(u) @ weights)[:, chosen].transpose(1, 0, 2) * signs


def white(inputs: int) -> Correlation:
    """No correlation between any two different queries."""
    return Correlation(1e9 * np.random.default_rng(0).standard_normal((inputs, _FREQUENCIES)), np.ones(_FREQUENCIES))


def between_runs(runs: np.ndarray, rates: np.ndarray, at_runs: float) -> Correlation:
    """The error of a Matern 5/2 process with the inverse length scales `rates` (d,), given the `runs` (n, d).

    `at_runs` is the variance that is left at a run, as a share of that between runs.
    """
    d, rng = len(rates), np.random.default_rng(0)
    covariance = kernel(runs, np.diag(5**0.5 * rates), "matern52")
    prior = covariance(runs) + 1e-10 * np.eye(len(runs))
    between = np.median(1 / np.linalg.inv(prior).diagonal())
    # What the runs leave open is the fine detail, so the radii of the frequencies are spaced evenly in the logarithm
    # far into it, and weighted by the kernel's spectrum.
    radii, directions = (
        np.geomspace(0.2, 20 * max(len(runs) ** (1 / d), d), _FREQUENCIES),
        rng.normal(size=(d, _FREQUENCIES)),
    )
    power = d * np.log(radii) - (2.5 + d / 2) * np.log(5 + radii**2)
    frequencies = rates[:, None] * directions / np.linalg.norm(directions, axis=0) * radii
    amplitudes = np.exp((power - power.max()) / 2)
    weights = np.linalg.solve(
        prior + (1e-3 + at_runs) * between * np.eye(len(runs)), Correlation(frequencies, amplitudes).waves(runs)
    )
    return Correlation(frequencies, amplitudes, lambda u: covariance(u) @ weights)
