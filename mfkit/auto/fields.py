"""What `auto` tries on a field that the ladder of GPs does not fit closely: amplitude times shape, and a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.auto.amplitude import Scaled, factored
from mfkit.auto.averaging import typical_error
from mfkit.auto.constants import (
    FEWEST_STEPS,
    FINAL_STEPS,
    FORM_RECORD,
    LEAST_SHARE,
    LINKS_VARIANCE,
    NETWORK_GAIN,
    NETWORK_GAP,
    NETWORK_RECORD,
    SCALED_HANDICAP,
    TRIAL_STEPS,
)
from mfkit.auto.extremes import bounded
from mfkit.auto.model import Ladder
from mfkit.auto.network import Network, Training, suits_network
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Deviations, Estimate
from mfkit.core.folds import make_folds, units
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.core.mixture import mixture
from mfkit.graph.tensor import Values

Fit = Callable[[Sequence[Level]], Ladder]


@dataclass(frozen=True, eq=False)
class WithNetwork(Predictor):
    """The `ladder` and the `network`, which has this `share`. Their average has `gain` times the ladder's error.

    Fresh cheap runs help the ladder alone, so with them the network has the `fresh_share`.
    """

    ladder: Ladder
    network: Network
    frame: Frame
    share: float
    fresh_share: float
    gain: float

    def predict(self, u: Values, runs: Runs) -> Estimate:
        smooth = self.ladder.predict(u, runs)
        gap = self.network.predict(u, {}).mean - replace(smooth, errors=()).on_nodes(self.frame).mean
        given = self.ladder.all_given(runs)
        share = self.share if given is None else np.where(given, self.fresh_share, self.share)
        # Where the two disagree there is a sharp feature whose place is unsure.
        apart = Deviations((gap * (NETWORK_GAP * self.gain),))
        return smooth.scaled(1.0, LINKS_VARIANCE * self.gain**2) + Estimate(0.0, nodal=Estimate(share * gap, (apart,)))

    def describe(self) -> dict[str, Any]:
        shares = {"smooth": 1 - self.share, "network": self.share}
        return {**self.ladder.describe(), "moving": [{"kind": key, "weight": round(w, 3)} for key, w in shares.items()]}

    def tail_freedom(self) -> float:
        return self.ladder.tail_freedom()


@dataclass(frozen=True, eq=False)
class Forms(Predictor):
    """The average of the `models` of a field as it is, and as an amplitude times a shape. The best is first."""

    models: dict[str, Predictor]
    weights: tuple[float, ...]
    frame: Frame | None

    def predict(self, u: Values, runs: Runs) -> Estimate:
        return mixture([model.predict(u, runs) for model in self.models.values()], self.weights, self.frame)

    def describe(self) -> dict[str, Any]:
        forms = {name: round(weight, 3) for name, weight in zip(self.models, self.weights, strict=True)}
        return {"forms": forms, **next(iter(self.models.values())).describe()}

    def tail_freedom(self) -> float | None:
        return next(iter(self.models.values())).tail_freedom()


def improved(levels: Sequence[Level], plain: Ladder, fields: Fit, scalars: Fit, network: bool) -> Predictor:
    """The `plain` ladder of `levels`, with whatever else does well on held-out runs."""
    target = levels[0]
    levels = [level for level in levels if level.name not in plain.unused]
    models: dict[str, Predictor] = {"plain": plain}
    errors = {"plain": float(typical_error(target, plain.average.residuals))}
    if (parts := factored(levels)) is not None:
        amplitude, shape, size = scalars(parts.amplitudes), fields(parts.shapes), parts.amplitudes[0].y
        guess = (size - amplitude.average.residuals) * (parts.shapes[0].y - shape.average.residuals)
        errors["scaled"] = SCALED_HANDICAP * float(typical_error(target, size * parts.shapes[0].y - guess))
        models["scaled"] = scaled = Scaled(parts.splits, target.y.shape[1], target.nodal_frame.origin, amplitude, shape)

    best = min(errors, key=errors.__getitem__)
    if network and suits_network(target, target) and len(units(target)) >= 3:
        if best == "plain":
            models[best], gain = _with_network(levels, plain)
        else:
            assert parts is not None
            model, gain = _with_network(parts.shapes, shape)
            models[best] = replace(scaled, shape=model)
        errors[best] *= gain
    weights = {
        name: (errors[best] / errors[name]) ** (2 * FORM_RECORD) for name in sorted(errors, key=errors.__getitem__)
    }
    weights = {name: weight for name, weight in weights.items() if weight > LEAST_SHARE}
    shares = tuple(weight / sum(weights.values()) for weight in weights.values())
    forms = Forms({name: models[name] for name in weights}, shares, target.frame)
    return bounded(forms, target, plain.average.residuals)


def _with_network(levels: Sequence[Level], ladder: Ladder) -> tuple[Predictor, float]:
    """The ladder and a network, weighted by their errors on a quarter of the runs; and their error over the ladder's.

    The network trains briefly without those runs, and then with them for as long as its weight warrants.
    """
    target, every = levels[0], np.arange(len(levels[0]))
    if len(ladder.runs) < len(target):
        return ladder, 1.0
    training = Training([level for level in levels if level.name not in ladder.unused and suits_network(level, target)])
    held = make_folds(target, min(4, max(len(target) // 2, 2)))[0]
    training.train(TRIAL_STEPS, np.delete(every, held))
    frame, tried = target.nodal_frame, training.network(np.delete(every, held))
    roots = 1.0 if frame.mesh.weights is None else np.sqrt(frame.mesh.weights)
    ours = (frame.expand(target.y[held]) - tried.mean(target.u[held])) * roots / NETWORK_GAIN
    theirs = frame.directions(ladder.average.residuals[held]) * roots
    errors = [float(typical_error(target.rows(held), each)) for each in (ours, theirs)]
    odds = (errors[1] / errors[0] * np.array([1, ladder.fresh_gain])) ** (2 * NETWORK_RECORD)
    share, fresh_share = (odds / (1 + odds)).tolist()
    if not share > LEAST_SHARE:
        return ladder, 1.0
    gain = min(float(typical_error(target.rows(held), share * ours + (1 - share) * theirs)) / errors[1], 1.0)
    training.train(int(max(FINAL_STEPS * share**2 * max(1, len(target) / 100) ** 0.5, FEWEST_STEPS)), every)
    return WithNetwork(ladder, training.network(every), frame, share, fresh_share, gain), gain
