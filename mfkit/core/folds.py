"""Which runs are held out together."""

from collections.abc import Sequence

import numpy as np

from mfkit.core.level import Level


def units(level: Level) -> list[np.ndarray]:
    """The rows of each group, or each row alone where the level has fewer than two groups."""
    if level.groups is None or len(np.unique(level.groups)) < 2:
        return list(np.arange(len(level))[:, None])
    return [np.flatnonzero(level.groups == group) for group in np.unique(level.groups)]


def is_coarse(level: Level) -> bool:
    """Whether the runs fall into fewer than five groups, as on a grid with three values of an input."""
    return len(units(level)) < min(len(level), 5)


def make_folds(level: Level, count: int, seed: int = 0) -> list[np.ndarray]:
    """At most `count` folds of whole units. They depend on the inputs, the groups and the seed alone."""
    parts = units(level)
    order = np.random.default_rng(seed).permutation(len(parts))
    return [np.sort(np.concatenate([parts[i] for i in order[fold::count]])) for fold in range(min(count, len(parts)))]


def without(levels: Sequence[Level], rows: np.ndarray) -> list[Level]:
    """`levels` less the target's `rows`, and less the cheap runs at those inputs, which a new query would not have."""
    kept = [levels[0].rows(np.delete(np.arange(len(levels[0])), rows))]
    for level in levels[1:]:
        found = level.find(levels[0].u[rows])
        others = np.setdiff1d(np.arange(len(level)), found)
        if level.ignores or len(others) == len(level):
            kept.append(level)
        elif len(others):
            kept.append(level.rows(others))
    return kept
