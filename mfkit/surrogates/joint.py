"""One GP over the runs of all sources, with the source as one more input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.core.rows import SAME_INPUT
from mfkit.gp.fitting import condition, fit_gp
from mfkit.gp.kernels import Kernel
from mfkit.gp.posterior import Posterior
from mfkit.graph.tensor import Values, side_by_side
from mfkit.surrogates.gpr import by_column, gp_facts

_TUNED_RUNS = 600


@dataclass(frozen=True, eq=False)
class JointGp(Predictor):
    """A GP per column over all sources, read at the target, whose mean is the first trend term."""

    source: str
    posteriors: tuple[Posterior, ...]

    def predict(self, u: Values, runs: Runs) -> Estimate:
        trends = [np.eye(1, len(posterior.beta)) for posterior in self.posteriors]
        return by_column(self.posteriors, side_by_side([u, np.zeros((1, 1))]), trends)

    def describe(self) -> dict[str, Any]:
        return gp_facts(self.source, self.posteriors)


def stacked_inputs(levels: Sequence[Level]) -> tuple[np.ndarray, tuple[int, ...]]:
    """All runs' inputs with their level's index as a last column, and the input columns that vary."""
    u = np.vstack([level.u for level in levels])
    index = np.repeat(np.arange(len(levels)), [len(level) for level in levels])
    return np.column_stack([u, index]), tuple(np.flatnonzero(np.ptp(u, axis=0) > SAME_INPUT).tolist())


def fit_joint(kernel: Kernel, levels: Sequence[Level], column: int, factors: np.ndarray, own_means: bool) -> Posterior:
    """A GP for one `column` of all levels, each times its factor. It interpolates unless a noise is stated."""
    x, _ = stacked_inputs(levels)
    index = x[:, -1].astype(int)
    y = (np.concatenate([level.y[:, column] for level in levels]) * factors[index])[:, None]
    trend = np.eye(len(levels))[index] if own_means else np.ones((len(x), 1))
    stated = np.concatenate([np.zeros(len(level)) if level.noise is None else level.noise for level in levels])
    if len(x) <= _TUNED_RUNS or stated.any():
        return fit_gp(kernel, x, y, trend, stated=stated * factors[index] ** 2)
    # A plain random subset would lose most of the few trusted runs, so the levels take turns.
    rng = np.random.default_rng(0)
    rows = np.argsort(np.concatenate([rng.permutation(len(level)) for level in levels]), kind="stable")[:_TUNED_RUNS]
    return condition(kernel, fit_gp(kernel, x[rows], y[rows], trend[rows]).theta, x, y, trend)
