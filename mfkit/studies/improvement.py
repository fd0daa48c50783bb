"""Choosing a batch of runs by the improvement in an objective that they promise, per unit of cost.

A run of the most trusted source is worth its expected improvement on the best feasible run, times its chance of being
feasible. A cheap run is worth the part of that which rests on the uncertainty that it would remove. The model gives
the means and their errors. The planning model says which source an error comes from, and how further runs lower it.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mfkit.analysis.responses import Response
from mfkit.studies.error_model import Term, Variances
from mfkit.studies.goal import Forecast, Moments
from mfkit.studies.greedy import MOST_RUNS, Offer

_WORTHWHILE = 1e-4  # share of the first run's gain per cost below which a batch ends
_SECOND_BEST = 0.25  # share of the gain per cost of a run that is too dear, below which the rest of the budget is kept
_HOPE = 0.5  # a planned run is taken to come out better than its mean by so many standard deviations


def expected_improvement(best: float, mean: np.ndarray, std: np.ndarray, freedom: float) -> np.ndarray:
    """E max(best - y, 0), where (y - mean) / std is a Student t."""
    from scipy.special import beta, stdtr

    z = ((best - mean) / std).clip(-1e8, 1e100)
    density = (1 + z**2 / freedom) ** (-(freedom + 1) / 2) / (freedom**0.5 * beta(0.5, freedom / 2))
    return np.maximum(std * (z * stdtr(freedom, z) + (freedom + z**2) / (freedom - 1) * density), 1e-300)


def best_loss(forecast: Forecast, runs: np.ndarray) -> float:
    """The least loss among the `runs` (n, c) that are feasible, or infinity."""
    if not len(runs):
        return np.inf
    moments = forecast.moments(runs)
    return float(forecast.loss(runs, moments)[0][forecast.feasibility(moments) > 0.5].min(initial=np.inf))


def gains(forecast: Forecast, codes: np.ndarray, moments: dict[Response, Moments], best: float) -> np.ndarray:
    """What a trusted run at each of the `codes` promises (n,). Until one is feasible, it is the chance of that."""
    improvement = expected_improvement(best, *forecast.loss(codes, moments)) if np.isfinite(best) else 1.0
    return improvement * forecast.feasibility(moments)


class _Uncertainty:
    """One response's variance at the candidates as runs are planned, as a share of what it was before."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.parts = [Variances(term) for term in terms]
        self.before = self._total()

    def left(self) -> np.ndarray | float:
        return self._total() / self.before

    def removed_by(self, source: str) -> np.ndarray | float:
        """The share (N,) of what is left at each candidate that a run of `source` there would remove."""
        parts = [each for each in self.parts if source in each.term.lowered_by]
        return sum(each.term.size * each.signal**2 / each.variance for each in parts) / self._total()

    def add(self, sources: Sequence[str], index: int) -> None:
        for each in self.parts:
            if not each.term.lowered_by.isdisjoint(sources):
                each.add(index)

    def _total(self) -> np.ndarray | float:
        return sum(each.term.size * each.signal for each in self.parts) + 1e-300


def improving_batch(
    forecast: Forecast,
    codes: np.ndarray,
    terms: Mapping[Response, Sequence[Term]],
    offers: Sequence[Offer],
    trusted: str,
    best: float,
    budget: float,
) -> list[tuple[str, int]]:
    """Runs as (source, candidate) in the order of their worth. `best` is the least loss of the `trusted` source."""
    before, uncertainty = forecast.moments(codes), {each: _Uncertainty(own) for each, own in terms.items()}
    costs, free = {offer.name: offer.cost for offer in offers}, {offer.name: offer.open.copy() for offer in offers}
    runs, left, first = list[tuple[str, int]](), budget * (1 + 1e-12), 0.0
    while len(runs) < MOST_RUNS:
        moments = {each: (mean, std * np.sqrt(uncertainty[each].left())) for each, (mean, std) in before.items()}
        worth, choices = gains(forecast, codes, moments, best), []
        for offer in offers:
            removed = {each: own.removed_by(offer.name) for each, own in uncertainty.items()}
            share = 1.0 if offer.name == trusted else _cheap_share(forecast, codes, moments, best, removed)
            rates = np.where(free[offer.name], worth * share / offer.cost, -1.0)
            choices.append((rates.max(), offer, int(rates.argmax())))
        affordable = [choice for choice in choices if choice[1].cost <= left and choice[0] >= 0]
        if not affordable:
            break
        rate, offer, index = max(affordable, key=lambda choice: choice[0])
        if runs and rate < max(_WORTHWHILE * first, _SECOND_BEST * max(choice[0] for choice in choices)):
            break
        names = []
        for name in (offer.name, *offer.nested):
            if free[name][index] and costs[name] <= left:
                names.append(name)
                free[name][index], left = False, left - costs[name]
        runs += [(name, index) for name in names]
        first = first or rate
        if offer.name == trusted and forecast.feasibility(moments)[index] > 0.5:
            mean, std, _ = forecast.loss(codes, moments)
            first = first if np.isfinite(best) else 0.0  # gains were chances so far, and are improvements from now on
            best = min(best, mean[index] - _HOPE * std[index])
        for each in uncertainty.values():
            each.add(names, index)
    return runs


def _cheap_share(
    forecast: Forecast,
    codes: np.ndarray,
    moments: dict[Response, Moments],
    best: float,
    removed: Mapping[Response, np.ndarray | float],
) -> np.ndarray:
    """The share (N,) of a trusted run's gain that a cheap one would settle, which `removed` so much of each variance.

    For the objective that is the fall in the expected improvement. For a limit it is the chance of breaking it, times
    the share of its variance.
    """
    unsettled, objective = np.ones(len(codes)), forecast.goal.objective
    if isinstance(objective, Response) and np.isfinite(best):
        mean, std, freedom = forecast.loss(codes, moments)
        narrower = std * np.sqrt(np.maximum(1 - removed[objective], 1e-12))
        unsettled = expected_improvement(best, mean, narrower, freedom) / expected_improvement(best, mean, std, freedom)
    for response, chance in forecast.chances(moments).items():
        unsettled = unsettled * (1 - (1 - chance) * removed[response])
    return np.maximum(1 - unsettled, 0)
