"""From a model of latents to a model of fields. Every family ends this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.core.mixture import mixture
from mfkit.dr import Codec, Embedding, Reduction
from mfkit.dr.cpca import ConstrainedBasis
from mfkit.dr.linear import LinearBasis
from mfkit.graph.tensor import Values
from mfkit.residuals import Residual
from mfkit.residuals.none import NoResidual
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import Gpr


@dataclass(frozen=True, eq=False)
class Decoded(Predictor):
    """A model of `rank` latents, decoded, plus a model of what the codec leaves out.

    Fresh runs are fields, so they reach the `surrogate` only if it `encodes_runs` itself.
    """

    surrogate: Predictor
    codec: Codec
    residual: Predictor
    rank: int
    encodes_runs: bool = False

    def predict(self, u: Values, runs: Runs) -> Estimate:
        latent = self.surrogate.predict(u, runs if self.encodes_runs else {})
        return self.codec.decode(latent) + self.residual.predict(u, {})

    def describe(self) -> dict[str, Any]:
        return {"latents": self.rank, **self.surrogate.describe()}

    def linear_basis(self) -> tuple[np.ndarray, Predictor] | None:
        if not isinstance(basis := self.codec, LinearBasis):
            return None
        modes = np.vstack([basis.modes, basis.cheap_modes]) if isinstance(basis, ConstrainedBasis) else basis.modes
        return modes, self.residual


@dataclass(frozen=True, eq=False)
class BasisAverage(Predictor):
    """The mean field of models on different bases. Its variance is the mean of theirs plus that of their means."""

    members: tuple[Predictor, ...]

    def predict(self, u: Values, runs: Runs) -> Estimate:
        return mixture(
            [member.predict(u, runs) for member in self.members], [1 / len(self.members)] * len(self.members)
        )

    def describe(self) -> dict[str, Any]:
        return {**self.members[0].describe(), "bases": len(self.members)}


def averaged(members: Sequence[Predictor]) -> Predictor:
    """The average of the models on a reduction's embeddings."""
    return members[0] if len(members) == 1 else BasisAverage(tuple(members))


def fit_latents(surrogate: Surrogate, levels: Sequence[Level]) -> Predictor:
    """`surrogate` on the latents of `levels`. A constant field has none, which no surrogate need provide for."""
    return (surrogate if levels[0].y.shape[1] else Gpr()).fit(levels)


def fit_residual(residual: Residual, dr: Reduction, levels: Sequence[Level], embedding: Embedding) -> Predictor:
    """A model of what the `embedding` of `levels` by `dr` leaves out of the target's runs. Mere rounding gets none."""
    target, latents = levels[0], embedding.latents[0].y
    left = target.y - embedding.codecs[0].decode(Estimate(latents)).mean
    rounding = np.linalg.norm(left) <= 1e-8 * np.linalg.norm(target.y - target.y.mean(0))
    if not rounding and not isinstance(residual, NoResidual):
        return residual.fit([target.with_outputs(left)])
    unseen = dr.held_out_errors(levels, latents.shape[1])
    errors = left if unseen is None else unseen
    if target.noise is not None and target.frame is not None and errors.any():
        # Stated noise is added to every method's error bars, so it must not count here too.
        noise_share = target.noise.mean() * target.mesh.size / (errors**2).sum(1).mean()
        errors = errors * np.sqrt(max(1 - noise_share, 0))
    return NoResidual().fit([target.with_outputs(errors)])
