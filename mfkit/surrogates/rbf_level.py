"""Radial basis functions with the level as one more input (Mifsud et al.)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.data.contract import Predictor, Runs
from mfkit.data.estimate import Estimate
from mfkit.data.level import Level
from mfkit.errors import MfkitError
from mfkit.surrogates import Surrogate
from mfkit.surrogates.joint import stacked_inputs
from mfkit.surrogates.rbf import Basis, Interpolant, interpolate


@dataclass(frozen=True, eq=False)
class LevelInterpolant(Predictor):
    """An `interpolant` of the inputs and the level, read at the target's level."""

    interpolant: Interpolant

    def predict(self, u: np.ndarray, runs: Runs, spread: bool) -> Estimate:
        return self.interpolant.predict(np.column_stack([u, np.zeros(len(u))]), {}, spread)


@dataclass(frozen=True)
class RbfLevel(Surrogate):
    """Interpolate the runs of all sources at once. Separate bases therefore need an aligner.

    basis: the function of distance.
    reach: the distance from the most to the least trusted source, where each input spans 1.
    """

    option = "rbf_level"
    basis: Basis = "cubic"
    reach: float = 1.0

    def __post_init__(self) -> None:
        if not 1e-3 <= self.reach <= 1e3:
            raise MfkitError(f"surrogate.reach must lie from 0.001 to 1000, not {self.reach}.")

    def fit(self, levels: Sequence[Level]) -> LevelInterpolant:
        x, _ = stacked_inputs(levels)
        x[:, -1] *= self.reach / max(len(levels) - 1, 1)
        return LevelInterpolant(interpolate(x, np.vstack([level.y for level in levels]), self.basis))
