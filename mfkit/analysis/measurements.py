"""Measurements of a model's scalars, responses, or fields at a few sensors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.analysis.fitted import Fitted
from mfkit.analysis.readout import Readout, Span
from mfkit.analysis.responses import Response, response_named
from mfkit.data.columns import named_columns, numbers
from mfkit.errors import MfkitError, unknown
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import build_transfer, extent

_MOST_VALUES = 2000
_STILL = 0.005  # share of its size by which a mesh may move under fixed sensors


@dataclass(frozen=True, eq=False)
class Measurement:
    """The `values` (E, S) of S sensors in E experiments, NaN where there is none, and their `std` (E, S).

    The `readout` reads the sensors from the model. For a field's `response` it has only some of the nodes.
    """

    quantity: str
    values: np.ndarray
    std: np.ndarray
    readout: Readout
    response: Response | None = None

    def predicted(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sensors' values (n, S) at `u` (n, d), and the model's mean variance (n,) at the nodes that are read."""
        field, *others = self.readout.parts
        mean, std = field.with_std(u, {})
        if self.response and self.response.kind:
            return self.response.value(u)[:, None], (std**2).mean(1)
        return self.readout.combine(mean, *(part.mean(u, {}) for part in others)), (std**2).mean(1)


def measurements_of(
    model: Fitted, measured: Any, std: Any, at: Any, experiments: int, pilot: np.ndarray
) -> list[Measurement]:
    """From the arguments of `Model.calibrate`. The `pilot` (n, d) are unit inputs that may be the true ones."""
    columns = measured if isinstance(measured, Mapping) else named_columns(measured, "The measurements")
    if not columns:
        raise MfkitError(f"Give the measurements by name, such as {{'{next(iter(model.quantities))}': values}}.")
    for key, setting in (("std", std), ("at", at)):
        if isinstance(setting, Mapping) and (strange := setting.keys() - columns.keys()):
            raise unknown(f"measurement in `{key}`:", min(strange), columns)
    found = []
    for text, given in columns.items():
        own_std, own_at = (each.get(text) if isinstance(each, Mapping) else each for each in (std, at))
        values = numbers(given, f"The measurements of '{text}'").astype(float)
        values, stds = _by_experiment(
            text, values, _std(text, own_std, values), experiments, _width(model, text, own_at)
        )
        if text not in model.quantities or model.quantities[text].mesh.size == 1:
            response = response_named(model, text)
            found.append(Measurement(response.name, values, stds, response.readout(pilot), response))
            continue
        used = np.isfinite(values).any(0)
        if own_at is None:
            readout = _at_nodes(model, text, np.flatnonzero(used))
        else:
            readout = _at_points(model, text, _points(model, text, own_at)[used], pilot)
        found.append(Measurement(text, values[:, used], stds[:, used], readout))
    if (count := sum(np.isfinite(each.values).sum() for each in found)) > _MOST_VALUES:
        raise MfkitError(f"There are {count:,} measured values; the limit is {_MOST_VALUES:,}. Leave some out.")
    return found


def _std(text: str, std: Any, values: np.ndarray) -> np.ndarray:
    if np.isinf(values).any() or np.isnan(values).all():
        raise MfkitError(f"The measurements of '{text}' need finite numbers, with NaN only where there is no sensor.")
    stds = numbers(np.nan if std is None else std, f"The `std` of '{text}'").astype(float)
    if stds.shape == values.shape[values.ndim - stds.ndim :] or stds.size == 1:
        stds = np.where(np.isnan(values), 1.0, stds if stds.size > 1 else stds.item())
        if ((stds > 0) & np.isfinite(stds)).all():
            return stds
    raise MfkitError(f"The `std` of '{text}' must be above 0, in its own unit: one number, or one for each value.")


def _width(model: Fitted, text: str, at: Any) -> int:
    """How many values one experiment gives."""
    size = model.quantities[text].mesh.size if text in model.quantities else 1
    return size if size == 1 or at is None else len(_points(model, text, at))


def _by_experiment(
    text: str, values: np.ndarray, stds: np.ndarray, experiments: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """Both as (experiments, width). Repeats of the only experiment are averaged, which loses nothing."""
    rows = values.size // width
    if values.size % width or experiments not in (1, rows) or (values.ndim > 1 and values.shape[-1] != width):
        raise MfkitError(
            f"The measurements of '{text}' have the shape {values.shape}, but {experiments} experiment(s) with {width} "
            "value(s) each are expected. A field needs a value or NaN at each node, or one for each point in `at`."
        )
    values, stds = values.reshape(rows, width), stds.reshape(rows, width)
    if rows == experiments:
        return values, stds
    weights = np.where(np.isnan(values), 0.0, stds**-2)
    with np.errstate(divide="ignore", invalid="ignore"):
        total = weights.sum(0, keepdims=True)
        return np.nansum(weights * values, axis=0, keepdims=True) / total, total**-0.5


def _at_nodes(model: Fitted, name: str, nodes: np.ndarray) -> Readout:
    quantity = model.quantities[name]
    if not quantity.kept[nodes].all():
        raise MfkitError(f"'{name}' is measured at masked nodes, where no run has a value. Leave those sensors out.")
    return Readout((quantity.at_nodes(nodes),), lambda values: values)


def _points(model: Fitted, name: str, at: Any) -> np.ndarray:
    nodes = model.quantities[name].mesh.nodes
    if nodes is None:
        raise MfkitError(
            f"'{name}' has no coordinates, so `at` cannot place sensors. Give a value or NaN at each node."
        )
    points = numbers(at, f"The sensors of '{name}'").astype(float)
    points = points.reshape(-1, 1) if points.ndim < 2 and nodes.shape[1] == 1 else np.atleast_2d(points)
    if points.shape[1:] != nodes.shape[1:] or not np.isfinite(points).all():
        coordinates = ", ".join(model.geometry[name].coordinates)
        raise MfkitError(f"`at` needs a row ({coordinates}) for each sensor of '{name}', not the shape {points.shape}.")
    return points


def _at_points(model: Fitted, name: str, points: np.ndarray, pilot: np.ndarray) -> Readout:
    """Linear interpolation in space, and then in time."""
    domain, span = _fixed_domain(model, name, pilot), Span.of(model, name)
    nodes, matrix = _in_space(name, domain.mesh, points if domain.times is None else points[:, :-1])
    if (times := domain.times) is None:
        return replace(_at_nodes(model, name, nodes), combine=lambda values: values @ matrix)
    if not span.parts and (points[:, -1] != points[:, -1].clip(times[0], times[-1])).any():
        raise MfkitError(f"'{name}' is known from the time {times[0]:g} to {times[-1]:g}. Leave out the other times.")

    def in_time(steps: np.ndarray, *ends: np.ndarray) -> np.ndarray:
        """The weight (..., steps, points) of each of these time steps."""
        start, length = span.start_and_length(*ends)
        place = np.interp((points[:, -1] - start) / length, times, np.arange(len(times)))
        return np.maximum(1 - np.abs(place[..., None, :] - steps[:, None]), 0)

    steps = np.arange(len(times))
    steps = steps if span.parts else steps[in_time(steps).any(axis=1)]
    [quantity] = _at_nodes(model, name, (steps[:, None] * domain.mesh.size + nodes).ravel()).parts

    def combine(values: np.ndarray, *ends: np.ndarray) -> np.ndarray:
        return (values.reshape(*values.shape[:-1], len(steps), -1) @ matrix * in_time(steps, *ends)).sum(-2)

    return Readout((quantity, *span.parts), combine)


def _fixed_domain(model: Fitted, name: str, pilot: np.ndarray) -> Domain:
    """The field's domain in the shape that it has at all of the `pilot` inputs. Its times may be shares."""
    geometry = model.geometry[name]
    if not geometry.motion:
        return geometry.domain
    domains = geometry.predicted(lambda key: model.quantities[key].mean(pilot[:8], {}), 8)
    shapes = np.array([each.mesh.nodes for each in domains])
    if np.ptp(shapes, axis=0).max() > _STILL * extent(shapes[0]):
        raise MfkitError(
            f"The mesh of '{name}' changes with the unknown inputs or between experiments, so `at` cannot place "
            "sensors on it. Give the inputs of the shape in `known`, or give a value or NaN at each node."
        )
    return Domain(domains[0].mesh, domains[0].carrier, geometry.domain.times)


def _in_space(name: str, mesh: Mesh, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that the `points` depend on, and the matrix (nodes, points) that interpolates."""
    if mesh.size == 1 or mesh.nodes is None:
        return np.arange(mesh.size), 1.0 * (np.arange(mesh.size)[:, None] == points.sum(1))
    transfer = build_transfer(mesh, Mesh(len(points), points), "linear")
    beyond = np.abs(points - points.clip(mesh.nodes.min(0), mesh.nodes.max(0))).max(1) > 0.05 * extent(mesh.nodes)
    if beyond.any():
        raise MfkitError(f"The sensor at {points[beyond][0].tolist()} is outside the mesh of '{name}'. Check its unit.")
    nodes, places = np.unique(transfer.index, return_inverse=True)
    matrix = np.zeros((len(nodes), len(points)))
    np.add.at(matrix, (places, np.arange(len(points))[:, None]), transfer.weight)
    return nodes, matrix
