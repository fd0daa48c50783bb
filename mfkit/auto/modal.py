"""One GP over the principal modes of many columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, pairwise, repeat

import numpy as np

from mfkit.dr.linear import principal
from mfkit.gp.fitting import reconditioned, retuned
from mfkit.gp.inducing import absorbed
from mfkit.gp.posterior import Holdout, Posterior
from mfkit.graph.tensor import Values, total

#: The modes at which a new kernel starts, if they do not all share one.
_STARTS = (0, 1, 3, 7, 15, 31)


@dataclass(frozen=True, eq=False)
class ModalGp:
    """y = `mean` (r,) + the sum over groups of a posterior's scores (n, k) @ that group's `modes` (k, r)."""

    mean: np.ndarray
    modes: tuple[np.ndarray, ...]
    posteriors: tuple[Posterior, ...]

    @property
    def noise(self) -> float:
        """The variance of the noise that was found in a run, summed over the modes."""
        return float(sum(each.noise * each.variance.sum() for each in self.posteriors))

    def predict(self, x: Values, holdout: Holdout | None = None) -> tuple[Values, Values]:
        """The mean (n, r), and its variance (n, 1) summed over the modes, without noise."""
        means, variances = [self.mean[None]], []
        for modes, gp in zip(self.modes, self.posteriors, strict=True):
            scores, share = gp.predict_shared(x) if holdout is None else gp.predict_without(x, holdout)
            means.append(scores @ modes)
            variances.append((share + gp.nugget) * gp.variance.sum())
        return total(means), total(variances)

    def retuned(self, y: np.ndarray, rows: np.ndarray, stated: np.ndarray | None) -> "ModalGp":
        """The same GP of `y`, with its parameters searched again on `rows` alone."""
        return replace(self, posteriors=tuple(retuned(gp, scores, rows, stated) for gp, scores in self._scores(y)))

    def absorbing(self, x: np.ndarray, y: np.ndarray) -> "ModalGp":
        """The same GP, with its rows as inducing points for all of `x` and `y`."""
        return replace(self, posteriors=tuple(absorbed(gp, x, scores) for gp, scores in self._scores(y)))

    def extended(self, x: np.ndarray, y: np.ndarray, stated: np.ndarray | None, split: bool) -> "ModalGp":
        """A GP with the same parameters on other rows."""
        old = chain(self.posteriors, repeat(self.posteriors[-1]))
        return fit_modes(y, split, lambda scores, rank: reconditioned(next(old), x, scores, stated))

    def _scores(self, y: np.ndarray) -> Iterator[tuple[Posterior, np.ndarray]]:
        return ((gp, (y - self.mean) @ modes.T) for gp, modes in zip(self.posteriors, self.modes, strict=True))


def fit_modes(y: np.ndarray, split: bool, fit: Callable[[np.ndarray, int], Posterior]) -> ModalGp:
    """`fit(scores, number of the group from 1)` for the principal modes of `y` (n, r).

    With `split` the leading mode, and growing groups of the later ones, each get a kernel of their own.
    """
    basis = principal(y)
    every = basis.modes if len(basis.modes) and y.shape[1] > 1 else np.eye(1, y.shape[1])
    starts = [start for start in (_STARTS if split else (0,)) if start < len(every)]
    groups = tuple(every[start:end] for start, end in pairwise([*starts, len(every)]))
    fits = (fit((y - basis.mean) @ modes.T, rank) for rank, modes in enumerate(groups, 1))
    return ModalGp(basis.mean, groups, tuple(fits))
