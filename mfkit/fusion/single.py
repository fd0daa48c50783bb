"""The single-fidelity family."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mfkit.data.contract import Predictor
from mfkit.data.level import Level
from mfkit.dr import Reduction
from mfkit.dr.pca import Pca
from mfkit.fusion import Pipeline
from mfkit.fusion.latent import Fusion
from mfkit.residuals import Residual
from mfkit.residuals.none import NoResidual
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import Gpr


@dataclass(frozen=True)
class Single(Pipeline):
    """Use the most trusted source alone."""

    option = "single"
    dr: Reduction = field(default_factory=Pca)
    surrogate: Surrogate = field(default_factory=Gpr)
    residual: Residual = field(default_factory=NoResidual)

    def fit(self, levels: Sequence[Level]) -> Predictor:
        return Fusion(dr=self.dr, surrogate=self.surrogate, residual=self.residual).fit(levels[:1])
