"""Errors of a fitted model on runs that it has not seen, each at its own nodes and times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.core import metrics
from mfkit.core.quantity import Fresh, Quantity
from mfkit.core.rows import SAME_INPUT
from mfkit.data.gaps import with_masked_nodes
from mfkit.data.geometry.conforming import own_ends, own_runs
from mfkit.data.geometry.fields import Field, OwnFields
from mfkit.data.geometry.geometry import Geometry
from mfkit.data.geometry.space import node_orders
from mfkit.data.labels import label_list, labels_at
from mfkit.errors import MfkitError
from mfkit.mesh.domain import Domain, passage
from mfkit.mesh.identity import coincide, equal
from mfkit.mesh.mesh import Mesh
from mfkit.validation.split import error_split


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's `quantities` and `geometry`, and the unit inputs `u`, `fresh` runs and `labels` of the test runs.

    `at_constants` marks the runs that agree with the model's own in the inputs that never varied, which `u` lacks.
    """

    quantities: Mapping[str, Quantity]
    geometry: Mapping[str, Geometry]
    u: np.ndarray
    fresh: Mapping[str, Fresh]
    labels: Sequence[str]
    at_constants: np.ndarray


def evaluate(trial: Trial, truths: Mapping[str, Field | OwnFields]) -> dict[str, dict[str, Any]]:
    """By quantity, errors and 90 % coverage, overall, inside and outside the target's range, and by support.

    Failed runs and runs that the model was trained on are named and left out. Histories are also the truth of their
    start and end times.
    """
    truths = dict(truths)
    for name in truths.keys() & trial.geometry.keys():
        if (geometry := trial.geometry[name]).span:
            for end, times in own_ends(own_runs(truths[name], geometry), geometry).items():
                truths.setdefault(end, Field(times, Domain(Mesh(1))))
    return {name: _evaluate(trial, name, truths[name]) for name in trial.quantities if name in truths}


def _evaluate(trial: Trial, name: str, truth: Field | OwnFields) -> dict[str, Any]:
    quantity, geometry = _as_measured(trial.quantities[name], trial.geometry.get(name), truth)
    target = quantity.levels[0]
    trained, failed = (target.find(trial.u) >= 0) & trial.at_constants, _failed(truth)
    rows = np.flatnonzero(~trained & ~failed)
    result: dict[str, Any] = {
        "runs": len(rows),
        "training_rows": (np.flatnonzero(trained) + 1).tolist(),
        "failed_rows": (np.flatnonzero(failed) + 1).tolist(),
        "training_labels": labels_at(trial.labels, np.flatnonzero(trained)),
        "failed_labels": labels_at(trial.labels, np.flatnonzero(failed)),
    }
    if not len(rows):
        seen = label_list(result["training_labels"])
        cause = f"{seen} were used in training" if trained.any() else "every run failed"
        raise MfkitError(f"No run is left to judge '{name}' by: {cause}. Give runs that the model has not seen.")

    u, fresh = trial.u[rows], _fresh_at(trial, name, rows)
    mean, std = quantity.moments(u, fresh)
    band = np.array([quantity.restore(mean), *quantity.band(mean, std, 0.9)])
    if (values := _on_same_nodes(name, truth, quantity.mesh, geometry)) is not None:
        values = np.where(quantity.kept, values[rows], np.nan)
        tallies = _tallies(values, band, metrics.varying_nodes(values), quantity.mesh.weights)
        split = error_split(quantity, u, values, fresh)
    else:
        assert geometry is not None
        fields = own_runs(truth, geometry)
        values, tallies = _on_own_domains(trial, name, geometry, rows, [fields[row] for row in rows], band)
        split = {"e_dr": None, "e_ism": None}

    def scores(chosen: np.ndarray) -> dict[str, Any] | None:
        return _scores(values[chosen], tallies[chosen], quantity.mesh.weights) if chosen.any() else None

    inside = ((u >= target.box[:, 0] - SAME_INPUT) & (u <= target.box[:, 1] + SAME_INPUT)).all(1)
    inside &= trial.at_constants[rows]
    overall = _scores(values, tallies, quantity.mesh.weights)
    parts: dict[str, Any] = {"interpolation": scores(inside), "extrapolation": scores(~inside), "by_support": []}
    [covered] = trial.quantities[name].graph.run(("support",), {"u": u})
    best = np.c_[covered * trial.at_constants[rows, None], np.ones(len(u))].argmax(axis=1)
    for index, source in enumerate([*(level.name for level in quantity.levels), None]):
        if part := scores(best == index):
            parts["by_support"].append({"source": source, **part})
    return {**result, **overall, **split, **parts}


def _as_measured(
    quantity: Quantity, geometry: Geometry | None, truth: Field | OwnFields
) -> tuple[Quantity, Geometry | None]:
    """The model at the most trusted source's own taps, if it predicts elsewhere and the truth has just those."""
    if geometry is None or quantity.taps is None:
        return quantity, geometry
    target = quantity.levels[0]
    domain, fields = geometry.domains[target.name], [truth] if isinstance(truth, Field) else truth
    if any(each.domain.flat.size != domain.flat.size for each in fields if each is not None):
        return quantity, geometry
    at_taps = replace(quantity, graph=quantity.taps, mesh=target.mesh)
    if target.kept is not None:
        at_taps = with_masked_nodes(at_taps, domain.flat, target.kept)
    return at_taps, replace(geometry, domains={target.name: domain}, motion={})


def _failed(truth: Field | OwnFields) -> np.ndarray:
    if isinstance(truth, Field):
        return np.isnan(truth.values).all(axis=1) | np.isinf(truth.values).any(axis=1)
    return np.array([each is None or _failed(each)[0] for each in truth])


def _fresh_at(trial: Trial, name: str, rows: np.ndarray) -> Fresh:
    return {source: values[rows] for source, values in trial.fresh.get(name, {}).items()}


def _on_same_nodes(name: str, truth: Field | OwnFields, mesh: Mesh, geometry: Geometry | None) -> np.ndarray | None:
    """The truth (n, m) in the model's order of nodes, if all runs have those nodes, perhaps moved, and its times."""
    fields = [truth] if isinstance(truth, Field) else truth
    values = []
    for field in fields:
        if field is None:
            values.append(np.full((1, mesh.size), np.nan))
        elif geometry is None or mesh.nodes is None or field.domain.flat.nodes is None:
            if field.values.shape[1] != mesh.size:
                raise MfkitError(
                    f"The model predicts '{name}' on {mesh.size} nodes, but the data has {field.values.shape[1]}. "
                    "Use that mesh, or give the coordinates of both."
                )
            values.append(field.values)
        elif (order := _order(field.domain, geometry)) is not None:
            steps = field.values.reshape(len(field.values), field.domain.steps, -1)
            values.append(steps[..., order].reshape(len(steps), -1))
        else:
            return None
    return values[0] if len(values) == 1 else np.vstack(values)


def _order(domain: Domain, geometry: Geometry) -> np.ndarray | slice | None:
    own = geometry.domain
    if geometry.span or not equal(domain.times, own.times):
        return None
    if (orders := node_orders([domain], own)) is None:
        return None
    nodes, at_rest = domain.grid.nodes, own.grid.nodes
    is_moved = nodes is not None and at_rest is not None and not coincide(nodes[orders[0]], at_rest)
    return None if is_moved and not geometry.motion else orders[0]


def _on_own_domains(
    trial: Trial, name: str, geometry: Geometry, rows: np.ndarray, fields: OwnFields, band: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The truth (n, m) carried to the predicted nodes, and the tallies of the prediction carried to the runs' own.

    A history is compared at equal shares of its span, since the error of its end is measured apart.
    """

    def mean(driver: str) -> np.ndarray:
        return trial.quantities[driver].mean(trial.u[rows], _fresh_at(trial, driver, rows))

    pairs = []
    for field, domain in zip(fields, replace(geometry, span=None).predicted(mean, len(rows)), strict=True):
        assert field is not None
        if geometry.span and (times := field.domain.times) is not None:
            domain = geometry.between(domain, times[0], times[-1])
        pairs.append((field, domain))
    try:
        values = np.vstack([passage(field.domain, domain).apply(field.values) for field, domain in pairs])
        values[np.isnan(band[0])] = np.nan
        varying, tallies = metrics.varying_nodes(values), []
        for row, (field, domain) in enumerate(pairs):
            way = passage(domain, field.domain)
            if way.in_space and way.in_space.warning and not geometry.motion:
                raise MfkitError(way.in_space.warning)
            *own_band, judged = way.apply(np.vstack([band[:, row], varying]))[:, None]
            tallies.append(_tallies(field.values, np.array(own_band), judged > 0.5, field.domain.flat.weights))
    except MfkitError as error:
        raise MfkitError(f"The nodes of '{name}' are not the model's. {error}") from None
    return values, np.vstack(tallies)


def _tallies(truth: np.ndarray, band: np.ndarray, judged: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Per run (n, 4): the mean squared and the largest error, and how many values are covered and are `judged`."""
    mean, low, high = band
    truth = np.where(np.isnan(mean), np.nan, truth)
    known = ~np.isnan(truth)
    if not known.any(axis=1).all():
        raise MfkitError("A run has no value at any node or time that the model predicts. Leave it out.")
    slack, judged = 1e-12 * np.nanmax(np.abs(truth)), judged & known
    covered = judged & (low - slack <= truth) & (truth <= high + slack)
    worst = np.abs(truth - mean).max(axis=1, where=known, initial=0)
    return np.column_stack([metrics.run_errors(truth, mean, weights), worst, covered.sum(axis=1), judged.sum(axis=1)])


def _scores(truth: np.ndarray, tallies: np.ndarray, weights: np.ndarray | None) -> dict[str, Any]:
    squares, worst, covered, judged = tallies.T
    errors = metrics.over_spread(float(np.sqrt(squares.mean())), float(worst.max()), truth, weights)
    return {"runs": len(truth), **errors, "coverage": float(covered.sum() / max(judged.sum(), 1))}
