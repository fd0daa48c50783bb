"""Refitting without each fold, on all cores where that pays."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.contract import Learner
from mfkit.core.folds import without
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.reuse import Memory, remembered, remembering
from mfkit.errors import MfkitError
from mfkit.validation import Fit

LEVEL = 0.9  # of the interval that is checked
_WORTH_WORKERS = 6.0  # seconds that the folds would take in turn; starting the workers costs about one
_LARGEST_SHARED = 2**24  # values of the runs that each worker gets a copy of


@dataclass(frozen=True, eq=False)
class Predictions:
    """The `mean` and `std` (n, m) of held-out runs, and the `quantile` (n, 1) that turns `std` into the interval."""

    mean: np.ndarray
    std: np.ndarray
    quantile: np.ndarray


def predict_held_out(
    fit: Fit, folds: Sequence[np.ndarray], advance: Callable[[], object]
) -> tuple[Predictions, Predictions]:
    """Each of the target's runs as predicted without its fold: from all sources, and from the target alone."""
    count, nodes = len(fit.levels[0]), fit.levels[0].mesh.size
    fused, alone = (Predictions(*(np.empty((count, width)) for width in (nodes, nodes, 1))) for _ in range(2))
    for rows, parts in zip(folds, _each_fold(fit, folds), strict=True):
        for whole, part in zip((fused, alone), parts, strict=True):
            whole.mean[rows], whole.std[rows], whole.quantile[rows] = part.mean, part.std, part.quantile
        advance()
    return fused, alone


def _each_fold(fit: Fit, folds: Sequence[np.ndarray]) -> Iterable[tuple[Predictions, Predictions]]:
    tasks = [(fit.learner, fit.levels, rows, remembered()) for rows in folds]
    size = sum(len(level) * level.mesh.size for level in fit.levels)
    if fit.seconds * len(folds) < _WORTH_WORKERS or size > _LARGEST_SHARED:
        return (_fold(*task) for task in tasks)
    from joblib import Parallel, cpu_count, delayed

    workers = Parallel(min(cpu_count(), len(folds)), return_as="generator", max_nbytes=None)
    return workers(delayed(_fold_on_one_thread)(*task) for task in tasks)


def _fold_on_one_thread(
    learner: Learner, levels: Sequence[Level], rows: np.ndarray, memory: Memory
) -> tuple[Predictions, Predictions]:
    import scipy.linalg  # noqa: F401  (the limit reaches only libraries that are loaded)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return _fold(learner, levels, rows, memory)


def _fold(
    learner: Learner, levels: Sequence[Level], rows: np.ndarray, memory: Memory
) -> tuple[Predictions, Predictions]:
    kept, held = without(levels, rows), levels[0].rows(rows)
    if len(kept[0]) < 2:
        raise MfkitError(f"'{held.name}' has a single run left.")

    def predictions(sources: Sequence[Level]) -> Predictions:
        model = Quantity.of(learner.fit(sources), kept[:1])
        mean, std = model.moments(held.u, {})
        if held.noise is not None:  # stated noise is no part of a method's own error, but it is of a held-out value
            std = np.sqrt(std**2 + held.noise[:, None])
        return Predictions(mean, std, np.full((len(held), 1), model.quantile(LEVEL)))

    with remembering(memory):
        fused = predictions(kept)
        return fused, predictions(kept[:1]) if len(kept) > 1 else fused
