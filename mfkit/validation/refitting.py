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
_WORTH_WORKERS = 12.0  # seconds, if each refit took as long as the fit; most take half that, and workers need two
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
    levels, nodes = fit.levels, fit.levels[0].mesh.size
    results = {
        sources: Predictions(*(np.empty((len(levels[0]), width)) for width in (nodes, nodes, 1)))
        for sources in (len(levels), 1)
    }
    tasks = [(rows, sources) for rows in folds for sources in results]
    for (rows, sources), part in zip(tasks, _refitted(fit, tasks), strict=True):
        whole = results[sources]
        whole.mean[rows], whole.std[rows], whole.quantile[rows] = part.mean, part.std, part.quantile
        if sources == 1:
            advance()
    return results[len(levels)], results[1]


def _refitted(fit: Fit, tasks: Sequence[tuple[np.ndarray, int]]) -> Iterable[Predictions]:
    """The predictions for each task: the rows to hold out, and how many of the sources to use."""
    size = sum(len(level) * level.mesh.size for level in fit.levels)
    if fit.seconds * len(tasks) < _WORTH_WORKERS or size > _LARGEST_SHARED:
        return (_predictions(fit.learner, fit.levels[:sources], rows) for rows, sources in tasks)
    from joblib import Parallel, cpu_count, delayed

    workers, memory = Parallel(min(cpu_count(), len(tasks)), return_as="generator", max_nbytes=None), remembered()
    return workers(delayed(_in_worker)(memory, fit.learner, fit.levels[:sources], rows) for rows, sources in tasks)


def _in_worker(memory: Memory, learner: Learner, levels: Sequence[Level], rows: np.ndarray) -> Predictions:
    import scipy.linalg  # noqa: F401  (the limit reaches only libraries that are loaded)
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), remembering(memory):
        return _predictions(learner, levels, rows)


def _predictions(learner: Learner, levels: Sequence[Level], rows: np.ndarray) -> Predictions:
    kept, held = without(levels, rows), levels[0].rows(rows)
    if len(kept[0]) < 2:
        raise MfkitError(f"'{held.name}' has a single run left.")
    model = Quantity.of(learner.fit(kept), kept[:1])
    mean, std = model.moments(held.u, {})
    if held.noise is not None:  # stated noise is no part of a method's own error, but it is of a held-out value
        std = np.sqrt(std**2 + held.noise[:, None])
    return Predictions(mean, std, np.full((len(held), 1), model.quantile(LEVEL)))
