"""Choosing a batch of runs by the improvement in an objective that they promise, per unit of cost.

A run of the most trusted source is worth its expected improvement on the best feasible run, times its chance of being
feasible. A cheap run is worth what it may add to the best such gain, by the uncertainty that it removes. The model
gives the means and their errors. The planning model says which source an error comes from, and how runs lower it.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mfkit.analysis.responses import Response
from mfkit.studies.error_model import Term, Variances
from mfkit.studies.goal import Forecast, Moments
from mfkit.studies.greedy import MOST_RUNS, Offer

#: Of all errors. The heavy tails of a few runs would spend the budget on long shots, and normal ones underflow.
FREEDOM = 30.0
_INDIRECT = 0.5  # share of a cheap run's gain that counts, since only a trusted run can realise it
_LEEWAY = 2.0  # factor by which the model's variance may exceed the planning model's and have the same causes
_WORTHWHILE = 1e-4  # share of the first run's gain per cost below which a batch ends
_SECOND_BEST = 0.25  # share of the gain per cost of a run that is too dear, below which the rest of the budget is kept
_APART = 0.005  # share of some input's range by which a source's runs in one batch differ
_HOPE = 0.5  # a planned run is taken to come out better than its mean by so many standard deviations


def expected_improvement(best: float, mean: np.ndarray, std: np.ndarray, freedom: float = FREEDOM) -> np.ndarray:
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
    """One response's error at the candidates as runs are planned.

    The model gives its scale `std` (N,). The `terms` add up to the mean over the N candidates of the squared error,
    as a share of the response's `variance` over the trusted runs.
    """

    def __init__(self, terms: Sequence[Term], std: np.ndarray, variance: float) -> None:
        self._parts = [Variances(term) for term in terms]
        self._scale = std**2 / self._total()
        self._explained = np.minimum(_LEEWAY * variance * len(std) / self._scale, 1)

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self._scale * self._total())

    def removed_by(self, source: str) -> np.ndarray:
        """The share (N,) of the variance at each candidate that a run of the cheap `source` there would remove."""
        parts = [each for each in self._parts if source in each.term.lowered_by]
        return self._explained * sum(each.term.size * each.signal**2 / each.variance for each in parts) / self._total()

    def add(self, sources: Sequence[str], index: int) -> None:
        for each in self._parts:
            if not each.term.lowered_by.isdisjoint(sources):
                each.add(index)

    def _total(self) -> np.ndarray | float:
        return sum(each.term.size * each.signal for each in self._parts) + 1e-100


class _Choice(NamedTuple):
    rate: float  # the gain per cost
    offer: Offer
    candidate: int


class Planner:
    """Plans runs at the candidates `codes` (N, c). `best` is the least loss that the `trusted` source has given."""

    def __init__(
        self, forecast: Forecast, codes: np.ndarray, terms: Mapping[Response, Sequence[Term]], trusted: str, best: float
    ) -> None:
        self.forecast, self.codes, self.trusted, self.best = forecast, codes, trusted, best
        self._u, self._means, self._errors = forecast.space.unit(codes), {}, {}
        for response, (mean, std) in forecast.moments(codes).items():
            at_runs = forecast.beliefs[response].at(response.quantity.levels[0].some(100).u)[0]
            self._means[response], self._errors[response] = mean, _Uncertainty(terms[response], std, at_runs.var())

    def batch(self, offers: Sequence[Offer], budget: float) -> list[tuple[str, int]]:
        """Runs as (source, candidate), in the order of their worth."""
        costs, free = {offer.name: offer.cost for offer in offers}, {offer.name: offer.open for offer in offers}
        runs, left, first = list[tuple[str, int]](), budget * (1 + 1e-12), 0.0
        buys_one = left // costs.get(self.trusted, np.inf) == 1
        while len(runs) < MOST_RUNS:
            choices = sorted((self._best_of(offer, free[offer.name]) for offer in offers), key=lambda each: -each.rate)
            choice = next((each for each in choices if each.offer.cost <= left and each.rate >= 0), None)
            if choice is None or (runs and choice.rate < max(_WORTHWHILE * first, _SECOND_BEST * choices[0].rate)):
                break
            # If cheap runs come first, the only trusted run that the budget buys had better wait for their results.
            is_waiting = buys_one and runs and runs[0][0] != self.trusted
            if is_waiting and (choices[0].offer.name == self.trusted or choice.rate < _SECOND_BEST * first):
                break
            names, is_apart = [], np.abs(self._u - self._u[choice.candidate]).max(1) > _APART
            for name in (choice.offer.name, *choice.offer.nested):
                if free[name][choice.candidate] and costs[name] <= left:
                    names.append(name)
                    free[name], left = free[name] & is_apart, left - costs[name]
            runs += [(name, choice.candidate) for name in names]
            if not first and np.isfinite(self.best):  # until a run is feasible, gains are chances
                first = choice.rate
            self._add(names, choice.candidate)
        return runs

    def _moments(self) -> dict[Response, Moments]:
        return {response: (mean, self._errors[response].std) for response, mean in self._means.items()}

    def _best_of(self, offer: Offer, free: np.ndarray) -> _Choice:
        worth = gains(self.forecast, self.codes, self._moments(), self.best)
        if offer.name != self.trusted:
            worth = self._cheap_gains(offer.name, self.best - worth.max())
        rates = np.where(free, worth / offer.cost, -1.0)
        return _Choice(rates.max(), offer, int(rates.argmax()))

    def _cheap_gains(self, source: str, hoped: float) -> np.ndarray:
        """The part (N,) of a trusted run's gain on the `hoped` loss that a run of the cheap `source` would settle.

        For the objective that is the fall in the expected improvement as its variance shrinks. For a limit it is the
        chance of breaking it, times the share of its variance that is removed.
        """
        forecast, moments = self.forecast, self._moments()
        unsettled, objective = np.ones(len(self.codes)), forecast.goal.objective
        if isinstance(objective, Response) and np.isfinite(hoped):
            mean, std = forecast.loss(self.codes, moments)
            narrower = std * np.sqrt(np.maximum(1 - self._errors[objective].removed_by(source), 1e-12))
            unsettled = expected_improvement(hoped, mean, narrower) / expected_improvement(hoped, mean, std)
        for response, chance in forecast.chances(moments).items():
            unsettled *= 1 - (1 - chance) * self._errors[response].removed_by(source)
        return _INDIRECT * gains(forecast, self.codes, moments, hoped) * np.maximum(1 - unsettled, 0)

    def _add(self, sources: Sequence[str], index: int) -> None:
        moments = self._moments()
        if self.trusted in sources and self.forecast.feasibility(moments)[index] > 0.5:
            mean, std = self.forecast.loss(self.codes, moments)
            self.best = min(self.best, mean[index] - _HOPE * std[index])
        for each in self._errors.values():
            each.add(sources, index)
