"""Weighting a source's links, and sizing its error bars, by held-out runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.auto.constants import (
    EVIDENCE,
    FIELD_OPTIMISM,
    FIELD_RECORD,
    FITTED_RUNS,
    FREEDOM,
    LEAST_WEIGHT,
    PRIOR_RUNS,
    RETUNED_RUNS,
    SCALAR_OPTIMISM,
    SCALAR_RECORD,
)
from mfkit.auto.link import FittedLink, Known
from mfkit.auto.model import Average
from mfkit.core.folds import make_folds, units
from mfkit.core.level import Level, run_noise


@dataclass(frozen=True, eq=False)
class HeldOutLinks:
    """What each of C links misses of each run without its group: `residuals` (C, n, r), with `variances` (C, n)."""

    residuals: np.ndarray
    variances: np.ndarray
    noises: np.ndarray  # (C, n): the part of the variances that is noise

    def of(self, keep: np.ndarray) -> "HeldOutLinks":
        """Those of some links."""
        return HeldOutLinks(self.residuals[keep], self.variances[keep], self.noises[keep])


def hold_out(
    links: Sequence[FittedLink], level: Level, cases: Sequence[Mapping[str, Known]], retune: bool
) -> list[HeldOutLinks]:
    """One result for each of the `cases` of what is known at the runs. The links were fitted to the first.

    With `retune`, a few runs are also kept from the search for each link's parameters, fold by fold.
    """
    groups, every = units(level), np.arange(len(level))
    folds = make_folds(level, 5) if retune and len(level) <= RETUNED_RUNS else [every]
    residuals = np.empty((len(cases), len(links), *level.y.shape))
    variances, noises = np.empty((2, len(cases), len(links), len(level)))
    for index, link in enumerate(links):
        for fold in folds:
            tuned = link if len(folds) == 1 else link.retuned(level, cases[0], np.delete(every, fold))
            holdout = [(rows, rows) for rows in groups if len(folds) == 1 or rows[0] in fold]
            for case, known in enumerate(cases if link.sources else cases[:1]):
                mean, variance, noise = tuned.predict(level.u, known, holdout)
                residuals[case:, index, fold] = (level.y - mean)[fold]
                variances[case:, index, fold] = (variance + noise)[fold, 0]
                noises[case:, index, fold] = np.broadcast_to(noise, variance.shape)[fold, 0]
    if len(folds) > 1:
        residuals *= _hindsight(links, level, residuals[0])[:, None, None]
    return [HeldOutLinks(*parts) for parts in zip(residuals, variances, noises, strict=True)]


def _hindsight(links: Sequence[FittedLink], level: Level, residuals: np.ndarray) -> np.ndarray:
    """The factor (C,) on each link's errors. A link that keeps the source's own geometry fixed has seen the held-out
    runs through it. That flatters it as much as it would flatter a link that searches the geometry again."""
    searching = [index for index, link in enumerate(links) if not link.sources and link.view is None]
    if not searching:
        return np.ones(len(links))
    flattered = level.y - links[searching[0]].predict(level.u, {}, [(rows, rows) for rows in units(level)])[0]
    factor = max(float(typical_error(level, residuals[searching[0]]) / typical_error(level, flattered)), 1.0)
    return np.array([1.0 if link.sources or link.view is None else factor for link in links])


def typical_error(level: Level, residuals: np.ndarray) -> np.ndarray:
    """The mean over the runs of the size of `residuals` (..., n, r), which one run in a corner cannot decide.

    A run counts for less where its stated noise is larger than the errors.
    """
    sizes = np.linalg.norm(residuals, axis=-1)
    usual = np.median(sizes) ** 2 + 1e-300
    return np.average(sizes, -1, usual / (usual + run_noise(level))) + 1e-150


def weights_of(level: Level, held: HeldOutLinks, evidences: np.ndarray | None) -> np.ndarray:
    """Each link's weight (C,), from its held-out error and, for a scalar, its log evidence."""
    scores = -2 * (FIELD_RECORD if evidences is None else SCALAR_RECORD) * np.log(typical_error(level, held.residuals))
    if evidences is not None:
        scores += EVIDENCE * evidences / len(level) * len(units(level)) ** 0.5
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def averaged(
    level: Level,
    links: Sequence[FittedLink],
    weights: np.ndarray,
    held: HeldOutLinks,
    missed: HeldOutLinks,
    retuned: bool,
) -> Average:
    """The average with error bars as large as its `held`-out errors. `missed` has those with emulated cheap sources."""
    residuals, own = np.tensordot(weights, held.residuals, 1), weights @ held.variances
    variance = np.maximum(own, 0.1 * np.median(own)) + run_noise(level) + 1e-300
    scaled = residuals / np.sqrt(variance * len(level))[:, None]
    seen, count = (scaled**2).sum(), len(units(level))
    # A handful of runs says little of the size of the errors, so that is shrunk toward what the GPs expect.
    size = (count * seen + PRIOR_RUNS) / (count + PRIOR_RUNS)
    optimism = FIELD_OPTIMISM if retuned else SCALAR_OPTIMISM * (1 + FITTED_RUNS / count)
    pattern = _compact(scaled * (size / seen) ** 0.5) if seen else np.zeros((1, level.y.shape[1]))
    noise = float(weights @ held.noises.mean(1))
    # Noise is normal, and many runs fix its size; it is the model's own error that has heavy tails.
    model_share = max(1 - (noise + run_noise(level).mean()) / variance.mean(), 1e-3)
    freedom = min(max(count - 1, 2), FREEDOM / model_share**2)
    missed_by = np.tensordot(weights, missed.residuals, 1)
    return Average(tuple(links), weights, pattern, optimism, freedom, missed_by, noise**0.5)


def worthwhile(links: Sequence[FittedLink], *weights: np.ndarray) -> np.ndarray:
    """Which links (C,) are worth their time. The best on each set of sources stays, as it may be alone in its range."""
    best = np.max([each / each.max() for each in weights], axis=0)
    keep = best > LEAST_WEIGHT
    for sources in {link.sources for link in links}:
        keep[np.argmax(np.where([link.sources == sources for link in links], best, -1))] = True
    return keep


def _compact(directions: np.ndarray) -> np.ndarray:
    """Fewer rows with the same covariance, to one part in ten thousand."""
    _, singular, modes = np.linalg.svd(directions, full_matrices=False)
    energy = np.cumsum(singular**2)
    return (singular[:, None] * modes)[: np.searchsorted(energy, 0.9999 * energy[-1]) + 1]
