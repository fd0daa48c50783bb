"""Smooth warps of the unit cube that keep its faces in place.

A warp takes a point of the aligned image to where it lies in a run: x = a + displacement(a). It is given by `shifts`
(n, k * terms): for each axis, the amplitudes of products of a sine along that axis and cosines along the others.
"""

import numpy as np

from mfkit.fusion.moving.canvas import along_axes, blocks, grid, read

_WAVES = {1: 16, 2: 10, 3: 6}
_INVERSE_SIDES = {1: 200, 2: 32, 3: 14}
_REACH = 0.25  # the prior's correlation length, as a share of the canvas


def spectrum(axes: int) -> np.ndarray:
    """The prior's standard deviation (terms,) of each amplitude; their squares sum to 1."""
    waves = np.indices((_WAVES[axes],) * axes).reshape(axes, -1)
    sizes = 1 / (1 + (np.pi * _REACH) ** 2 * (waves**2).sum(0))
    return sizes / np.linalg.norm(sizes)


def basis(points: np.ndarray) -> np.ndarray:
    """The displacement (k, terms, q) of `points` (k, q) per unit of each amplitude."""
    axes = len(points)
    waves = np.indices((_WAVES[axes],) * axes).reshape(axes, -1)
    return np.array(
        [
            np.prod([_waves(points[axis], axes, axis == moved).T[waves[axis]] for axis in range(axes)], axis=0)
            for moved in range(axes)
        ]
    )


def displacement(shifts: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The displacement (k, n, size) of the points of a grid."""
    axes, line = len(shape), np.linspace(0, 1, shape[0])
    amplitudes = shifts.reshape(len(shifts), axes, *(_WAVES[axes],) * axes)
    fields = [
        along_axes(amplitudes[:, moved], [_waves(line, axes, axis == moved) for axis in range(axes)])
        for moved in range(axes)
    ]
    return np.reshape(fields, (axes, len(shifts), -1))


def align(images: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The aligned form of each of the images (n, *shape)."""
    shape, aligned = images.shape[1:], np.empty(images.shape)
    points = grid(shape)[:, None]
    for rows in blocks(len(images), points.size):
        aligned[rows] = read(images[rows], points + displacement(shifts[rows], shape))[0].reshape(-1, *shape)
    return aligned


def origins(shifts: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The points (k, n, m) of the aligned image that each warp takes to `places` (k, m).

    The warp is inverted on a coarse grid by a fixed count of damped steps, so the result is smooth in `shifts`.
    """
    shape = (_INVERSE_SIDES[len(places)],) * len(places)
    forward, points = displacement(shifts, shape), grid(shape)[:, None]

    def at(fields: np.ndarray, where: np.ndarray) -> np.ndarray:
        return np.array([read(field.reshape(-1, *shape), where)[0] for field in fields])

    back = -0.5 * forward
    for _ in range(12):
        back = 0.4 * back - 0.6 * at(forward, points + back)
    return places[:, None] + at(back, places[:, None])


def _waves(x: np.ndarray, axes: int, moved: bool) -> np.ndarray:
    angles = np.pi * x[:, None]
    return np.sin(angles * np.arange(1, _WAVES[axes] + 1)) if moved else np.cos(angles * np.arange(_WAVES[axes]))
