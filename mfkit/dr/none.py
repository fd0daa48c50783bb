"""No reduction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.data.estimate import Estimate
from mfkit.data.level import Level
from mfkit.dr import Codec, Embedding, Reduction


@dataclass(frozen=True)
class IdentityCodec(Codec):
    def encode(self, y: np.ndarray) -> np.ndarray:
        return y

    def decode(self, latent: Estimate) -> Estimate:
        return latent


@dataclass(frozen=True)
class NoReduction(Reduction):
    """Model the values themselves."""

    option = "none"

    def fit(self, levels: Sequence[Level]) -> Embedding:
        latents = (levels[0], *(level.on_common_mesh() for level in levels[1:]))
        return Embedding((IdentityCodec(),) * len(levels), latents)
