"""One quantity of a model as the plots need it. Values are taken at chosen nodes, so a large mesh costs little."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mfkit.analysis.fitted import codes_in_box, generator
from mfkit.analysis.region import Region
from mfkit.bundle.summary_types import QuantitySummary
from mfkit.core.level import Level
from mfkit.core.quantity import Quantity
from mfkit.core.subset import even_points
from mfkit.data.geometry.geometry import Geometry, usual_coordinates
from mfkit.data.labels import labels_at
from mfkit.data.records import SourceFacts
from mfkit.mesh.cells import part_of
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import Mesh
from mfkit.model import Model
from mfkit.report.drawing import colour_of, evenly, label
from mfkit.report.exhibit import Columns, number
from mfkit.validation import HeldOut

LEVEL = 0.9
#: How many points measure a share of the design space.
SAMPLES = 4000

#: A prediction, and the lower and upper end of its interval.
Band = tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Subject:
    """The quantity `name` of `model`."""

    model: Model
    name: str

    @property
    def quantity(self) -> Quantity:
        return self.model.quantities[self.name].unmasked

    @property
    def facts(self) -> QuantitySummary:
        return self.model.summary["quantities"][self.name]

    @property
    def held_out(self) -> HeldOut | None:
        return self.model.held_out.get(self.name)

    @property
    def scaling(self) -> str | None:
        """The factor from the errors of the held-out runs to those that are stated, as text, unless it reads as 1."""
        text = f"{self.facts.get('cv_scale') or 1:.2g}"
        return None if text == "1" else text

    @property
    def target(self) -> Level:
        return self.quantity.levels[0]

    @property
    def label(self) -> str:
        return label(self.name, self.facts["unit"])

    @property
    def is_field(self) -> bool:
        return self.quantity.mesh.size > 1

    @property
    def on_target_mesh(self) -> bool:
        """False if the model predicts on another source's mesh, as with pressure taps."""
        return self.target.mesh.matches(self.quantity.mesh)

    @cached_property
    def ignores_cheap_data(self) -> bool:
        """Whether there are cheap runs, but every held-out prediction is the same without them."""
        if len(self.quantity.levels) == 1 or self.held_out is None or self.facts.get("without_cheap"):
            return False
        return bool(self.held_out.error.any()) and np.array_equal(self.held_out.error, self.held_out.error_hf_only)

    @cached_property
    def support(self) -> np.ndarray:
        """The most trusted source that has data, or None, at each of `SAMPLES` points that are `scattered`."""
        return self.model.support(scattered(self.model, SAMPLES), self.name)

    def share(self, source: str | None) -> float:
        """The share of the design space in which that is the `support`."""
        return float(np.equal(self.support, np.array(source, object)).mean())

    @cached_property
    def variation(self) -> np.ndarray:
        """The standard deviation (m,) over runs at the target's nodes, before any transform is undone."""
        rows = evenly(len(self.target), max(2**23 // self.target.mesh.size, 6))
        return self.target.nodal_frame.expand(self.target.y[rows]).std(0)

    @cached_property
    def predicted_variation(self) -> np.ndarray:
        """The same at the nodes that are predicted."""
        if self.on_target_mesh and self.model.has_runs:
            return self.variation
        means = self.quantity.mean(self.target.u[evenly(len(self.target), 8)], {})
        return (np.log(means) if self.quantity.log else means).std(0)

    @cached_property
    def central(self) -> int:
        """The target's run that is nearest to the middle of its runs."""
        return int(((self.target.u - self.target.box.mean(1)) ** 2).sum(1).argmin())

    @cached_property
    def probe(self) -> np.ndarray:
        """The node (1,) that varies most, at which slices show a field."""
        return np.array([self.predicted_variation.argmax()])

    def probe_of(self, level: Level) -> np.ndarray | None:
        """A source's own node (1,) at the `probe`, if it has one within a few cells of it."""
        mesh, own = self.quantity.mesh, level.mesh
        if mesh.matches(own):
            return self.probe
        if mesh.nodes is None or own.nodes is None or mesh.nodes.shape[1] != own.nodes.shape[1]:
            return None
        distance = np.linalg.norm(own.nodes - mesh.nodes[self.probe], axis=1)
        around = np.linalg.norm(mesh.nodes - mesh.nodes[self.probe], axis=1)
        rank = min(8 * mesh.nodes.shape[1], mesh.size - 1)
        return np.array([distance.argmin()]) if distance.min() <= np.partition(around, rank)[rank] / 2 else None

    def place(self, mesh: Mesh, node: int) -> str:
        """Where a node is, in a sentence. A shape that varies is that of the `central` run, as in the plots."""
        if self.moves and not self.geometry.span:
            mesh = self.mesh_at(mesh, self.target.u[[self.central]])
        if mesh.nodes is None or len(self.coordinates) != mesh.nodes.shape[1]:
            return f"node {node + 1}"
        pairs = zip(self.coordinates, mesh.nodes[node], strict=True)
        where = ", ".join(f"{name}\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{number(value, 3)}" for name, value in pairs)
        if not self.moves:
            return where
        return f"{where} (the time as a share of the run)" if self.geometry.span else f"{where} in the central run"

    @property
    def geometry(self) -> Geometry:
        return self.model.geometry[self.name]

    @property
    def moves(self) -> bool:
        """Whether its nodes or times depend on the inputs."""
        return self.name in self.model.geometry and bool(self.geometry.drivers)

    @property
    def coordinates(self) -> tuple[str, ...]:
        geometry = self.model.geometry.get(self.name)
        return geometry.coordinates if geometry else usual_coordinates(Domain(self.quantity.mesh))

    def mesh_at(self, mesh: Mesh, u: np.ndarray) -> Mesh:
        """The `mesh` in the shape and with the times that are predicted at `u` (1, d), if it is the one that moves."""
        if not self.moves or not mesh.matches(self.quantity.mesh):
            return mesh
        [domain] = self.geometry.predicted(lambda name: self.model.quantities[name].mean(u, {}), 1)
        return replace(mesh, nodes=part_of(domain.flat, self.model.quantities[self.name].kept).nodes)

    def inputs(self, u: np.ndarray) -> Columns:
        """Unit inputs (n, d) as the user's columns, without the rounding that scaling left in a zero."""
        space = self.model.space
        codes = space.from_unit(u)
        return space.decode(np.where(np.abs(codes) < 1e-12 * (space.high - space.low), 0.0, codes))

    def source(self, level: Level) -> SourceFacts:
        return next(each for each in self.model.sources if each.name == level.name)

    def labels(self, level: Level, rows: np.ndarray) -> list[str]:
        """What the user calls these runs of a source."""
        return labels_at(self.source(level).labels, np.asarray(level.source_rows)[rows])

    def colour(self, source: str) -> str:
        return colour_of([each.name for each in self.model.sources].index(source))

    def runs(self, level: Level, rows: Any = slice(None), nodes: Any = slice(None)) -> np.ndarray:
        """A source's values (rows, nodes) in the user's units, and NaN where a run has none."""
        return self.quantity.restore(level.observed(rows, nodes))

    def held_out_band(self, rows: Any, nodes: Any = slice(None)) -> Band:
        """The held-out prediction of the target's `rows`, and the ends of its interval, each (rows, nodes)."""
        assert self.held_out is not None
        mean, std = (values[rows][:, nodes].astype(float) for values in (self.held_out.mean, self.held_out.std))
        return self._band(mean, self.quantity.widening * std)

    def band(self, u: np.ndarray, nodes: Any = slice(None)) -> Band:
        """The prediction at `u` (n, d), and the ends of its interval, each (n, nodes)."""
        quantity = self.quantity if isinstance(nodes, slice) else self.quantity.at_nodes(nodes)
        return self._band(*quantity.moments(u, {}))

    def _band(self, mean: np.ndarray, std: np.ndarray) -> Band:
        return self.quantity.restore(mean), *self.quantity.band(mean, std, LEVEL)


def varying(variation: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of the nodes by which intervals are judged: any band covers a node that never moves."""
    nodes = np.flatnonzero(variation >= 0.02 * variation.max())
    return nodes if len(nodes) <= most else np.sort(np.random.default_rng(0).choice(nodes, most, replace=False))


def scattered(model: Model, count: int) -> Columns:
    """`count` points spaced evenly over the design space, or over the logarithm of an input that spans decades."""
    space = model.space
    shares = even_points(count, len(space.names))
    box = np.c_[space.low, space.high]
    if space.relations and len(designs := Region(space, box, tuple(space.relations)).filling(shares, generator(0))):
        return space.decode(np.resize(designs, (count, len(box))))
    return space.decode(codes_in_box(space, box, shares, by_ratios=True))


def varying_inputs(model: Model) -> list[str]:
    """The inputs that are not the same in every run."""
    return [name for name in model.inputs if name in model.space.owners]


def input_label(model: Model, name: str) -> str:
    """The title of an input's axis."""
    return label(name, model.summary["inputs"][name]["unit"])


def as_numbers(model: Model, name: str, values: np.ndarray) -> np.ndarray:
    """An input's values, with each category as its place in the model's list."""
    if words := model.space.categories.get(name):
        return np.array([words.index(word) for word in values], float)
    return values
