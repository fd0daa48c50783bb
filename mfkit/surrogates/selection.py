"""Choosing a surrogate from a pool by leave-one-out error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.errors import MfkitError
from mfkit.graph.tensor import Values
from mfkit.surrogates import Surrogate
from mfkit.surrogates.candidate import Candidate, Linking
from mfkit.surrogates.eck import Eck
from mfkit.surrogates.gpr import Gpr, Kriged
from mfkit.surrogates.lr_mfs import LrMfs
from mfkit.surrogates.rbf import Basis, Interpolant, Rbf
from mfkit.surrogates.rsm import Regression, Rsm, regress

_JUDGED_ROWS = 1000
_TIE = 1e-9  # of the spread of the outputs


@dataclass(frozen=True, eq=False)
class Selected(Predictor):
    """The chosen `model`, what it is, and the leave-one-out RMS error that it won with."""

    model: Predictor
    label: str
    error: float | None
    emulators: dict[str, str]

    def predict(self, u: Values, runs: Runs) -> Estimate:
        return self.model.predict(u, runs)

    def describe(self) -> dict[str, Any]:
        below = {"emulators": self.emulators} if self.emulators else {}
        return {"surrogate": self.label, "leave_one_out_rms": self.error, **below}


@dataclass(frozen=True, eq=False)
class Shifted(Predictor):
    """A cheap source's `emulator` plus an `offset`."""

    emulator: Predictor
    offset: Predictor

    def predict(self, u: Values, runs: Runs) -> Estimate:
        return self.emulator.predict(u, {}).without_noise() + self.offset.predict(u, {})


@dataclass(frozen=True)
class Select(Surrogate):
    """The candidate with the least leave-one-out error; a tie goes to the one listed first.

    single: the pool for a source alone, and so for each cheap source's emulator: any of rsm, rbf and gpr.
    multi: the pool for a source with cheaper ones: any of lr_mfs and eck, or of the above.
    """

    option = "select"
    single: tuple[Surrogate, ...] = (*map(Rsm, (1, 2, 3)), *map(Rbf, get_args(Basis)), Gpr())
    multi: tuple[Surrogate, ...] = (*(LrMfs(order=order) for order in range(3)), Eck())

    def __post_init__(self) -> None:
        for each in (*self.single, *self.multi):
            if not isinstance(each, Candidate | Gpr):
                raise MfkitError(
                    f"surrogate=select needs leave-one-out errors in closed form, which {each.option} lacks. "
                    "Fill its pools from rsm, rbf, gpr, lr_mfs and eck."
                )
        if not (self.single and self.multi):
            raise MfkitError("Each pool of surrogate=select needs at least one candidate.")

    def fit(self, levels: Sequence[Level]) -> Selected:
        target, *cheap = levels
        emulators = Linking(self).emulate(levels)
        # Above 1000 runs the candidates are compared on a part of them, and only the winner sees all.
        judged = [target.some(_JUDGED_ROWS), *cheap]
        pool = [self._with_emulator(each) for each in (self.multi if cheap else self.single)]
        trials = [(each, each.fit(judged)) for each in pool if _eligible(each, judged)]
        errors = np.array([leave_one_out_error(model) for _, model in trials])
        if not np.isfinite(errors).any():
            return self._fallback(target, cheap, emulators)
        best = int(np.argmax(errors <= np.nanmin(errors) + _TIE * target.y.std()))
        winner, model = trials[best]
        model = model if len(target) <= _JUDGED_ROWS else winner.fit(levels)
        return Selected(model, getattr(winner, "label", "kriging"), float(errors[best]), _labels(cheap, model))

    def _fallback(self, target: Level, cheap: Sequence[Level], emulators: Sequence[Predictor]) -> Selected:
        """For too few runs, or for cheap sources that are constant or copies of each other."""
        if not cheap:
            return Selected(regress(target, 0), "mean", None, {})
        offset = regress(target.with_outputs(target.y - emulators[0].mean(target.u)), 0)
        alone, error = self.fit([target]), leave_one_out_error(offset)
        if len(target) > len(cheap) + 2 and alone.error is not None and alone.error < error:
            return alone
        return Selected(Shifted(emulators[0], offset), f"'{cheap[0].name}' plus its mean offset", error, {})

    def _with_emulator(self, candidate: Surrogate) -> Surrogate:
        if isinstance(candidate, Linking) and candidate.emulator is None:
            return replace(candidate, emulator=self)
        return candidate


def leave_one_out_error(model: Predictor) -> float:
    """The RMS error of a fitted candidate over its own runs, each left out in turn at fixed length scales."""
    if isinstance(model, Kriged):
        residuals = np.array([posterior.held_out()[0] for posterior in model.posteriors])
    else:
        assert isinstance(model, Regression | Interpolant)
        residuals = model.residuals
    return float(np.sqrt((residuals**2).sum() / max(residuals.size, 1)))


def _eligible(candidate: Surrogate, levels: Sequence[Level]) -> bool:
    return candidate.eligible(levels) if isinstance(candidate, Candidate) else len(levels[0]) >= 3


def _labels(cheap: Sequence[Level], model: Predictor) -> dict[str, str]:
    lower = zip(cheap, getattr(model, "lower", ()), strict=False)
    return {level.name: each.label for level, each in lower if isinstance(each, Selected)}
