"""Recursive co-kriging (Kennedy and O'Hagan; Le Gratiet)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from mfkit.data.level import Level, require_runs, tiers
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import GpSettings, Kriged


@dataclass(frozen=True)
class Ar1(GpSettings, Surrogate):
    """Each level is a multiple of the one below plus a GP. Sources of equal fidelity enter side by side."""

    option = "ar1"

    def fit(self, levels: Sequence[Level]) -> Kriged:
        ranks = tiers(levels)
        for tier, below in pairwise(ranks):
            for level in tier:
                require_runs(level, len(below) + 2, "surrogate=ar1", "surrogate=gpr")
        lower: list[Kriged] = []
        for tier in reversed(ranks):
            lower = [self.krige(level, lower) for level in tier]
        return lower[0]
