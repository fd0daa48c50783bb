"""The fitted ladder: each source as a weighted average of links, on top of the emulators of the cheaper ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from mfkit.auto.constants import ANCHOR_ODDS, CERTAINTY, FLATTENING, GATE, LOWEST_INSIDE, LOWEST_OUTSIDE, VARIANCE_FLOOR
from mfkit.auto.link import FittedLink, Known
from mfkit.auto.logarithm import Logarithm
from mfkit.auto.reach import Reach
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Deviations, ErrorTerm, Estimate
from mfkit.core.layout import places
from mfkit.core.level import Level
from mfkit.core.mixture import softmax
from mfkit.dr.linear import LinearBasis
from mfkit.gp.geometry import Geometry
from mfkit.gp.posterior import Holdout
from mfkit.graph.tensor import Values, for_each, side_by_side, total


@dataclass(frozen=True, eq=False)
class Average:
    """A source's `links` with their `weights` (C,), and what that average missed of each held-out run.

    The error at a query is expected along `pattern` (t, r), times the root of the links' variance there. That
    variance is too small by the factor `optimism`, and the error is a Student t with these degrees of `freedom`.
    """

    links: tuple[FittedLink, ...]
    weights: np.ndarray
    pattern: np.ndarray
    optimism: float
    freedom: float
    residuals: np.ndarray
    noise_std: float  # of the noise that the links found, as the root of its variance summed over the nodes


@dataclass(frozen=True, eq=False)
class Emulator:
    """A cheap source's model, as the sources above it see it.

    runs: the runs that its GPs hold; with more than that, `count`, they are inducing points.
    basis: gives its latents.
    carry: takes the latents to the target's coordinates, as `offset` (r,) + latents @ `carry` (K, r), if it can.
    """

    runs: Level
    count: int
    average: Average
    logarithm: Logarithm | None
    geometry: Geometry
    reach: Reach
    basis: LinearBasis
    carry: np.ndarray | None = None
    offset: np.ndarray | None = None

    def known(self, u: Values, below: Mapping[str, Known], holdout: Holdout | None = None) -> Known:
        """Its prediction, given what is known of the sources `below` it."""
        parts = [link.predict(u, below, holdout) for link in self.average.links]
        mean, variance = (
            total([w * part[i] for w, part in zip(self.average.weights, parts, strict=True)]) for i in (0, 1)
        )
        return self.with_latents(self.basis.encode(mean), variance, self.reach.remoteness(u))

    def with_latents(self, latents: Values, variance: Values, remoteness: Values) -> Known:
        return Known(latents, variance, remoteness, None if self.carry is None else self.offset + latents @ self.carry)

    def without(self, u: np.ndarray, groups: Sequence[np.ndarray]) -> Holdout:
        """For each of the `groups` of queries `u`, this source's runs that are at those inputs, or nearly."""
        found, place = self.runs.find(u), places(self.runs.u)
        if self.runs.ignores:
            return []
        return [(rows, np.flatnonzero(np.isin(place, place[found[rows][found[rows] >= 0]]))) for rows in groups]

    def errors(self) -> np.ndarray:
        """A few vectors (t, K) of latents whose covariance is about that of its error, per unit of its variance."""
        pattern = self.average.optimism**0.5 * self.average.pattern @ self.basis.modes.T
        if len(pattern) <= 8:
            return pattern
        return np.random.default_rng(0).choice([-1.0, 1.0], (8, len(pattern))) @ pattern / 8**0.5


def known_at(
    emulators: Sequence[Emulator], u: Values, runs: Runs, groups: Sequence[np.ndarray] | None = None
) -> dict[str, Known]:
    """What is known of each cheap source at `u`, from its fresh `runs` or else its emulator. They come cheapest first.

    With `groups` of the queries, each source's runs at a group's inputs are left out for that group.
    """
    known: dict[str, Known] = {}
    for emulator in emulators:
        name = emulator.runs.name
        own = emulator.known(u, known, None if groups is None else emulator.without(u, groups))
        if (run := runs.get(name)) is not None:
            fresh = Known(emulator.basis.encode(run.y), 0.0, 1.0, run.common)
            pairs = zip(vars(fresh).values(), vars(own).values(), strict=True)
            own = Known(*(None if b is None else np.where(run.given, a, b) for a, b in pairs))
        known[name] = own
    return known


@dataclass(frozen=True, eq=False)
class Ladder(Predictor):
    """The target's `average`, on the `emulators` of the cheap sources.

    fresh: the weights if all cheap sources are given as fresh runs.
    floors: the variance of each link (C,) below which its weight no longer rises.
    size: the total variance of the target's runs.
    fresh_gain: the held-out error with fresh runs, over that without.
    unused: the cheap sources that were left out, as the inputs do not explain them.
    """

    runs: Level
    count: int
    reach: Reach
    emulators: tuple[Emulator, ...]
    average: Average
    fresh: np.ndarray
    floors: np.ndarray
    size: float
    fresh_gain: float
    unused: tuple[str, ...] = ()

    def with_anchors(self, anchors: Sequence[FittedLink]) -> "Ladder":
        """With these links too, which have no weight within the target's range."""
        none = np.zeros(len(anchors))
        floors = [VARIANCE_FLOOR * link.gp.posteriors[0].variance[0] for link in anchors]
        average = replace(
            self.average, links=(*self.average.links, *anchors), weights=np.r_[self.average.weights, none]
        )
        return replace(self, average=average, fresh=np.r_[self.fresh, none], floors=np.r_[self.floors, floors])

    def predict(self, u: Values, runs: Runs) -> Estimate:
        known, links = known_at(self.emulators, u, runs), self.average.links
        means, variances, noises = zip(*(link.predict(u, known) for link in links), strict=True)
        remote = self.reach.remoteness(u)
        record, standing = self._scores(remote, runs, known, side_by_side(variances))
        shares = softmax(record + standing)
        weights = [shares[:, [index]] for index in range(len(links))]
        mean, variance, noise = (_weighted(weights, parts) for parts in (means, variances, noises))

        # The weights are themselves unsure, so the links' disagreement is measured with flatter ones.
        # Outside the runs' range, a link that is out of its own range must not count even there.
        roots = np.sqrt(softmax(FLATTENING * record + standing * (1 - (1 - FLATTENING) / remote)))
        scatter = tuple(roots[:, [index]] * (each - mean) for index, each in enumerate(means))
        errors: list[Any] = [ErrorTerm(self.average.optimism * variance, self.average.pattern), Deviations(scatter)]
        if any(link.gp.noise for link in links):
            errors.append(ErrorTerm(noise, self.average.pattern, noise=True))
        # At the target's own runs the links have made up for any error of the emulators.
        between = variance / (variance + self.average.weights @ self.floors)
        errors += [
            self._passed_on(each, u, known, shares, means).scaled(between)
            for each in self.emulators
            if self._uses(each)
        ]
        return Estimate(mean, tuple(errors), self._rest_of_fresh_runs(runs, weights))

    def all_given(self, runs: Runs) -> Values | None:
        """1 if all cheap sources that may come as fresh `runs` do, and else 0. None if there are no such sources."""
        given = [runs[each.runs.name].given for each in self.emulators if each.runs.name in runs]
        return reduce(np.multiply, given) if given else None

    def _scores(
        self, remote: Values, runs: Runs, known: Mapping[str, Known], variances: Values
    ) -> tuple[Values, Values]:
        """Two parts of each link's log weight (n, C): from its record on the runs, and from its standing at the query.

        A link counts for less where it or its sources are unsure. Outside the target's range no run has checked it:
        there its record counts for little, and it counts for less the farther it is from the runs of its sources.
        """
        links = self.average.links
        if len(links) == 1:
            return np.zeros((1, 1)), np.zeros((1, 1))
        record = np.log(self.average.weights + 1e-300)
        if (given := self.all_given(runs)) is not None:
            record = np.where(given, np.log(self.fresh + 1e-300), record)
        inside, standing = 1 / remote, 0.0
        record = np.maximum(record, LOWEST_INSIDE) * inside + np.maximum(record, LOWEST_OUTSIDE) * (1 - inside)
        if known:
            uses = np.array([[name in link.sources for link in links] for name in known], float)
            unsure = [known[e.runs.name].variance * (self.size / e.runs.y.var(0).sum()) for e in self.emulators]
            variances = variances + side_by_side(unsure) @ uses
            gates = side_by_side([np.minimum(each.remoteness**2, remote) for each in known.values()])
            standing = np.log(remote) * (-GATE * (uses.sum(0) == 0)) - np.log(gates) @ (GATE * uses)
            if any(link.anchored for link in links):
                standing = standing + (1 / gates - inside) @ (ANCHOR_ODDS * uses * [link.anchored for link in links])
        return record, standing - CERTAINTY * np.log(variances + self.floors)

    def _uses(self, emulator: Emulator) -> bool:
        return any(emulator.runs.name in link.sources for link in self.average.links)

    def _passed_on(
        self, emulator: Emulator, u: Values, known: Mapping[str, Known], shares: Values, means: Sequence[Values]
    ) -> Deviations:
        """How the average moves with an emulator's error."""
        name, links = emulator.runs.name, self.average.links
        using = [index for index, link in enumerate(links) if name in link.sources]
        others = [other for other in known if other != name and any(other in links[i].sources for i in using)]
        own, size = known[name], np.sqrt(known[name].variance)

        def moved(u: Values, shares: Values, *pairs: Values) -> Values:
            by_name = {each.runs.name: each for each in self.emulators}
            there = {
                key: by_name[key].with_latents(latents, 0.0, remoteness)
                for key, latents, remoteness in zip([name, *others], pairs[::2], pairs[1::2], strict=True)
            }
            return total([shares[:, [index]] * links[index].predict(u, there)[0] for index in using])

        rest = [part for other in others for part in (known[other].latents, known[other].remoteness)]
        steps = [np.zeros(len(emulator.basis.modes)), *emulator.errors()]
        start, *ends = for_each(
            moved, [[u, shares, own.latents + size * step, own.remoteness, *rest] for step in steps]
        )
        return Deviations(tuple(end - start for end in ends))

    def _rest_of_fresh_runs(self, runs: Runs, weights: Sequence[Values]) -> Estimate | None:
        """A link that models a difference also carries over what the target's coordinates miss of a fresh run."""
        parts = [
            np.where(run.given, run.rest * (weight * link.factor), 0.0)
            for weight, link in zip(weights, self.average.links, strict=True)
            if (run := runs.get(link.base or "")) is not None and run.rest is not None
        ]
        return Estimate(total(parts)) if parts else None

    def describe(self) -> dict[str, Any]:
        links = [
            {"kind": link.label, "uses": list(link.sources or (self.runs.name,)), "weight": round(float(weight), 3)}
            for link, weight in zip(self.average.links, self.average.weights, strict=True)
        ]
        sizes = [(self.runs, self.count), *((each.runs, each.count) for each in self.emulators)]
        averages = {self.runs.name: self.average, **{each.runs.name: each.average for each in self.emulators}}
        facts = {
            "links": sorted(links, key=lambda link: -link["weight"]),  # type: ignore[operator]
            "noise_std": {name: each.noise_std for name, each in averages.items() if each.noise_std},
            "emulators": {each.runs.name: each.average.links[0].label for each in self.emulators},
            "approximations": {
                runs.name: f"{len(runs)} inducing points for {count} runs" for runs, count in sizes if len(runs) < count
            },
            "left out, as the inputs do not explain them": self.unused,
        }
        return {key: value for key, value in facts.items() if value}

    def tail_freedom(self) -> float:
        return self.average.freedom


def _weighted(weights: Sequence[Values], parts: Sequence[Values]) -> Values:
    return total([weight * part for weight, part in zip(weights, parts, strict=True)])
