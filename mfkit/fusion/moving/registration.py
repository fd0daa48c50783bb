"""Finding the warps that line up the features of all runs together.

No feature is ever located. The warps minimise what a GP over the inputs cannot explain in the aligned images, and are
themselves smooth in the inputs. So a run without a shock takes the warp of its neighbours, and shocks may appear, split
and merge.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.fusion.moving import warp
from mfkit.fusion.moving.canvas import blurred, grid, read
from mfkit.gp.kernels import Stationary

_BLURS = {1: (0.03, 0.015, 0.007), 2: (0.05, 0.025, 0.012), 3: (0.06, 0.03, 0.015)}  # coarse to fine
_WIDE_BLURS = (0.12, 0.05)
_SPARSE_RUNS = 60  # with more, each run has a neighbour whose features overlap its own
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


@dataclass(frozen=True, eq=False)
class _Search:
    """The cost of warps at q sample points. Its parameters are standard normal under the prior."""

    stiffness: float
    start: np.ndarray  # (k, n, q): where the expected warps take the points
    weights: np.ndarray  # (q,)
    waves: np.ndarray  # (k, terms, q): displacement per unit of each amplitude
    trends: np.ndarray  # (n, t): the functions of the inputs that an amplitude follows
    roughness: np.ndarray  # (n, n)

    def amplitudes(self, flat: np.ndarray) -> np.ndarray:
        """(k, t, terms)."""
        return flat.reshape(len(self.waves), self.trends.shape[1], -1)

    def cost(self, flat: np.ndarray, images: np.ndarray, wanted: np.ndarray | float) -> tuple[float, np.ndarray]:
        moves = self.trends @ (self.amplitudes(flat).astype(np.float32) @ self.waves)
        values, *slopes = read(images, self.start + moves, slopes=True)
        values -= wanted
        pull = (self.roughness @ values) * self.weights
        misfit = max(float((pull * values).sum(dtype=float)), 1e-12)
        gradient = self.trends.T @ (np.array(slopes) * pull) @ self.waves.mT
        return np.log(misfit) + self.stiffness * flat @ flat, 2 * (gradient.ravel() / misfit + self.stiffness * flat)

    def descend(self, stages: Sequence[tuple[np.ndarray, np.ndarray | float]]) -> tuple[float, np.ndarray]:
        """The cost and the parameters after a search on each stage's images in turn."""
        from scipy.optimize import minimize

        cost, flat = np.inf, np.zeros(self.waves[..., 0].size * self.trends.shape[1])
        for stage in stages:
            found = minimize(self.cost, flat, stage, "L-BFGS-B", jac=True, options={"maxfun": _STEPS})
            cost, flat = found.fun, found.x
        return cost, flat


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
    n, axes = len(images), images.ndim - 1
    cells, weights = _telling_cells(images, density)
    points, sizes = grid(images.shape[1:])[:, cells], _UNIT * warp.spectrum(axes)
    waves = warp.basis(points)
    expected = np.zeros((n, axes * len(sizes))) if template is None else template.shifts
    start = points[:, None] + expected.reshape(n, axes, -1).swapaxes(0, 1) @ waves
    trends, roughness = _over_inputs(u, template is not None)
    arrays = start, weights, waves * sizes[:, None], trends, roughness
    search = _Search(stiffness, *(each.astype(np.float32) for each in arrays))
    scale = float(images.std(0).max()) or 1.0

    def band(values: np.ndarray, width: float) -> np.ndarray:
        values = ((values - values.mean()) / scale).astype(np.float32)
        return np.ascontiguousarray(blurred(values, width) - flatten * blurred(values, 3 * width))

    stages = [
        (band(images, width), 0.0 if template is None else band(template.images, width).reshape(n, -1)[:, cells])
        for width in _BLURS[axes]
    ]
    tries = [search.descend(stages)]
    if template is None and n <= _SPARSE_RUNS:
        tries.append(search.descend([(_whereabouts(stages[-1][0], width), 0.0) for width in _WIDE_BLURS] + stages))
    found = search.amplitudes(min(tries, key=lambda each: each[0])[1])
    return expected + (trends @ found * sizes).swapaxes(0, 1).reshape(n, -1)


def _whereabouts(images: np.ndarray, width: float) -> np.ndarray:
    """A wide hump over the sharp features that only some runs have there. Humps overlap where the features do not."""
    detail = np.abs(images - blurred(images, _BLURS[images.ndim - 1][0]))
    humps = blurred(np.maximum(detail - np.median(detail, axis=0), 0), width)
    return np.ascontiguousarray(humps / (humps.mean(tuple(range(1, images.ndim)), keepdims=True) + 1e-30))


def _telling_cells(images: np.ndarray, density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A sample of the grid points, denser where the images vary, with weights that undo that preference."""
    chance = (np.sqrt(density) * blurred(images.std(0, dtype=float)[None], 0.03)[0]).ravel() + 1e-300
    chance /= chance.sum()
    count = _POINTS[density.ndim]
    cells, repeats = np.unique(np.searchsorted(chance.cumsum(), (np.arange(count) + 0.5) / count), return_counts=True)
    weights = repeats * density.ravel()[cells] / chance[cells]
    return cells, weights / weights.sum()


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
