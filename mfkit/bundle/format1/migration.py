"""From a format 1 bundle to the contents of a model."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from mfkit.bundle.contents import Contents
from mfkit.bundle.format1 import experts, moving  # noqa: F401  (they enter their rules)
from mfkit.bundle.format1.objects import Stored, unpack
from mfkit.bundle.format1.pipelines import frame_of, transfer_of
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.support import Support
from mfkit.data.geometry.geometry import Geometry, usual_coordinates
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.graph.tensor import Values
from mfkit.mesh.domain import Domain
from mfkit.validation import HeldOut


@dataclass(frozen=True, eq=False)
class StoredPredictor(Predictor):
    stored: Stored

    def predict(self, u: Values, runs: Runs) -> Estimate:
        return self.stored(u, runs)

    def tail_freedom(self) -> float | None:
        inner = {"Followed": "smooth", "Tapped": "taps"}.get(self.stored.kind)
        if inner:
            return StoredPredictor(getattr(self.stored, inner)).tail_freedom()
        return min(max(len(self.stored.runs.u) - 1, 2), 8) if self.stored.kind == "Stack" else None

    def linear_basis(self) -> tuple[np.ndarray, Predictor] | None:
        p = self.stored
        if p.kind == "CorrectedField" and len(p.corrections) == 1:
            [p] = p.corrections.values()
        if p.kind != "Decoded" or p.codec.kind not in ("LinearBasis", "ConstrainedBasis"):
            return None
        modes = p.codec.modes if p.codec.kind == "LinearBasis" else np.vstack([p.codec.modes, p.codec.cheap_modes])
        return modes, StoredPredictor(p.residual)


def migrate(manifest: dict[str, Any], stores: dict[str, np.ndarray]) -> Contents:
    """The model in a bundle with this `manifest` and these zarr arrays."""
    space, sources, quantities, held_out, reading = unpack(manifest, stores)
    space, sources = _as(Inputs, space), {each.name: _as(SourceFacts, each) for each in sources}
    quantities = {name: _quantity(each, space, sources) for name, each in quantities.items()}
    shapes, zones = reading.pop("shapes", {}), reading.pop("zones", {})
    motions = {name for shape in shapes.values() for name in shape["motion"].values()}
    geometry = {
        name: _geometry(quantity, quantities, shapes.get(name), zones.get(name))
        for name, quantity in quantities.items()
        if quantity.mesh.size > 1 and name not in motions
    }
    held_out = {name: _as(HeldOut, each) for name, each in held_out.items()}
    return Contents(space, tuple(sources.values()), quantities, held_out, reading, manifest["summary"], geometry)


def _geometry(
    quantity: Quantity, quantities: dict[str, Quantity], shape: dict[str, Any] | None, labels: list[str] | None
) -> Geometry:
    """Format 1 described a mesh's motion and its zones in `reading`. The motion's mesh had the cells' corners."""
    domains = {}
    for level in sorted(quantity.levels, key=lambda level: not level.mesh.matches(quantity.mesh)):
        zones = level.mesh.zones
        if zones is not None:
            zones = np.array(labels)[zones] if labels else zones.astype(str)
        domains[level.name] = Domain(replace(level.mesh, zones=zones))
    first, motion = next(iter(domains)), shape["motion"] if shape else {}
    if shape and shape["on_cells"]:
        carrier, centres = quantities[next(iter(motion.values()))].mesh, domains[first].mesh.nodes
        assert carrier.nodes is not None and centres is not None
        carrier = replace(carrier, nodes=carrier.nodes[:, : centres.shape[1]], zones=None)
        domains[first] = replace(domains[first], carrier=carrier)
    return Geometry(domains, usual_coordinates(domains[first]), motion=motion)


def _as(kind: Any, stored: Stored, **changed: Any) -> Any:
    return kind(**{each.name: vars(stored)[each.name] for each in fields(kind) if each.name in vars(stored)} | changed)


def _quantity(stored: Stored, space: Inputs, sources: dict[str, SourceFacts]) -> Quantity:
    levels = [_level(each, space.unit(sources[each.name].codes), sources[each.name].failed) for each in stored.levels]
    supports = [_whole_range(level) for level in levels]
    quantity = Quantity.of(StoredPredictor(stored.predictor), levels, stored.log, frame_of(stored.frame))
    if stored.predictor.kind == "Tapped":
        quantity = replace(
            quantity, taps=Quantity.of(StoredPredictor(stored.predictor.taps), levels).with_support(supports).graph
        )
    return replace(quantity.with_support(supports), widening=stored.widening)


def _whole_range(level: Level) -> Support:
    """Format 1 knew of no gaps."""
    box = level.box.copy()
    box[list(level.ignores)] = -1e300, 1e300
    return Support(box)


def _level(stored: Stored, given: np.ndarray, failed: np.ndarray) -> Level:
    """Format 1 did not keep each run's row in its source, so that is found from the inputs `given` there."""
    from scipy.spatial import cKDTree

    rows = cKDTree(np.c_[given, 1e-5 * failed]).query(np.c_[stored.u, np.zeros(len(stored.u))])[1]
    transfer = stored.transfer and transfer_of(stored.transfer)
    return _as(Level, stored, frame=frame_of(stored.frame), transfer=transfer, source_rows=rows)
