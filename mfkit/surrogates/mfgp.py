"""The multi-fidelity GP of Liu, Ong, Cai and Wang (2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.level import Level, require_runs
from mfkit.gp.algebra import Product, Scaled, Sum
from mfkit.gp.coregional import Loadings, OneSource
from mfkit.gp.kernels import Family, Stationary
from mfkit.surrogates import Surrogate
from mfkit.surrogates.joint import JointGp, fit_joint, stacked_inputs


@dataclass(frozen=True)
class Mfgp(Surrogate):
    """One GP over all sources: a global trend that they share, plus local residuals of which a fitted part is shared.

    kernel: the correlation between inputs.
    """

    option = "mfgp"
    kernel: Family = "squared_exponential"

    def fit(self, levels: Sequence[Level]) -> JointGp:
        require_runs(levels[0], 3, "surrogate=mfgp")
        x, columns = stacked_inputs(levels)
        source, count, local = x.shape[1] - 1, len(levels), Stationary(columns, self.kernel, 0.3)
        # The odds of the shared residual against the private ones are omega / (1 - omega).
        residual = Sum(Scaled(local), *(Product(local, OneSource(source, count, index=i)) for i in range(count)))
        kernel = Sum(
            Product(Stationary(columns, self.kernel), Loadings(source, count)),
            Product(residual, Loadings(source, count, shared=0.3)),
        )
        spreads = np.array([level.y.std(0) for level in levels])
        factors = np.divide(spreads[0], spreads, out=np.ones_like(spreads), where=spreads > 0)
        return JointGp(
            levels[0].name, tuple(fit_joint(kernel, levels, j, each, True) for j, each in enumerate(factors.T))
        )
