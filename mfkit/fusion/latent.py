"""The fusion family: reduce every level, align, fit one multi-fidelity surrogate to the latents, decode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mfkit.aligners import Aligner
from mfkit.aligners.none import NoAligner
from mfkit.data.contract import Predictor, Runs
from mfkit.data.estimate import Estimate
from mfkit.data.frame import SMALL_FIELD
from mfkit.data.level import Level
from mfkit.dr import Codec, Reduction
from mfkit.dr.none import IdentityCodec, NoReduction
from mfkit.dr.pca import Pca
from mfkit.errors import MfkitError
from mfkit.fusion import Pipeline
from mfkit.residuals import Residual
from mfkit.residuals.none import NoResidual
from mfkit.surrogates import Surrogate
from mfkit.surrogates.ar1 import Ar1


@dataclass(frozen=True, eq=False)
class Decoded(Predictor):
    """A model of `rank` latents, decoded, plus a model of what the codec leaves out."""

    surrogate: Predictor
    codec: Codec
    residual: Predictor
    rank: int

    def predict(self, u: np.ndarray, runs: Runs, spread: bool) -> Estimate:
        return self.codec.decode(self.surrogate.predict(u, {}, spread)) + self.residual.predict(u, {}, spread)

    def describe(self) -> dict[str, Any]:
        return {"latents": self.rank, **self.surrogate.describe()}


@dataclass(frozen=True)
class Fusion(Pipeline):
    """Fit a multi-fidelity surrogate to the latents of all sources."""

    option = "fusion"
    dr: Reduction = field(default_factory=Pca)
    aligner: Aligner = field(default_factory=NoAligner)
    surrogate: Surrogate = field(default_factory=Ar1)
    residual: Residual = field(default_factory=NoResidual)

    @property
    def common_mesh(self) -> bool:
        return self.dr.common_mesh

    def fit(self, levels: Sequence[Level]) -> Predictor:
        frame = levels[0].frame
        if (
            isinstance(self.dr, NoReduction)
            and frame
            and frame.mesh.size > SMALL_FIELD
            and not self.surrogate.whole_field
        ):
            raise MfkitError(
                f"surrogate={self.surrogate.option} with dr=none would fit each of {frame.mesh.size:,} nodes; "
                f"the limit is {SMALL_FIELD}. Use dr=pca, or method=auto."
            )
        embedding = self.dr.fit(levels)
        codec, (target, *cheap) = embedding.codecs[0], embedding.latents
        surrogate = self.surrogate.fit([target, *(self.aligner.align(level, target) for level in cheap)])
        if isinstance(codec, IdentityCodec):
            return surrogate
        left = levels[0].with_outputs(levels[0].y - codec.decode(Estimate(target.y)).mean)
        return Decoded(surrogate, codec, self.residual.fit([left]), target.y.shape[1])
