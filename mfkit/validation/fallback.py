"""The model that the user gets if validation shows that the cheap sources do harm."""

from dataclasses import dataclass
from typing import Any

from mfkit.auto.reach import reach_of
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.core.mixture import mixture
from mfkit.core.support import Support
from mfkit.graph.tensor import Values

_FADE = 0.1  # depth in a gap, as a share of the range, at which both models count alike


@dataclass(frozen=True, eq=False)
class Fallback(Predictor):
    """The model of the `target` `alone` in its `support`. Beyond that, where no held-out run has judged the cheap
    sources and they may be all that is known, it fades into the `fused` model."""

    alone: Predictor
    fused: Predictor
    target: Level
    support: Support

    def predict(self, u: Values, runs: Runs) -> Estimate:
        remoteness = reach_of(self.target).remoteness(u) + (self.support.depth(u) / _FADE) ** 2
        share = 1 / remoteness
        return mixture([self.alone.predict(u, {}), self.fused.predict(u, runs)], [share, 1 - share], self.target.frame)

    def describe(self) -> dict[str, Any]:
        return {**self.alone.describe(), "beyond its runs": self.fused.describe()}

    def tail_freedom(self) -> float | None:
        return self.alone.tail_freedom()
