"""A tensorised GP as the residual model."""

from dataclasses import dataclass

from mfkit.residuals import Residual
from mfkit.surrogates.tenscov import TensCovSettings


@dataclass(frozen=True)
class TensCovResidual(TensCovSettings, Residual):
    """Predict what the basis misses with one GP for the whole field."""

    option = "tenscov"
