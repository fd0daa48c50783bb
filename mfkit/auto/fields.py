"""What `auto` tries on a field that the ladder of GPs does not fit closely: amplitude times shape, and a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mfkit.auto.amplitude import Scaled, factored
from mfkit.auto.averaging import typical_error
from mfkit.auto.blend import with_network
from mfkit.auto.constants import (
    FORM_RECORD,
    LEAST_SHARE,
    SCALED_HANDICAP,
)
from mfkit.auto.extremes import bounded
from mfkit.auto.model import Ladder
from mfkit.auto.network import suits_network
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.folds import units
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.core.mixture import mixture
from mfkit.graph.tensor import Values

Fit = Callable[[Sequence[Level]], Ladder]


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
            models[best], gain = with_network(levels, plain)
        else:
            assert parts is not None
            model, gain = with_network(parts.shapes, shape)
            models[best] = replace(scaled, shape=model)
        errors[best] *= gain
    weights = {
        name: (errors[best] / errors[name]) ** (2 * FORM_RECORD) for name in sorted(errors, key=errors.__getitem__)
    }
    weights = {name: weight for name, weight in weights.items() if weight > LEAST_SHARE}
    shares = tuple(weight / sum(weights.values()) for weight in weights.values())
    forms = Forms({name: models[name] for name in weights}, shares, target.frame)
    return bounded(forms, target, plain.average.residuals)
