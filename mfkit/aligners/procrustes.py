"""Procrustes alignment."""

from dataclasses import dataclass

import numpy as np

from mfkit.aligners import Aligner
from mfkit.data.level import Level, pairs
from mfkit.errors import MfkitError


@dataclass(frozen=True)
class Procrustes(Aligner):
    """Shift, rotate and scale the cheap latents to match the target's at the runs they share."""

    option = "procrustes"

    def align(self, level: Level, target: Level) -> Level:
        theirs, ours = pairs([target, level])
        if len(ours) < 2:
            raise MfkitError(
                f"aligner=procrustes needs at least 2 runs with the same inputs in '{target.name}' and '{level.name}'; "
                f"there are {len(ours)}. Use aligner=none, or method=auto."
            )
        a, b = level.y[ours], target.y[theirs]
        left, singular, right = np.linalg.svd((a - a.mean(0)).T @ (b - b.mean(0)), full_matrices=False)
        scale = singular.sum() / max(((a - a.mean(0)) ** 2).sum(), 1e-300)
        return level.with_outputs(scale * (level.y - a.mean(0)) @ left @ right + b.mean(0))
