"""The linear model of coregionalisation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.level import Level, require_runs
from mfkit.errors import MfkitError
from mfkit.gp.algebra import Product, Sum
from mfkit.gp.coregional import Coregional
from mfkit.gp.kernels import Family, Kernel, Stationary
from mfkit.surrogates import Surrogate
from mfkit.surrogates.joint import JointGp, fit_joint, stacked_inputs


@dataclass(frozen=True)
class Lmc(Surrogate):
    """Every source is its own mean plus a mix of a few GPs that all sources share.

    kernel: the correlation between inputs.
    terms: how many GPs are mixed, each with its own length scales; 1 to 4.
    """

    option = "lmc"
    kernel: Family = "matern52"
    terms: int = 2

    def __post_init__(self) -> None:
        if not 1 <= self.terms <= 4:
            raise MfkitError(f"surrogate.terms must be from 1 to 4, not {self.terms}.")

    def fit(self, levels: Sequence[Level]) -> JointGp:
        require_runs(levels[0], 3 if len(levels) > 1 else 1, "surrogate=lmc", "surrogate=gpr")
        x, columns = stacked_inputs(levels)
        # Later terms start smaller and smoother, as the differences between sources usually are.
        terms: list[Kernel] = [
            Product(Stationary(columns, self.kernel, 1.0 + q), Coregional(x.shape[1] - 1, len(levels), 0.1**q))
            for q in range(self.terms)
        ]
        factors = np.array([np.ones(levels[0].y.shape[1]), *(_factors(level, levels[0]) for level in levels[1:])])
        fits = (fit_joint(Sum(*terms), levels, j, each, True) for j, each in enumerate(factors.T))
        return JointGp(levels[0].name, tuple(fits))


def _factors(level: Level, target: Level) -> np.ndarray:
    """Per column, the factor that gives `level` the target's spread and sign, for which the priors are written."""
    from scipy.spatial import cKDTree

    nearest = level.y[cKDTree(level.u).query(target.u)[1]]
    opposed = ((target.y - target.y.mean(0)) * (nearest - nearest.mean(0))).sum(0) < 0
    spread = level.y.std(0)
    return (
        np.where(opposed, -1, 1) * target.y.std(0) / np.where(spread > 1e-12 * np.abs(level.y).max(0), spread, np.inf)
    )
