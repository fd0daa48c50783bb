"""Correcting a whole field with a more trusted source that has only a few of its nodes, such as pressure taps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Deviations, Estimate
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.recording import carry
from mfkit.errors import MfkitError
from mfkit.gp.fitting import fit_gp
from mfkit.gp.kernels import Stationary
from mfkit.graph.tensor import Values
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import Transfer, build_transfer

MOST_TAPS = 2000


@dataclass(frozen=True, eq=False)
class Tapped(Predictor):
    """The `field` model, plus its misfit to the `taps` model, interpolated over the mesh.

    Its coordinates are the field's (r,) and then the misfit at each tap (t,). `probe` reads a field at the taps, and
    `probed` (r, t) is that of the field's modes. `between` (m,) is the variance of the misfit away from the taps.
    """

    taps: Predictor
    taps_frame: Frame
    field: Predictor
    field_frame: Frame
    probe: Transfer
    probed: np.ndarray
    between: np.ndarray

    def predict(self, u: Values, runs: Runs) -> Estimate:
        field, taps = self.field.predict(u, {}), self.taps.predict(u, {}).on_nodes(self.taps_frame)
        rank, count = self.probed.shape
        origin = self.probe.apply(self.field_frame.origin[None])
        joined = field.through(np.hstack([np.eye(rank), -self.probed]))
        joined += (taps + Estimate(-origin)).through(np.eye(count, rank + count, rank))
        between = Estimate(np.zeros((1, 1)), (Deviations((np.sqrt(self.between[None]),)),))
        if field.nodal is None:
            return replace(joined, nodal=between)
        at_taps = carry(self.probe, field.nodal.mean) @ np.eye(count, rank + count, rank)
        return Estimate(joined.mean - at_taps, joined.errors, field.nodal + between)

    def describe(self) -> dict[str, Any]:
        return {"taps": self.taps.describe(), "field": self.field.describe(), "tap_distance": self.probe.distance}

    def tail_freedom(self) -> float | None:
        return self.taps.tail_freedom()


def join_taps(measured: Level, taps: Predictor, computed: Level, field: Predictor) -> tuple[Frame, Tapped]:
    """Join models of the `measured` and the `computed` level into one on the latter's mesh, and give its frame."""
    assert measured.frame is not None and computed.frame is not None
    frame, few = computed.frame, measured.frame.mesh
    if few.nodes is None or frame.mesh.nodes is None or few.nodes.shape[1] != frame.mesh.nodes.shape[1]:
        raise MfkitError(
            f"`output_mesh` needs `nodes` in the same coordinates for '{measured.name}' and '{computed.name}'."
        )
    if few.size > MOST_TAPS:
        raise MfkitError(
            f"`output_mesh` takes a source of at most {MOST_TAPS:,} nodes, and '{measured.name}' has {few.size:,}. "
            "Predict on its own mesh, and carry the result over with `mfkit predict --onto`."
        )
    probe = build_transfer(frame.mesh, few, "linear")
    modelled = Quantity.of(field, [computed]).mean(measured.u, {})
    misfit = measured.frame.expand(measured.y) - probe.apply(modelled)
    influence, between = _interpolation(few, frame.mesh, misfit)
    modes = frame.directions(np.eye(computed.y.shape[1]))
    joined = Frame(frame.mesh, frame.origin, np.vstack([modes, influence]))
    return joined, Tapped(taps, measured.frame, field, frame, probe, probe.apply(modes), between)


def _interpolation(few: Mesh, mesh: Mesh, misfit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Kriging over the coordinates, zone by zone: each tap's weight (t, m) at each node, and the variance (m,) left."""
    assert few.nodes is not None and mesh.nodes is not None
    low, span = mesh.nodes.min(0), np.ptp(mesh.nodes, axis=0)
    kernel = Stationary(tuple(np.flatnonzero(span > 0).tolist()), "matern32", length=0.3)
    at, everywhere = ((nodes - low) / np.where(span > 0, span, 1) for nodes in (few.nodes, mesh.nodes))
    influence, between = np.zeros((few.size, mesh.size)), np.full(mesh.size, (misfit**2).mean())
    for taps, nodes in _zones(few, mesh):
        gp = fit_gp(kernel, at[taps], misfit[:, taps].T, np.empty((len(taps), 0)), pooled=True)
        none = np.empty((len(nodes), 0))
        influence[np.ix_(taps, nodes)] = gp.influence(everywhere[nodes], none).T
        between[nodes] = gp.predict_shared(everywhere[nodes], none)[1][:, 0] * gp.variance.mean()
    return influence, between


def _zones(few: Mesh, mesh: Mesh) -> Sequence[tuple[np.ndarray, np.ndarray]]:
    if few.zones is None or mesh.zones is None:
        return [(np.arange(few.size), np.arange(mesh.size))]
    return [
        (np.flatnonzero(few.zones == z), np.flatnonzero(mesh.zones == z)) for z in np.intersect1d(few.zones, mesh.zones)
    ]
