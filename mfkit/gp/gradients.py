"""Fitting to derivatives, as pseudo-runs: the slope g along an input becomes the value y + g h, a small step h away.

A method that interpolates its runs then has that slope, whatever its kernel. This is indirect gradient-enhanced
kriging (Chung and Alonso, 2002). Pseudo-runs exist only inside `WithGradients.fit`, so nothing else counts them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfkit.core.contract import Learner, Predictor
from mfkit.core.folds import units
from mfkit.core.level import Level
from mfkit.gp.likelihood import NUGGET

#: A share of each input's range. A longer step errs by the curvature, and a shorter one drowns in a GP's nugget.
STEP = 2e-3
#: A run and its pseudo-run differ by a variance of about STEP^2, which the usual nugget would blur.
_NUGGET = 1e-12


@dataclass(frozen=True)
class WithGradients(Learner):
    """The `learner`, fitted to the runs and to the pseudo-runs of their gradients."""

    learner: Learner

    @property
    def common_mesh(self) -> bool:
        return self.learner.common_mesh

    def fit(self, levels: Sequence[Level]) -> Predictor:
        if all(level.gradients is None for level in levels):
            return self.learner.fit(levels)
        token = NUGGET.set(_NUGGET)
        try:
            return self.learner.fit([with_pseudo_runs(level) for level in levels])
        finally:
            NUGGET.reset(token)


def with_pseudo_runs(level: Level) -> Level:
    """The level with a further run for each known derivative, in the hold-out group of the run that it belongs to."""
    if level.gradients is None:
        return level
    runs, columns = np.nonzero(np.isfinite(level.gradients))
    spacing = (len(level) + len(runs)) ** (-1 / level.u.shape[1])
    step = min(STEP, 0.1 * spacing)
    steps = np.where(level.u[runs, columns] + step <= level.box[columns, 1], step, -step)
    u = level.u[runs] + steps[:, None] * np.eye(level.u.shape[1])[columns]
    y = level.y[runs] + (steps * level.gradients[runs, columns])[:, None]
    is_new = level.find(u) < 0

    groups = np.empty(len(level), int)
    for number, rows in enumerate(units(level)):
        groups[rows] = number
    owners = np.concatenate([np.arange(len(level)), runs[is_new]])
    copies = replace(level, groups=groups, gradients=None).rows(owners)
    u, y = np.vstack([level.u, u[is_new]]), np.vstack([level.y, y[is_new]])
    # A run and its pseudo-runs share one error. As independent noise it would hide the slope between them.
    noise = None if copies.noise is None else np.where(np.isin(owners, runs), 0.0, copies.noise)
    if noise is not None and not noise.any():
        noise = None
    return replace(copies, u=u, y=y, common=None if level.common is None else y, noise=noise)
