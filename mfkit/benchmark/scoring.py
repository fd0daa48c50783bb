"""Fitting one method to one trial, and its errors on the test runs."""

import time
from typing import Any

import numpy as np

from mfkit.benchmark.cases import Trial
from mfkit.config.builder import Plan
from mfkit.core import metrics
from mfkit.core.level import Level, pairs
from mfkit.core.quantity import Fresh, Quantity
from mfkit.data.framing import build_levels
from mfkit.errors import MfkitError
from mfkit.gp.gradients import WithGradients
from mfkit.validation.split import error_split

#: What a prediction knew of the cheap field at the test inputs.
TRUE, EMULATED, UNUSED = "true", "emulator", "not used"


class Scorer:
    """Scores methods on a `trial`. They share its small coordinates, so those are not part of their time."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._framed: dict[tuple[bool, str], list[Level]] = {}

    def score(self, plan: Plan) -> list[dict[str, Any]]:
        """One result; two for a method that can use the true cheap field, if that is known. A failure is a result."""
        try:
            return self._score(plan)
        except MfkitError as error:
            return [{"cheap_field": UNUSED, "failure": str(error)}]
        except Exception as error:
            return [{"cheap_field": UNUSED, "failure": f"{type(error).__name__}: {error}"}]

    def decay(self) -> list[dict[str, Any]]:
        """1 - RIC, the share of the variance that so many modes leave out, of each source and of their difference."""
        if self._trial.records[0].mesh.size == 1:
            return []
        levels = self._levels(True, "nearest")
        snapshots = {level.name: level.y for level in levels}
        if len(levels) > 1 and levels[1].common is not None:
            ours, theirs = pairs(levels[:2])
            snapshots[f"{levels[0].name} - {levels[1].name}"] = levels[0].y[ours] - levels[1].common[theirs]
        return [
            {"snapshots": name, "modes": count, "left_out": share}
            for name, y in snapshots.items()
            for count, share in enumerate(_left_out(y), 1)
        ]

    def _levels(self, common_mesh: bool, transfer: str) -> list[Level]:
        key = common_mesh, transfer
        if key not in self._framed:
            self._framed[key] = build_levels(self._trial.records, self._trial.inputs, *key)
        return self._framed[key]

    def _score(self, plan: Plan) -> list[dict[str, Any]]:
        learner = plan.learner(self._trial.records[0].mesh.size)
        levels = self._levels(learner.common_mesh, plan.transfer)
        start = time.process_time()
        predictor = WithGradients(learner).fit(levels)
        facts = {"seconds": time.process_time() - start, "latents": predictor.describe().get("latents")}
        quantity = Quantity.of(predictor, levels, self._trial.log)
        takes, cheap = quantity.takes_runs, self._trial.test.cheap
        ways: dict[str, Fresh] = {EMULATED if takes else UNUSED: {}}
        if fresh := {name: np.log(cheap[name]) if quantity.log else cheap[name] for name in takes & cheap.keys()}:
            ways[TRUE] = fresh
        return [{"cheap_field": way, **self._errors(quantity, runs), **facts} for way, runs in ways.items()]

    def _errors(self, quantity: Quantity, fresh: Fresh) -> dict[str, float | None]:
        test = self._trial.test
        errors = metrics.errors(test.truth, quantity.mean(test.u, fresh), quantity.mesh.weights)
        if not np.isfinite(errors["rms"] or 0):
            raise MfkitError("The prediction is not finite.")
        split = error_split(quantity, test.u, test.truth, fresh) if test.truth.shape[1] > 1 else {}
        return {"rms": errors["rms"], "e_norm": errors["e_norm"], **split}


def _left_out(y: np.ndarray) -> list[float]:
    energy = np.linalg.svd(y - y.mean(0), compute_uv=False)[::-1] ** 2 if len(y) > 1 else np.zeros(1)
    return (energy.cumsum()[-2::-1] / energy.sum())[: min(len(y) - 2, 40)].tolist() if energy.any() else []
