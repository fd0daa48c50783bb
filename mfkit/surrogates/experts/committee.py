"""The fitted committee: experts, weighted at each query by their record, their certainty and their sources' reach."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.data.contract import Predictor, Runs
from mfkit.data.estimate import Estimate, Spread
from mfkit.data.level import Level
from mfkit.surrogates.experts.expert import Emulator, Expert
from mfkit.surrogates.experts.priors import extent

_GATE = 4.0  # an expert's weight falls with this power of the squared distance from the data behind it
_CERTAINTY = 0.5  # and with this power of its variance
_UNSEEN = 1.0  # share by which the variance grows outside the target's range
_BLOCK = 2**18  # covariances per block of queries


@dataclass(frozen=True, eq=False)
class Reach:
    """A source's range from `low` to `high` (d,), and the `margin` (d,) over which trust in it fades."""

    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray

    def remoteness(self, u: np.ndarray) -> np.ndarray:
        """1 inside the range, plus the squared distance (n,) from it in margins."""
        gap = np.where(u.real < self.low, self.low - u, np.where(u.real > self.high, u - self.high, 0)) / self.margin
        return 1 + (gap * gap).sum(1)


def reach_of(level: Level) -> Reach:
    """The extent of the runs, padded by their spacing, and cut to the declared range."""
    columns, _, size = extent(level)
    span = np.full(level.u.shape[1], 1e9)
    span[list(columns)] = size
    pad = span / len(level)
    low, high = level.u.min(0) - pad, level.u.max(0) + pad
    if level.declared is not None:
        low, high = np.fmax(low, level.declared[:, 0]), np.fmin(high, level.declared[:, 1])
    return Reach(low, high, pad + 0.02 * span)


@dataclass(frozen=True, eq=False)
class Committee(Predictor):
    """One column of the source `target`. `merits` are the experts' log weights, and `emulators` come cheapest first.

    `doubts` lower the log weight of experts on a source whose emulator has found no pattern, unless it has been run.
    """

    target: str
    experts: tuple[Expert, ...]
    merits: np.ndarray
    emulators: tuple[Emulator, ...]
    reaches: dict[str, Reach]
    doubts: dict[str, float]

    def predict(self, u: np.ndarray, runs: Runs, spread: bool) -> Estimate:
        everyone = (*self.experts, *(each.expert for each in self.emulators))
        step = max(_BLOCK // max(len(each.posterior.x) for each in everyone), 256)
        mean, variance = np.empty((2, len(u), 1), u.dtype)
        for start in range(0, len(u), step):
            rows = slice(start, start + step)
            weights, means, variances, remote = self.poll(u[rows], {name: run.y[rows, 0] for name, run in runs.items()})
            mean[rows, 0] = middle = (weights * means).sum(0)
            variance[rows, 0] = (weights * (variances + (means - middle) ** 2)).sum(0) * (
                1 + _UNSEEN * (1 - 1 / remote)
            )
        return Estimate(mean, (Spread(variance),) if spread else ())

    def poll(self, u: np.ndarray, known: dict[str, np.ndarray]) -> tuple[np.ndarray, ...]:
        """Each expert's weight, mean and variance (experts, n), and the remoteness (n,) from the target's runs."""
        views: dict[str, np.ndarray] = {}
        for each in self.emulators:
            views[each.name] = each.known(known[each.name]) if each.name in known else each.view(u, views)
        remote = self.reaches[self.target].remoteness(u)
        # Among the target's runs every expert has been checked; outside, only its sources speak for it.
        gates = {
            name: np.zeros(len(u)) if name in known else _GATE * np.log(_least(reach.remoteness(u), remote))
            for name, reach in self.reaches.items()
        }
        means, variances, scores = np.empty((3, len(self.experts), len(u)), u.dtype)
        for i, expert in enumerate(self.experts):
            means[i], variance, _ = expert.moments(u, views)
            variances[i] = variance + expert.noise
            against = sum(
                gates[name] + (0 if name in known else self.doubts.get(name, 0))
                for name in expert.sources or (self.target,)
            )
            floor = 1e-10 * expert.posterior.variance[0]
            scores[i] = self.merits[i] - against - _CERTAINTY * np.log(variances[i] + floor)
        weights = np.exp(scores - scores.real.max(0))
        return weights / weights.sum(0), means, variances, remote

    def describe(self) -> dict[str, Any]:
        reaches = self.reaches.values()
        low, high = np.min([each.low for each in reaches], 0), np.max([each.high for each in reaches], 0)
        u = np.random.default_rng(0).uniform(low.clip(0, 1), high.clip(0, 1), (200, len(low)))
        shares = self.poll(u, {})[0].mean(1)
        experts = [
            {
                "uses": list(expert.sources or (self.target,)),
                "kind": expert.label,
                "weight": round(float(share), 3),
                "noise_std": expert.noise**0.5,
            }
            for share, expert in sorted(zip(shares, self.experts, strict=True), key=lambda pair: -pair[0])
            if share >= 0.01
        ]
        emulators = {
            each.name: {
                "kind": each.expert.label,
                "uses": [each.name, *each.expert.sources],
                "noise_std": each.expert.noise**0.5,
                "pattern": "none found" if self.doubts[each.name] else "found",
            }
            for each in self.emulators
        }
        nugget = max(each.posterior.nugget for each in (*self.experts, *(each.expert for each in self.emulators)))
        return {"experts": experts, **({"emulators": emulators} if emulators else {}), "nugget": nugget}

    def takes_runs(self) -> frozenset[str]:
        return frozenset(each.name for each in self.emulators)


def _least(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(a.real <= b.real, a, b)


@dataclass(frozen=True, eq=False)
class Committees(Predictor):
    """A committee for each of several columns."""

    columns: tuple[Committee, ...]

    def predict(self, u: np.ndarray, runs: Runs, spread: bool) -> Estimate:
        parts = [each.predict(u, {}, spread) for each in self.columns]
        mean = np.hstack([np.empty((len(u), 0)), *(part.mean for part in parts)])
        if not (spread and parts):
            return Estimate(mean)
        return Estimate(mean, (Spread(np.hstack([part.variance() for part in parts])),))
