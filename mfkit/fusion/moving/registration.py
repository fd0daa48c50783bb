"""Finding the warps that line up the features of all runs together.

No feature is ever located. The warps minimise what a GP over the inputs cannot explain in the aligned images, and are
themselves smooth in the inputs. So a run without a shock takes the warp of its neighbours, and shocks may appear, split
and merge.
"""

from dataclasses import dataclass

import numpy as np

from mfkit.fusion.moving import warp
from mfkit.fusion.moving.canvas import blurred, grid, read
from mfkit.gp.kernels import Stationary

_BLURS = {1: (0.03, 0.015, 0.007), 2: (0.05, 0.025, 0.012), 3: (0.06, 0.03, 0.015)}  # coarse to fine
_POINTS = {1: 300, 2: 800, 3: 1500}
_STEPS = 20
_TERMS = 40  # smooth functions of the inputs that an amplitude may follow
_UNIT = 0.1  # a typical displacement, as a share of the canvas
_UNEXPLAINED = 0.1  # share of an aligned image's variance that need not be smooth in the inputs


@dataclass(frozen=True, eq=False)
class Template:
    """Aligned `images` (n, *shape) for the runs to match, and the `shifts` that are expected to do so."""

    images: np.ndarray
    shifts: np.ndarray


def register(
    images: np.ndarray,
    u: np.ndarray,
    density: np.ndarray,
    stiffness: float,
    flatten: float = 0.7,
    template: Template | None = None,
) -> np.ndarray:
    """The shifts of the images (n, *shape) of runs at `u` (n, d), which is in units of its length scales.

    density: the weight of each grid point in the error.
    stiffness: the price of a typical displacement, in log squared error.
    flatten: the share of the smooth background that is taken out first, so that small sharp features count.
    """
    from scipy.optimize import minimize

    n, axes = len(images), images.ndim - 1
    cells, weights = _telling_cells(images, density)
    points = grid(images.shape[1:])[:, cells]
    waves, sizes = warp.basis(points), _UNIT * warp.spectrum(axes)
    expected = np.zeros((n, axes * len(sizes))) if template is None else template.shifts
    start = (points[:, None] + expected.reshape(n, axes, -1).swapaxes(0, 1) @ waves).astype(np.float32)
    waves = (waves * sizes[:, None]).astype(np.float32)
    trends, roughness = (each.astype(np.float32) for each in _over_inputs(u, template is not None))
    scale = float(images.std(0).max()) or 1.0

    def band(values: np.ndarray, width: float) -> np.ndarray:
        values = ((values - values.mean()) / scale).astype(np.float32)
        return np.ascontiguousarray(blurred(values, width) - flatten * blurred(values, 3 * width))

    def cost(flat: np.ndarray, seen: np.ndarray, wanted: np.ndarray | float) -> tuple[float, np.ndarray]:
        moves = trends @ (flat.reshape(axes, -1, len(sizes)).astype(np.float32) @ waves)
        values, *slopes = read(seen, start + moves, slopes=True)
        values -= wanted
        pull = (roughness @ values) * weights
        misfit = max(float((pull * values).sum(dtype=float)), 1e-12)
        gradient = trends.T @ (np.array(slopes) * pull) @ waves.mT
        return np.log(misfit) + stiffness * flat @ flat, 2 * (gradient.ravel() / misfit + stiffness * flat)

    found = np.zeros(axes * trends.shape[1] * len(sizes))
    for width in _BLURS[axes]:
        wanted = 0.0 if template is None else band(template.images, width).reshape(n, -1)[:, cells]
        limits = {"maxfun": _STEPS, "maxiter": _STEPS}
        found = minimize(cost, found, (band(images, width), wanted), "L-BFGS-B", jac=True, options=limits).x
    return expected + (trends @ found.reshape(axes, -1, len(sizes)) * sizes).swapaxes(0, 1).reshape(n, -1)


def _telling_cells(images: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the grid points, denser where the images vary, with weights that undo that preference."""
    chance = (np.sqrt(density) * blurred(images.std(0, dtype=float)[None], 0.03)[0]).ravel() + 1e-300
    chance /= chance.sum()
    count = _POINTS[density.ndim]
    cells, repeats = np.unique(np.searchsorted(chance.cumsum(), (np.arange(count) + 0.5) / count), return_counts=True)
    weights = repeats * density.ravel()[cells] / chance[cells]
    return cells, (weights / weights.sum()).astype(np.float32)


def _over_inputs(u: np.ndarray, anchored: bool) -> tuple[np.ndarray, np.ndarray]:
    """Smooth functions (n, t) of the inputs, and the quadratic form (n, n) that measures what is not smooth.

    Without a template to anchor them the warps average to nothing, and the mean image is free.
    """
    n, d = u.shape
    centre, kernel = np.eye(n) - 1 / n, Stationary(tuple(range(d)))
    near, far = (centre @ kernel.matrix(np.full(d, np.log(length)), u, u) @ centre for length in (1.0, 2.0))
    energy, vectors = np.linalg.eigh(near)
    kept = slice(-1, -1 - min(_TERMS, n - 1), -1)
    trends = vectors[:, kept] * np.sqrt(n * np.maximum(energy[kept], 0) / energy[-1])
    roughness = np.linalg.inv(far / _UNEXPLAINED + np.eye(n))
    if anchored:
        return np.column_stack([np.ones(n), trends / 2]), roughness - 0.9 / n
    return trends, roughness - 1 / n
