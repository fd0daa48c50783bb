"""Averaging the ladder with a network, by their errors on held-out runs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.auto.averaging import typical_error
from mfkit.auto.constants import (
    DIFFERENCE_HANDICAP,
    FEWEST_STEPS,
    FINAL_STEPS,
    LEAST_SHARE,
    LINKS_VARIANCE,
    NETWORK_GAIN,
    NETWORK_GAP,
    NETWORK_RECORD,
    RIPPLE,
    SMALL_DIFFERENCE,
    TRIAL_STEPS,
)
from mfkit.auto.link import nearest_field, offset
from mfkit.auto.model import Ladder, known_at
from mfkit.auto.network import Network, Training, suits_network
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Deviations, ErrorTerm, Estimate
from mfkit.core.folds import make_folds, units
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.graph.tensor import Values


@dataclass(frozen=True, eq=False)
class WithNetwork(Predictor):
    """The `ladder` and the `network`, which has this `share`. Their average has `gain` times the ladder's error.

    With fresh cheap runs, which help the ladder more, it has the `fresh_share`. With a `base`, the network
    models what is left after taking away `factor` times that source's field. `ripple` (t, m) are directions of
    the network's small error away from sharp features.
    """

    ladder: Ladder
    network: Network
    frame: Frame
    share: float
    fresh_share: float
    gain: float
    base: str | None
    factor: float
    ripple: np.ndarray

    def predict(self, u: Values, runs: Runs) -> Estimate:
        smooth = self.ladder.predict(u, runs)
        modelled = smooth.mean - offset(known_at(self.ladder.emulators, u, runs), self.base, self.factor)
        gap = self.network.predict(u, {}).mean - replace(smooth, mean=modelled, errors=()).on_nodes(self.frame).mean
        given = self.ladder.all_given(runs)
        share = self.share if given is None else np.where(given, self.fresh_share, self.share)
        # Where the two disagree there is a sharp feature whose place is unsure.
        apart = Deviations((gap * (NETWORK_GAP * self.gain),))
        unsure = smooth.without_noise().variance().sum(1, keepdims=True)
        ripple = ErrorTerm(share**2 * unsure / (unsure + self.ladder.average.weights @ self.ladder.floors), self.ripple)
        nodal = Estimate(share * gap, (apart, ripple))
        return smooth.scaled(1.0, LINKS_VARIANCE * self.gain**2) + Estimate(0.0, nodal=nodal)

    def describe(self) -> dict[str, Any]:
        shares = {"smooth": 1 - self.share, "network": self.share}
        return {**self.ladder.describe(), "moving": [{"kind": key, "weight": round(w, 3)} for key, w in shares.items()]}

    def tail_freedom(self) -> float:
        return self.ladder.tail_freedom()


def with_network(levels: Sequence[Level], ladder: Ladder) -> tuple[Predictor, float]:
    """The ladder and a network, weighted by their errors on a quarter of the runs; and their error over the ladder's.

    The network trains briefly without those runs, and then with them for as long as its weight warrants. Where a cheap
    field is nearly right, a second one is tried on the difference, in which a small feature is no longer drowned.
    """
    target, every = levels[0], np.arange(len(levels[0]))
    held = make_folds(target, min(4, max(len(target) // 2, 2)))[0]
    frame = target.nodal_frame
    roots = 1.0 if frame.mesh.weights is None else np.sqrt(frame.mesh.weights)

    def size(misses: np.ndarray) -> float:
        return float(typical_error(target.rows(held), misses * roots))

    def tried(sources: Sequence[Level]) -> tuple[np.ndarray, Training]:
        training = Training(sources)
        training.train(TRIAL_STEPS, np.delete(every, held))
        guesses = training.network(np.delete(every, held)).mean(target.u[held])
        return (frame.expand(sources[0].y[held]) - guesses) / NETWORK_GAIN, training

    ours, training = tried([each for each in levels if each.name not in ladder.unused and suits_network(each, target)])
    known, base = known_at(ladder.emulators, target.u, {}), None
    nearest, factor = nearest_field(target, known)
    difference = target.y - offset(known, nearest, factor)
    if difference.var(0).sum() < SMALL_DIFFERENCE**2 * target.y.var(0).sum():
        misses, other = tried([replace(target, y=difference)])
        # A new query has no cheap run at its inputs, so the emulator's error adds to the network's.
        emulated = offset(known_at(ladder.emulators, target.u, {}, units(target)), nearest, factor)
        misses += frame.directions((target.y - difference - emulated)[held])
        if DIFFERENCE_HANDICAP * size(misses) < size(ours):
            ours, training, base = misses, other, nearest

    theirs = frame.directions(ladder.average.residuals[held])
    fresh_gain = ladder.fresh_gain if base is None else 1.0
    odds = (size(theirs) / size(ours) * np.array([1, fresh_gain])) ** (2 * NETWORK_RECORD)
    share, fresh_share = (odds / (1 + odds)).tolist()
    if not share > LEAST_SHARE:
        return ladder, 1.0
    gain = min(size(share * ours + (1 - share) * theirs) / size(theirs), 1.0)
    training.train(int(max(FINAL_STEPS * share**2 * max(1, len(target) / 100) ** 0.5, FEWEST_STEPS)), every)
    usual = RIPPLE * np.median(np.abs(ours))
    ripple = np.clip(ours[:8], -usual, usual) / np.sqrt(len(ours[:8]))
    return WithNetwork(ladder, training.network(every), frame, share, fresh_share, gain, base, factor, ripple), gain
