"""One small network of the inputs and a node's coordinates, trained on all sources at once.

A linear basis averages a front at several places into a smear. A network that sees the coordinates can move the front
instead. It has runs times nodes of data, and needs no common mesh.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mfkit.auto.constants import FORGIVEN, HIDDEN, PAIRS, RATE, RUNS_PER_NODE
from mfkit.auto.link import FittedLink, Link
from mfkit.auto.perceptron import Soap, backward, forward, initial_layers
from mfkit.core.contract import Predictor, Runs
from mfkit.core.estimate import Estimate
from mfkit.core.frame import Frame, Snapshots, build_frame
from mfkit.core.level import Level, thinned
from mfkit.core.recording import carry
from mfkit.core.subset import some_rows
from mfkit.graph.tensor import Values, apply, side_by_side
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import Transfer, build_transfer

_MOST_NODES, _MOST_RUNS, _FEWEST_NODES = 20_000, 600, 24
_BATCHES = 50  # drawn at a time


def suits_network(level: Level, target: Level) -> bool:
    """Whether a source's nodes have coordinates, of the same kind as the target's."""
    if level.frame is None or target.frame is None or level.mesh.nodes is None or target.mesh.nodes is None:
        return False
    same_kind = level.mesh.nodes.shape[1] == target.mesh.nodes.shape[1] and level.apart is None
    return same_kind and target.mesh.size >= _FEWEST_NODES and bool(np.ptp(target.mesh.nodes, axis=0).any())


@dataclass(frozen=True, eq=False)
class Network(Predictor):
    """The `layers` at the node features `places` (q, k), carried to the whole mesh by `transfer` if they are only some
    of its nodes; plus a GP of what that misses of the runs, whose coordinates lie in `frame`."""

    layers: tuple[np.ndarray, ...]
    places: np.ndarray
    transfer: Transfer | None
    rest: FittedLink | None = None
    frame: Frame | None = None

    def predict(self, u: Values, runs: Runs) -> Estimate:
        """The field on the nodes."""
        (count, k), d = self.places.shape, u.shape[1]
        columns = np.hstack([np.tile(np.arange(d), (count, 1)), d + np.arange(count * k).reshape(count, k)])
        rows = apply("split", side_by_side([u, self.places.reshape(1, -1)])[:, columns.ravel()], count=count)
        field = apply("join", forward(self.layers, rows), count=count)
        field = Estimate(field if self.transfer is None else carry(self.transfer, field))
        return field if self.rest is None else field + Estimate(self.rest.predict(u, {})[0]).on_nodes(self.frame)

    def describe(self) -> dict[str, Any]:
        return {"layers": list(HIDDEN)}


@dataclass(frozen=True, eq=False)
class _Samples:
    """A source's inputs (n, d), node features (q, k) and standardised values (n, q). Nodes are drawn by `chance` (q,),
    which is higher where the runs differ, and their errors count by `weight` (q,), which undoes that."""

    u: np.ndarray
    places: np.ndarray
    values: np.ndarray
    chance: np.ndarray
    weight: np.ndarray


class Training:
    """A network in training. It has a flag among its inputs and an output for each source."""

    def __init__(self, levels: Sequence[Level]) -> None:
        self._target, self._rng, self._sources = levels[0], np.random.default_rng(0), list[_Samples]()
        for index, whole in enumerate(levels):
            level = thinned(whole, _MOST_RUNS, levels[0]) if index else whole
            nodes = _sampled_nodes(level.mesh)
            values = level.nodal_frame.at_nodes(level.y, nodes)
            mean, size = values.mean(), values.std() or 1.0
            if not index:
                self._nodes, self._mean, self._size = nodes, mean, size
            chance = values.std(0) / (np.sqrt(values.var(0).mean()) or 1.0) + 0.1
            weight = (1.0 if level.mesh.weights is None else level.mesh.weights[nodes]) * chance.mean() / chance
            arrays = 2 * level.u - 1, _features(level.mesh, levels[0].mesh)[nodes], (values - mean) / size, weight
            u, places, values, weight = (array.astype(np.float32) for array in arrays)
            self._sources.append(_Samples(u, places, values, chance / chance.sum(), weight))

        d, k, count = levels[0].u.shape[1], self._sources[0].places.shape[1], len(levels)
        self._layers = initial_layers([d + k + count, *HIDDEN, count], self._rng)
        # At first it varies much over the nodes, little with the inputs, and not at all between the sources.
        self._layers[0] *= np.r_[[0.3] * d, [0.5 * ((d + k + count) / k) ** 0.5] * k, [0] * count, 4][:, None]

    def train(self, steps: int, rows: np.ndarray) -> None:
        """Go on for so many `steps`, with these `rows` of the target's runs. Half of each batch is the target's."""
        count = len(self._sources)
        nodes = [
            PAIRS // RUNS_PER_NODE // (2 if count > 1 else 1),
            *[max(PAIRS // RUNS_PER_NODE // 2 // max(count - 1, 1), 1)] * (count - 1),
        ]
        flags = np.eye(count, dtype=np.float32).repeat(RUNS_PER_NODE * np.array(nodes), 0)
        optimisers, loss = [Soap(layer.shape) for layer in self._layers], 1.0
        cheap = slice(RUNS_PER_NODE * nodes[0] if count > 1 else 0, None)

        def pull(outputs: np.ndarray) -> np.ndarray:
            """The gradient of the log of the squared error, which keeps its size as the error falls."""
            nonlocal loss
            misses = ((outputs * flags).sum(1) - y[batch]).reshape(-1, RUNS_PER_NODE)
            counted = (misses - FORGIVEN * misses.mean(1, keepdims=True)).ravel() * weights[batch]
            loss += 0.05 * (float((counted * misses.ravel())[cheap].mean()) - loss)
            return flags * (counted / (len(flags) * (loss + 1e-12)))[:, None]

        for step in range(steps):
            if (batch := step % _BATCHES) == 0:
                drawn = [
                    self._draw(each, size, None if i else rows)
                    for i, (each, size) in enumerate(zip(self._sources, nodes, strict=True))
                ]
                x, y, weights = (np.concatenate(parts, axis=1) for parts in zip(*drawn, strict=True))
            rate = RATE * min(1, (step + 1) / 30, (steps - step) / (0.7 * steps))
            gradients = backward(self._layers, np.hstack([x[batch], flags]), pull)
            for layer, optimiser, gradient in zip(self._layers, optimisers, gradients, strict=True):
                layer -= rate * optimiser.direction(gradient)

    def _draw(self, source: _Samples, count: int, rows: np.ndarray | None) -> tuple[np.ndarray, ...]:
        nodes = self._rng.choice(len(source.chance), (_BATCHES, count), p=source.chance).repeat(RUNS_PER_NODE, 1)
        runs = self._rng.choice(len(source.u) if rows is None else rows, nodes.shape)
        return (
            np.concatenate([source.u[runs], source.places[nodes]], 2),
            source.values[runs, nodes],
            source.weight[nodes],
        )

    def network(self, rows: np.ndarray) -> Network:
        """The target's model as it stands. With the GP on top it gives back these `rows` of the runs."""
        source, target = self._sources[0], self._target.rows(rows)
        first, *hidden, last = (layer.astype(float) for layer in self._layers)
        d, end = source.u.shape[1], source.u.shape[1] + source.places.shape[1]
        first = np.vstack([2 * first[:d], first[d:end], first[-1] + first[end] - first[:d].sum(0)])
        last = self._size * last[:, :1] + self._mean * np.eye(len(last))[:, -1:]
        mesh, transfer = target.mesh, None
        if len(self._nodes) < mesh.size:
            transfer = build_transfer(
                Mesh(len(self._nodes), np.asarray(mesh.nodes)[self._nodes]), Mesh(mesh.size, mesh.nodes), "linear"
            )
        network = Network((first, *hidden, last), source.places.astype(float), transfer)
        missed = target.nodal_frame.expand(target.y) - network.mean(target.u)
        frame, (y,) = build_frame(mesh, [Snapshots(missed, np.arange(len(missed)))])
        rest = Link("plain", cheap="none").fit(
            Level(target.name, 1, target.u, y, frame, noise=target.noise, exact=target.exact, ignores=target.ignores),
            {},
        )
        return Network(network.layers, network.places, transfer, rest, frame)


def _sampled_nodes(mesh: Mesh) -> np.ndarray:
    return np.sort(some_rows(mesh.size, _MOST_NODES))


def _features(mesh: Mesh, target: Mesh) -> np.ndarray:
    """Each coordinate from -3 to 3 over the `target` mesh, stretched where that has many nodes; and any zone."""
    columns, shares = [], np.linspace(0, 1, 17)
    for ours, theirs in zip(np.asarray(mesh.nodes).T, np.asarray(target.nodes).T, strict=True):
        if np.ptp(theirs) > 1e-9 * np.ptp(target.nodes, axis=0).max():  # type: ignore[arg-type]
            knots, first = np.unique(np.quantile(theirs, shares), return_index=True)
            rank = np.interp(ours, knots, first / first.max())
            columns.append(6 * (0.7 * rank + 0.3 * (ours - knots[0]) / np.ptp(knots)) - 3)
    if target.zones is not None and len(zones := np.unique(target.zones)) > 1:
        columns += [np.zeros(mesh.size) if mesh.zones is None else 2.0 * (mesh.zones == zone) for zone in zones[:16]]
    return np.column_stack(columns)
