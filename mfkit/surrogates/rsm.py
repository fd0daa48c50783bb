"""Response surfaces: polynomials by least squares."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import ErrorTerm, Estimate
from mfkit.core.level import Level, require_runs
from mfkit.errors import MfkitError
from mfkit.gp.fitting import independent_columns
from mfkit.gp.trends import polynomial
from mfkit.graph.tensor import Values, side_by_side, total
from mfkit.surrogates.candidate import Candidate, well_posed


@dataclass(frozen=True, eq=False)
class Regression(Predictor):
    """For each of k columns, a polynomial in the input `columns` plus a multiple of that column of each `lower` model.

    With p terms, `beta` is (k, p) and `roots` (k, p, p) are roots of its covariance. `scatter` (k,) is the variance
    around the fit, less any stated noise, and `residuals` (n, k) are each run's error when it is left out.
    """

    columns: tuple[int, ...]
    order: int
    lower: tuple[Predictor, ...]
    beta: np.ndarray
    roots: np.ndarray
    scatter: np.ndarray
    residuals: np.ndarray

    def predict(self, u: Values, runs: Runs) -> Estimate:
        below = [model.predict(u, {}).without_noise() for model in self.lower]
        terms = polynomial(u[:, self.columns], self.order)
        designs = [_design(terms, [each.mean for each in below], j) for j in range(len(self.beta))]
        mean = side_by_side([design @ beta[:, None] for design, beta in zip(designs, self.beta, strict=True)])
        unsure = [((x @ root) ** 2).sum(1, keepdims=True) for x, root in zip(designs, self.roots, strict=True)]
        passed_on = [self.beta[:, term] ** 2 * each.variance() for term, each in enumerate(below, 1)]
        return Estimate(mean, (ErrorTerm(total([self.scatter + side_by_side(unsure), *passed_on])),))


def _design(terms: Values, below: Sequence[Values], column: int) -> Values:
    return side_by_side([terms[:, :1], *(each[:, [column]] for each in below), terms[:, 1:]])


def term_count(level: Level, order: int) -> int:
    """How many monomials a polynomial of `order` has in the inputs that vary over `level`."""
    return comb(len(level.columns) + order, order)


def regress(level: Level, order: int, lower: Sequence[Predictor] = ()) -> Regression:
    """Least squares for each column of `level`. A term that the runs do not determine gets the coefficient 0."""
    below = [model.mean(level.u) for model in lower]
    terms = polynomial(level.u.take(level.columns, 1), order)
    (n, k), p = level.y.shape, terms.shape[1] + len(lower)
    beta, roots, scatter, residuals = np.zeros((k, p)), np.zeros((k, p, p)), np.zeros(k), np.empty((n, k))
    for j, y in enumerate(level.y.T):
        design = _design(terms, below, j)
        used = independent_columns(design)
        basis, triangle = np.linalg.qr(design[:, used])
        root, along = np.linalg.inv(triangle), basis.T @ y
        misfit, free = y - basis @ along, 1 - (basis**2).sum(1)
        scatter[j] = misfit @ misfit / max(n - len(used), 1)
        beta[j, used], roots[j, used, : len(used)] = root @ along, root * np.sqrt(scatter[j])
        residuals[:, j] = np.where(free > 1e-10, misfit / np.maximum(free, 1e-10), np.inf)
    if level.noise is not None:
        scatter = np.maximum(scatter - level.noise.mean(), 0)
    return Regression(level.columns, order, tuple(lower), beta, roots, scatter, residuals)


@dataclass(frozen=True)
class Rsm(Candidate):
    """A polynomial response surface of the most trusted source alone.

    order: the highest total degree, 0 to 3.
    """

    option = "rsm"
    order: int = 2

    def __post_init__(self) -> None:
        if not 0 <= self.order <= 3:
            raise MfkitError(f"The order of surrogate=rsm must be 0, 1, 2 or 3, not {self.order}.")

    @property
    def label(self) -> str:
        return f"rsm order {self.order}"

    def eligible(self, levels: Sequence[Level]) -> bool:
        target = levels[0]
        return term_count(target, self.order) <= len(target) - 2 and well_posed(
            polynomial(target.u.take(target.columns, 1), self.order)
        )

    def fit(self, levels: Sequence[Level]) -> Regression:
        needed = term_count(levels[0], self.order) + 1
        require_runs(levels[0], needed, f"surrogate=rsm of order {self.order}", "a lower surrogate.order")
        return regress(levels[0], self.order)
