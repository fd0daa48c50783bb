"""A quick Gaussian process of one source's runs, by which their design is judged whatever the method."""

import numpy as np

from mfkit.core.level import Level
from mfkit.dr.linear import principal
from mfkit.gp.algebra import Scaled, Sum
from mfkit.gp.fitting import condition, fit_gp
from mfkit.gp.geometry import plane, unknown
from mfkit.gp.kernels import Kernel, Linear
from mfkit.gp.posterior import Posterior


def sketch(level: Level, features: np.ndarray | None = None) -> Posterior:
    """A GP of all of the level's outputs, on its inputs and then any `features` (n, k), in which it is linear."""
    kernel, x = _kernel(level), level.u
    if features is not None:
        x = np.hstack([x, features])
        kernel = Sum(kernel, Scaled(Linear(tuple(range(level.u.shape[1], x.shape[1]))), 3.0, 3.0))
    return fit_gp(kernel, x, level.y, noise="none" if level.exact else "auto", pooled=True, searched_rows=150)


def rough_sketch(level: Level, noise: float = 1e-4) -> Posterior:
    """The same without features, at the parameters that are expected before any search."""
    kernel = _kernel(level)
    return condition(kernel, kernel.priors()[:, 0], level.u, level.y, noise=noise)


def leading_scores(y: np.ndarray, count: int) -> np.ndarray:
    """The runs' leading principal components (n, at most `count`), with a total variance of about 1."""
    basis = principal(y)
    return basis.leading(count).encode(y) * np.sqrt(len(y)) / (np.linalg.norm(basis.singular) or 1.0)


def _kernel(level: Level) -> Kernel:
    return Sum(unknown(level, level.columns, "matern52", bends=False), plane(level, level.columns))
