"""The primitives in numpy. Each acts on the last axis of its operands, whose other axes count queries.

All are analytic in complex operands and branch on the real part, so a complex step gives exact derivatives. A function
that takes *tables* (operands that do not depend on the queries) works on those once, and returns the function to call.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

Function = Callable[..., np.ndarray]

#: numpy orders complex numbers by their real parts first.
ELEMENTWISE: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("add", "subtract", "multiply", "divide", "power", "minimum", "maximum")},
    **{name: getattr(np, name) for name in ("exp", "log", "sqrt", "sin", "tanh", "where")},
    "less": lambda a, b: 1.0 * (a.real < b.real),
}
REDUCTIONS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
FAMILIES = ("squared_exponential", "matern32", "matern52", "matern52_product", "squared_distance")

_WIDENED = 2**25  # float32 matrices up to this size are used in float64
FAR = 60.0  # exp(-60) is nothing, and exp is several times slower where it underflows


def reduce(function: str) -> Function:
    return partial(REDUCTIONS[function].reduce, axis=-1, keepdims=True)


def concatenate(*parts: np.ndarray) -> np.ndarray:
    leading = {part.shape[:-1] for part in parts}
    if len(leading) > 1:
        shape = np.broadcast_shapes(*leading)
        parts = tuple(np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts)
    return np.concatenate(parts, axis=-1)


def take(index: np.ndarray) -> Function:
    return lambda x: x.take(index[0], axis=-1)


def split(count: int) -> Function:
    return lambda x: x.reshape(len(x) * count, x.shape[1] // count)


def join(count: int) -> Function:
    return lambda x: x.reshape(len(x) // count, x.shape[1] * count)


def matmul(matrix: np.ndarray, outer: int = 1, inner: int = 1) -> Function:
    """y[o, j, i] = sum_k x[o, k, i] matrix[k, j], where a row of x is an array (outer, k, inner) laid out flat."""
    if matrix.size <= _WIDENED:
        matrix = matrix.astype(float, copy=False)

    def product(x: np.ndarray) -> np.ndarray:
        if x.dtype.kind == "c":
            return product(x.real.copy()) + 1j * product(x.imag.copy())
        if matrix.dtype.char == "f":
            return (x.astype(np.float32) @ matrix).astype(float)
        return x.dot(matrix) if x.ndim == 2 else np.tensordot(x, matrix, 1)

    def along_axis(x: np.ndarray) -> np.ndarray:
        blocks = x.reshape(-1, len(matrix), inner).swapaxes(1, 2)
        return product(blocks).swapaxes(1, 2).reshape(*x.shape[:-1], outer * matrix.shape[1] * inner)

    return product if outer == inner == 1 else along_axis


def kernel(centres: np.ndarray, metric: np.ndarray, family: str) -> Function:
    """A function of the gap g = (x - centre) `metric` between each query and each of the `centres`."""
    if not len(metric.T):
        return lambda x: np.full((len(x), len(centres)), float(family != "squared_distance"))
    middle = centres.mean(0)
    places = (centres - middle) @ metric
    if family in ("matern52_product", "squared_distance"):
        of_gaps = _product_of_materns if family == "matern52_product" else _sum_of_squares
        columns = np.ascontiguousarray(places.T)
        return lambda x: of_gaps((x - middle).dot(metric), columns)

    # |a - b|^2 = [a, a^2] . [-2 b, 1] + |b|^2 is one matrix product.
    terms, own = np.vstack([-2 * places.T, np.ones(places.T.shape)]), (places * places).sum(1)

    def evaluate(x: np.ndarray) -> np.ndarray:
        place = (x - middle).dot(metric)
        squared = np.concatenate([place, place * place], axis=1).dot(terms)
        squared += own
        return radial(family, squared)[0]

    return evaluate


def radial(family: str, squared: np.ndarray) -> tuple[np.ndarray, Callable[[], np.ndarray]]:
    """The correlation k at the `squared` distances s, which it overwrites, and a function for -2 dk/ds."""
    real = squared.real
    if family == "squared_exponential":
        np.minimum(real, FAR, out=real)
        value = np.exp(np.negative(squared, out=squared), out=squared)
        return value, lambda: 2 * value
    np.maximum(real, 1e-30, out=real)
    np.minimum(real, FAR**2, out=real)
    term = np.sqrt(squared)
    decay = np.negative(term)
    np.exp(decay, out=decay)
    term += 1.0
    if family == "matern32":
        return np.multiply(term, decay, out=term), lambda: decay
    squared *= 1 / 3
    squared += term
    squared *= decay
    return squared, lambda: term * decay * (1 / 3)


def _product_of_materns(places: np.ndarray, columns: np.ndarray) -> np.ndarray:
    total = np.zeros((len(places), columns.shape[1]), places.dtype)
    value = np.ones_like(total)
    for ours, theirs in zip(places.T, columns, strict=True):
        gap = ours[:, None] - theirs
        gap = gap * np.sign(gap.real) if gap.dtype.kind == "c" else np.abs(gap, out=gap)
        total += gap
        value *= (gap * (1 / 3) + 1) * gap + 1
    return value * np.exp(-total)


def _sum_of_squares(places: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Column by column, which is exact near 0."""
    total = np.zeros((len(places), columns.shape[1]), places.dtype)
    for ours, theirs in zip(places.T, columns, strict=True):
        gap = ours[:, None] - theirs
        gap *= gap
        total += gap
    return total


def interpolate(images: np.ndarray, *points: np.ndarray, side: int, slopes: bool = False) -> list[np.ndarray]:
    """Each of the `images` (n, side^k) of the unit cube at its own points, by multilinear interpolation.

    `points` are k coordinates (n, q). Gives the values (n, q) and then, with `slopes`, their derivative along each
    axis. The edge values continue outward.
    """
    index, flat, parts, inside = np.arange(len(images))[:, None], images.ravel(), [], []
    for coordinate in points:
        scaled = coordinate * (side - 1)
        clipped = np.fmin(np.fmax(scaled.real, 0), side - 1)
        corner = np.minimum(clipped.astype(np.int32), side - 2)
        inside.append(clipped == scaled.real)
        part = clipped - corner.astype(clipped.dtype)
        parts.append(part + 1j * scaled.imag * inside[-1] if scaled.dtype.kind == "c" else part)
        index = index * side + corner

    def blend(axis: int, offset: int) -> list[np.ndarray]:
        if axis == len(points):
            return [flat[offset:].take(index)]
        lower, upper = blend(axis + 1, offset), blend(axis + 1, offset + side ** (len(points) - 1 - axis))
        steps = [above - below for below, above in zip(lower, upper, strict=True)]
        value, *others = (below + parts[axis] * step for below, step in zip(lower, steps, strict=True))
        return [value, steps[0], *others] if slopes else [value]

    value, *steps = blend(0, 0)
    return [value, *(step * (side - 1) * within for step, within in zip(steps, inside, strict=False))]


def neighbour_weights(points: np.ndarray, count: int) -> Function:
    """The weights (n, N) that best rebuild each query from its `count` nearest `points` (Roweis and Saul, 2000)."""
    return lambda x: mixing_weights(x, points, squared_distances(x.real, points), count)


def mixing_weights(x: np.ndarray, points: np.ndarray, distances: np.ndarray, count: int) -> np.ndarray:
    """`neighbour_weights`, with the neighbours chosen by the given `distances` (n, N)."""
    near = np.argpartition(distances, count - 1, axis=1)[:, :count]
    gaps = x[:, None] - points[near]
    gram = gaps @ gaps.transpose(0, 2, 1)
    trace = np.trace(gram, axis1=1, axis2=2)
    gram += np.where(trace.real > 0, 1e-3 * trace, 1)[:, None, None] * np.eye(count)
    weights = np.linalg.solve(gram, np.ones((len(x), count, 1)))[:, :, 0]
    mix = np.zeros(distances.shape, weights.dtype)
    np.put_along_axis(mix, near, weights / weights.sum(1, keepdims=True), axis=1)
    return mix


def geodesic(points: np.ndarray, paths: np.ndarray, count: int) -> Function:
    """The shortest way (n, N) from each query to each point: to one of the `count` nearest, then along `paths`."""

    def evaluate(x: np.ndarray) -> np.ndarray:
        distances = np.sqrt(squared_distances(x, points))
        shortest = np.full(distances.shape, np.inf, distances.dtype)
        for near in np.argpartition(distances.real, count - 1, axis=1)[:, :count].T:
            shortest = np.minimum(shortest, distances[np.arange(len(x)), near, None] + paths[near])
        return shortest

    return evaluate


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(len(a), len(b)), by one matrix product."""
    squared = (a * a).sum(1)[:, None] - 2 * a @ b.T + (b * b).sum(1)
    np.maximum(squared.real, 0, out=squared.real)
    return squared
