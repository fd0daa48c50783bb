"""Principal component analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mfkit.data.level import Level
from mfkit.dr import Embedding, Reduction
from mfkit.dr.linear import LinearBasis, principal
from mfkit.errors import MfkitError


@dataclass(frozen=True)
class Pca(Reduction):
    """Principal components.

    snapshots: whose runs give the basis: the target's (hf), the cheap ones (lf), all (mf), or one basis each (sf).
    ric: the share of their variance to keep.
    rank: keep this many modes instead, if there are as many.
    """

    option = "pca"
    snapshots: Literal["hf", "lf", "mf", "sf"] = "sf"
    ric: float = 0.999
    rank: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.ric <= 1 or (self.rank is not None and self.rank < 1):
            raise MfkitError("dr.ric must be above 0 and at most 1, such as 0.999, and dr.rank at least 1.")

    @property
    def common_mesh(self) -> bool:
        return self.snapshots != "sf"

    def fit(self, levels: Sequence[Level]) -> Embedding:
        if self.snapshots == "sf":
            full = [principal(level.y) for level in levels]
            count = min(max(map(self._count, full)), *(len(basis.modes) for basis in full))
            bases = [basis.leading(count) for basis in full]
        else:
            levels = [levels[0], *(level.on_common_mesh() for level in levels[1:])]
            chosen = {"hf": levels[:1], "lf": levels[1:] or levels, "mf": levels}[self.snapshots]
            basis = principal(np.vstack([level.y for level in chosen]))
            bases = [basis.leading(self._count(basis))] * len(levels)
        latents = (level.with_outputs(basis.encode(level.y)) for level, basis in zip(levels, bases, strict=True))
        return Embedding(tuple(bases), tuple(latents))

    def _count(self, basis: LinearBasis) -> int:
        return self.rank or basis.count(self.ric)
