"""Finding runs that diverged.

A run is doubted if it lies far from what the other runs predict, both by the spread of the source and by how well those
runs predict each other, and if neither a neighbour nor another source shows the same. So a stall or a resonance stays.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mfkit.core.level import Level, run_noise, thinned
from mfkit.validation.sketch import leading_scores, rough_sketch, sketch

_FEWEST_RUNS = 6
_BLOCK = 160  # runs that are screened together
_WITNESSES = 60  # the nearest runs, from which a suspect is predicted
_MOST_SUSPECTS = 8  # in a block
#: How far a doubted run is from its prediction, in spreads of its source. An expensive run is harder to give up, and
#: so is an unremarkable value at the end of a range, as where a polar's last point has stalled.
_FAR_IF_CHEAP, _FAR, _FAR_AT_EDGE = 1.0, 2.0, 3.5
_SURPRISE = 7.0  # the same in standard deviations of the prediction
_CHANCE = 0.005  # of accusing any of a few runs, whose errors follow a Student t
_OVER_NEIGHBOURS = 4.0  # the same over the largest held-out error among its neighbours
_ON_A_SLOPE = 3.0  # the factor on those limits for a run that carries on its neighbours' rise
_STEEPEST = 100  # a peak's height over that of its flank


@dataclass(frozen=True, eq=False)
class _Miss:
    """What the other runs miss of one run: the `residual` (r,). An `excess` above 1 is beyond their own errors."""

    residual: np.ndarray
    excess: float


def doubted_runs(levels: Sequence[Level], trusted: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each of `levels`, the indices of the runs that are doubted. The masks `trusted` mark those that never are."""
    suspects = [_suspects(level, mask) for level, mask in zip(levels, trusted, strict=True)]
    for index in reversed(range(len(levels))):
        if len(suspects[index]):
            cheaper = [_less(*pair) for pair in zip(levels[index + 1 :], suspects[index + 1 :], strict=True)]
            suspects[index] = _confirmed(levels[index], suspects[index], cheaper, _FAR_IF_CHEAP if index else _FAR)
    doubted = []
    for level, rows in zip(levels, suspects, strict=True):
        others = [pair for pair in zip(levels, suspects, strict=True) if pair[0] is not level]
        doubted.append(rows[[not any(_bears_out(*other, level, row) for other in others) for row in rows]])
    return doubted


def _less(level: Level, rows: np.ndarray) -> Level:
    return level.rows(np.delete(np.arange(len(level)), rows))


def _spread(y: np.ndarray) -> float:
    return float(np.sqrt(y.var(0).sum()))


def _distances(level: Level, u: np.ndarray) -> np.ndarray:
    """From each of the level's runs to the point `u` (d,)."""
    return np.linalg.norm((level.u - u)[:, level.relevant], axis=1)


def _suspects(level: Level, trusted: np.ndarray) -> np.ndarray:
    """The runs that deserve a closer look. This takes no search, and a time in proportion to the number of runs."""
    if len(level) < _FEWEST_RUNS or trusted.all() or not level.columns:
        return np.empty(0, int)
    sizes = np.linalg.norm(level.y - np.median(level.y, axis=0), axis=1)
    usual = _spread(level.y[sizes <= np.quantile(sizes, 0.8)])
    if usual <= 1e-9 * np.abs(np.median(level.y, axis=0)).max():  # mostly constant, so there is nothing to judge by
        return np.empty(0, int)
    rows = np.concatenate(
        [block[_worst(level.rows(block), usual)] for block in _blocks(level.u, np.arange(len(level)))]
    )
    return rows[~trusted[rows]]


def _blocks(u: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """The `rows` in compact blocks, by halving the widest input."""
    if len(rows) <= _BLOCK:
        return [rows]
    order = rows[np.argsort(u[rows, np.ptp(u[rows], axis=0).argmax()], kind="stable")]
    return [block for half in np.array_split(order, 2) for block in _blocks(u, half)]


def _worst(block: Level, spread: float) -> np.ndarray:
    """The runs that a rough GP misses by far, taken out one by one so that none hides another (Rosner, 1983)."""
    precision, y = rough_sketch(block).precision, block.y - np.median(block.y, axis=0)
    taken: list[int] = []
    found: list[int] = []
    for _ in range(min(max(len(block) // 6, 1), _MOST_SUSPECTS)):
        own = precision.diagonal().copy()
        own[taken] = np.inf
        errors = np.linalg.norm(precision @ y, axis=1) / own
        row = int(np.argmax(errors * np.sqrt(precision.diagonal().clip(0))))
        if errors[row] < spread:
            break
        taken.append(row)
        precision, y[row] = precision - np.outer(precision[row], precision[row]) / own[row], 0
        usual = np.vdot(y, precision @ y) / (len(block) - len(taken) - 1)
        if errors[row] ** 2 * own[row] > np.clip(len(block) / 2, 9, 36) * usual:
            found = list(taken)
    return np.array(found, int)


def _confirmed(level: Level, suspects: np.ndarray, cheaper: Sequence[Level], far: float) -> np.ndarray:
    """The `suspects` that are still far off once the others are back among the runs that they are judged by."""
    while len(suspects):
        rest = _less(level, suspects)
        misses = [_miss(level.rows(suspects[[i]]), rest, cheaper) for i in range(len(suspects))]
        is_doubted = np.zeros(len(suspects), bool)
        for i, (row, miss) in enumerate(zip(suspects, misses, strict=True)):
            limit = _FAR_AT_EDGE if _is_plain_at_edge(level.rows(suspects[[i]]), rest) else far
            neighbours = np.argsort(_distances(level, level.u[row]))[1 : 2 + min(len(level.columns), 3)]
            is_seconded = any(
                other in neighbours and _are_alike(miss.residual, theirs.residual)
                for other, theirs in zip(suspects, misses, strict=True)
            )
            is_far = miss.excess > 1 and np.linalg.norm(miss.residual) > limit * _spread(rest.y)
            is_doubted[i] = (is_far and not is_seconded) or _is_flipped(level, row, miss, rest)
        if is_doubted.all():
            break
        suspects = suspects[is_doubted]
    return suspects


def _miss(run: Level, rest: Level, cheaper: Sequence[Level]) -> _Miss:
    near = rest.rows(np.argsort(_distances(rest, run.u[0]), kind="stable")[:_WITNESSES])
    u, y = np.vstack([run.u, near.u]), np.vstack([run.y, near.y])
    features = np.hstack([u[:, :0], *(_features(level, replace(near, u=u)) for level in cheaper[:2])])
    miss = _compared(y, u, near, features)
    if miss.residual @ miss.residual < 4**2 * run_noise(run)[0]:
        return replace(miss, excess=0.0)  # within four standard deviations of its own noise
    if miss.excess > 1 and y.shape[1] == 1 and ((y > 0).all() or (y < 0).all()):
        # The largest values of a quantity that spans decades are ordinary as logarithms.
        return replace(miss, excess=2 * _compared(np.log(np.abs(y)), u, near, features).excess)
    return miss


def _compared(y: np.ndarray, u: np.ndarray, near: Level, features: np.ndarray) -> _Miss:
    """The miss of the first row of `y`, `u` and `features`. The other rows are the runs `near` it, nearest first."""
    from scipy.special import stdtrit

    gp = sketch(near.with_outputs(y[1:]), features[1:] if features.size else None)
    mean, share = gp.predict_shared(np.hstack([u, features])[:1])
    residual, (theirs, shares) = y[0] - mean[0], gp.held_out()
    if _is_on_a_peak(residual, theirs, shares[:, 0], y[1:]):
        return _Miss(residual, 0.0)
    error, errors = np.linalg.norm(residual), np.linalg.norm(theirs, axis=1)
    variance = max(gp.variance.sum(), np.mean(errors**2 / shares[:, 0])) * (share.item() + gp.noise + gp.nugget)
    surprise = max(_SURPRISE, -stdtrit(len(near) - 1, _CHANCE / len(near)))
    limit = max(surprise * np.sqrt(variance), _OVER_NEIGHBOURS * errors[: 2 + 2 * len(near.columns)].max())
    if _is_at_edge(u[0], near):
        # The others only extrapolate to here. If they do not even predict each other, they say little of this run.
        limit *= 1 + min(np.mean(errors**2) / (_spread(y[1:]) ** 2 + 1e-150), 1.0)
        # A response may soar into a corner. Then the run lies beside one of the two that go farthest in its direction.
        if np.argsort(y[1:] @ residual)[-2:].min() < 2:
            limit *= _ON_A_SLOPE
    return _Miss(residual, error / (limit + 1e-150))


def _is_on_a_peak(residual: np.ndarray, theirs: np.ndarray, shares: np.ndarray, y: np.ndarray) -> bool:
    """Whether one of a run's two nearest neighbours is high too, and more surprisingly so than any other run.

    The flanks of a resonance do so. The other runs `y` (n, r) have the held-out residuals `theirs`, with variances in
    proportion to `shares` (n,).
    """
    size = np.linalg.norm(residual)
    along = theirs @ residual / (size + 1e-150)
    surprises = along / np.sqrt(shares)
    flank = int(surprises.argmax())
    is_clear = surprises[flank] > 1.5 * np.sqrt(np.mean(surprises**2))
    is_high = np.sum(y @ residual > y[flank] @ residual) < max(len(y) / 4, 2)
    return bool(flank < 2 and is_clear and is_high and along[flank] > max(0.1 * _spread(y), size / _STEEPEST))


def _features(cheap: Level, at: Level) -> np.ndarray:
    """The cheap source's leading principal components at the inputs of `at`."""
    few = thinned(cheap, _BLOCK, at)
    scores = leading_scores(few.y, 4)
    if len(few) < 3 or not scores.size:
        return at.u[:, :0]
    return rough_sketch(few.with_outputs(scores), 1e-8).mean(at.u)


def _are_alike(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether the residual `b` goes the way of `a`, and at least a tenth as far."""
    return bool(a @ b > max(0.1 * a @ a, 0.5 * np.linalg.norm(a) * np.linalg.norm(b)))


def _is_at_edge(u: np.ndarray, rest: Level) -> bool:
    """Whether the point `u` (d,) is at or beyond an end of some input's range."""
    return bool(((u <= rest.u.min(0)) | (u >= rest.u.max(0)))[list(rest.columns)].any())


def _is_plain_at_edge(run: Level, rest: Level) -> bool:
    """Whether a run is at an end of some input's range, and no farther from the mean than the other runs are."""
    sizes = np.linalg.norm(np.vstack([run.y, rest.y]) - rest.y.mean(0), axis=1)
    return bool(_is_at_edge(run.u[0], rest) and sizes[0] <= sizes[1:].max())


def _is_flipped(level: Level, row: int, miss: _Miss, rest: Level) -> bool:
    """Whether a field is minus its prediction, as a mode shape with the other sign is. No neighbour excuses that."""
    if level.mesh.size < 8 or miss.excess <= 1:
        return False
    field, predicted = level.nodal_frame.expand(level.y[row] - np.array([0 * miss.residual, miss.residual]))
    return bool(np.linalg.norm(field + predicted) < 0.15 * np.linalg.norm(field - predicted))


def _bears_out(other: Level, suspects: np.ndarray, level: Level, row: int) -> bool:
    """Whether the `other` source's runs near this one depart as well from what its runs farther off predict."""
    reach = 0.7 * np.partition(_distances(level, level.u[row]), 1)[1]
    distances = _distances(other, level.u[row])
    near = np.flatnonzero(distances <= reach)
    rest = _less(other, np.union1d(near, suspects))
    if not len(near) or len(rest) < 3:
        return False
    rest = rest.some(_BLOCK)
    gp = rough_sketch(rest, 1e-6)
    departure = np.linalg.norm(other.y[near] - gp.mean(other.u[near]), axis=1).max()
    usual = np.linalg.norm(gp.held_out()[0]) / np.sqrt(len(rest))
    return bool(departure > max(0.7 * _spread(rest.y), 4 * usual))
