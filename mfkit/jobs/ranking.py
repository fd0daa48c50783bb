"""Ranking the jobs of a sweep, with the ones that cannot be told from the best."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.jobs.grid import Job
from mfkit.jobs.results import Result
from mfkit.validation.verdict import chance_of_gain

_CHANCE = 0.05


@dataclass(frozen=True)
class Ranking:
    """The jobs that have a score, best first, by their errors in `quantity` on the `basis` "cv" or "test".

    `ties` are not shown to be worse than the best. `unpaired` were scored on other runs, so they cannot be tested.
    """

    quantity: str
    basis: str
    order: list[Job]
    ties: list[Job]
    unpaired: list[Job]


def scores(result: Result, quantity: str, basis: str) -> dict[str, Any]:
    """`e_norm`, `rms`, `worst` and `coverage` of a quantity; empty if it was not scored that way."""
    if basis == "test":
        return result.summary.get("test", {}).get(quantity, {})
    facts = result.summary.get("quantities", {}).get(quantity)
    if facts is None or facts["cv_rms"] is None:
        return {}
    return {
        "e_norm": facts["cv_error"],
        "rms": facts["cv_rms"],
        "worst": facts["cv_worst"],
        "coverage": facts["cv_coverage"],
    }


def rank(results: Mapping[Job, Result], quantity: str) -> Ranking:
    """By held-out error, so that test runs stay a fair test of the winner; by test error if nothing was held out."""
    basis = "cv" if any(scores(result, quantity, "cv") for result in results.values()) else "test"
    scored = {job: found for job, result in results.items() if (found := scores(result, quantity, basis))}
    order = sorted(scored, key=lambda job: (_error(scored[job]), job.name))
    errors = {job: results[job].errors[basis].get(quantity) for job in order}
    chances, unpaired = {}, []
    for job in order[1:]:
        best, other = errors[order[0]], errors[job]
        if best and other and best["runs"] == other["runs"] and len(best["each"]) > 1:
            chances[job] = chance_of_gain(np.array(best["each"]), np.array(other["each"]))
        else:
            unpaired.append(job)
    return Ranking(quantity, basis, order, _not_rejected(chances), unpaired)


def _error(found: Mapping[str, Any]) -> float:
    return next((found[key] for key in ("e_norm", "rms") if found[key] is not None), math.inf)


def _not_rejected(chances: Mapping[Job, float]) -> list[Job]:
    """Holm's rule: among many comparisons, some would look clear by luck alone."""
    left = sorted(chances, key=chances.__getitem__)
    while left and chances[left[0]] < _CHANCE / len(left):
        left.pop(0)
    return left
