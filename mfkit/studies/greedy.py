"""Choosing a batch of runs, one at a time, by the drop in squared error per unit of cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.studies.error_model import Term, Variances

MOST_RUNS = 1000  # per source in one batch
_FEW = 12  # expensive runs, above which one more makes little difference
_WORTHWHILE = 1e-5  # share of the error left that a cheap run must remove


@dataclass(frozen=True, eq=False)
class Offer:
    """A source that can be run at `cost`, at the candidates that are `open` (N,). Offers come most trusted first.

    A run brings along runs of the sources in `nested` at the same inputs, where those are open.
    """

    name: str
    cost: float
    open: np.ndarray
    nested: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    """`runs` as (source, candidate) in the order of their worth, and the squared error expected after them."""

    runs: list[tuple[str, int]]
    error: float


class _Progress:
    """A term's `total` as runs are added, and the `gains` (N,) of one more."""

    def __init__(self, term: Term) -> None:
        self.term, self.total, self._left = term, term.total, Variances(term)
        self._covariance = np.array(term.covariance, order="F")
        self._score()

    def add(self, index: int) -> None:
        from scipy.linalg.blas import dger

        pull = self._covariance[:, index] / np.sqrt(self._left.variance[index])
        self._covariance = dger(-1.0, pull, self._left.add(index), a=self._covariance, overwrite_a=True)
        self.total -= self.gains[index]
        self._score()

    def _score(self) -> None:
        self.gains = np.einsum("ij,ij->j", self._covariance, self._covariance) / self._left.variance


def best_batch(terms: Sequence[Term], offers: Sequence[Offer], budget: float) -> Batch:
    """The runs that lower the sum of `terms` most within `budget`.

    Greedy choices can leave too little for a last expensive run, so a batch that starts with one more is tried too.
    """
    free = _greedy(terms, offers, budget, 0)
    count = sum(name == offers[0].name for name, _ in free.runs) + 1
    if len(offers) == 1 or count > _FEW or count * offers[0].cost > budget:
        return free
    return min(free, _greedy(terms, offers, budget, count), key=lambda batch: batch.error)


def _greedy(terms: Sequence[Term], offers: Sequence[Offer], budget: float, first: int) -> Batch:
    """`first` runs of the most trusted source come before any choice between sources."""
    progress, runs = [_Progress(term) for term in terms], list[tuple[str, int]]()
    costs, free = {offer.name: offer.cost for offer in offers}, {offer.name: offer.open.copy() for offer in offers}
    counts, left = dict.fromkeys(costs, 0), budget * (1 + 1e-12)
    while True:
        error, choices = sum(each.total for each in progress), []
        for offer in offers[: 1 if counts[offers[0].name] < first else None]:
            gains, price = _worth(progress, offer, costs, free)
            wanted = offer is offers[0] or gains > _WORTHWHILE * error
            rates = np.where(free[offer.name] & (price <= left) & wanted, gains / price, -np.inf)
            if counts[offer.name] < MOST_RUNS and rates.max() > -np.inf:
                choices.append((rates.max(), offer, int(rates.argmax())))
        if not choices:
            return Batch(runs, max(error, 0.0))
        _, offer, index = max(choices, key=lambda choice: choice[0])
        names = [name for name in (offer.name, *offer.nested) if free[name][index]]
        for name in names:
            runs.append((name, index))
            free[name][index], counts[name], left = False, counts[name] + 1, left - costs[name]
        for each in progress:
            if not each.term.lowered_by.isdisjoint(names):
                each.add(index)


def _worth(
    progress: Sequence[_Progress], offer: Offer, costs: Mapping[str, float], free: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The drop in error and the price (N,) of a run at each candidate, with the runs that it brings along."""
    names, gains = (offer.name, *offer.nested), np.zeros(len(offer.open))
    for each in progress:
        gains += each.gains * np.any([free[name] for name in names if name in each.term.lowered_by], axis=0)
    return gains, sum((costs[name] * free[name] for name in offer.nested), np.full(len(gains), offer.cost))
