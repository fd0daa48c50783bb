"""One fitted quantity: its graph, in the user's units."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mfkit.core.contract import Predictor
from mfkit.core.draws import MOST_RUNS, Correlation, between_runs, white
from mfkit.core.frame import Frame
from mfkit.core.level import Level
from mfkit.core.recording import record
from mfkit.core.subset import even_points, some_rows
from mfkit.core.support import Support
from mfkit.graph.evaluator import Graph
from mfkit.graph.restriction import narrowed, restricted
from mfkit.graph.tensor import Values, placeholder, side_by_side
from mfkit.mesh.cells import part_of
from mfkit.mesh.mesh import Mesh

_STEP = 1e-20
_DRAWN = 2**22  # values in a block of draws

#: Fresh runs by source, as values (n, m_source) on its nodes, and as logarithms for a `log` quantity.
Fresh = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Quantity:
    """The `graph` that predicts the first of `levels` on `mesh`. All hold logarithms if `log` is set.

    Its errors follow a Student t with `freedom` degrees of freedom, whose scale is `widening` times the root of the
    graph's variance. `taps` is the graph on the first level's own nodes, where `mesh` is another source's.
    """

    graph: Graph
    mesh: Mesh
    levels: tuple[Level, ...]
    freedom: float
    log: bool = False
    widening: float = 1.0
    taps: Graph | None = None

    @staticmethod
    def of(predictor: Predictor, levels: Sequence[Level], log: bool = False, frame: Frame | None = None) -> "Quantity":
        """A fitted `predictor` of the first of `levels`. Its results lie on `frame`, or else on that level's."""
        frame, freedom = frame or levels[0].nodal_frame, predictor.tail_freedom() or max(len(levels[0]) - 1, 2)
        return Quantity(record(predictor, levels, frame), frame.mesh, tuple(levels), freedom, log)

    @cached_property
    def takes_runs(self) -> frozenset[str]:
        """The sources whose fresh runs the graph uses."""
        return frozenset(name.removeprefix("run ") for name in self.graph.inputs if name.startswith("run "))

    def at_nodes(self, nodes: np.ndarray) -> "Quantity":
        """The quantity at some of its nodes. On a large mesh that is much less work."""
        graph = restricted(self.graph, ("mean", "variance", "error"), nodes)
        return replace(self, graph=narrowed(graph, "noise normals"), mesh=Mesh(len(nodes)))

    @cached_property
    def kept(self) -> np.ndarray:
        """Which nodes (m,) are predicted. The others are masked: no run has a value there, and every result is NaN."""
        if all(level.kept is None for level in self.levels):
            return np.ones(self.mesh.size, bool)
        return ~np.isnan(self.graph.run(("mean",), {"u": self.levels[0].u[:1]})[0][0])

    @cached_property
    def unmasked(self) -> "Quantity":
        """The quantity without its masked nodes, whose results are all finite."""
        if self.kept.all():
            return self
        return replace(self.at_nodes(np.flatnonzero(self.kept)), mesh=part_of(self.mesh, self.kept))

    def mean(self, u: np.ndarray, fresh: Fresh) -> np.ndarray:
        """(n, m). Under a log transform this is the median."""
        return self.restore(self.graph.run(("mean",), graph_inputs(u, fresh))[0])

    def moments(self, u: np.ndarray, fresh: Fresh) -> tuple[np.ndarray, np.ndarray]:
        """Mean and standard deviation (n, m), before any transform is undone."""
        mean, variance = self.graph.run(("mean", "variance"), graph_inputs(u, fresh))
        return mean, self.widening * np.sqrt(variance)

    def with_std(self, u: np.ndarray, fresh: Fresh) -> tuple[np.ndarray, np.ndarray]:
        """Mean and standard deviation (n, m) in the user's units; to first order under a log transform."""
        mean, std = self.moments(u, fresh)
        return (np.exp(mean), np.exp(mean) * std) if self.log else (mean, std)

    def band(self, mean: np.ndarray, std: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The central interval that holds the truth with probability `level`, from the result of `moments`."""
        reach = self.quantile(level) * std
        with np.errstate(over="ignore"):
            return self.restore(mean - reach), self.restore(mean + reach)

    def quantile(self, level: float) -> float:
        """Half the width of the central interval, in standard deviations. Few runs give heavier tails."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 0.5 + level / 2))

    def draws(
        self, count: int, rng: np.random.Generator, noise: bool = True
    ) -> Callable[[np.ndarray, Fresh], np.ndarray]:
        """`count` functions that the quantity may be, as one function from queries to their values (count, n, m).

        At each query they have the distribution of `band`. Without `noise` they leave out the scatter of single runs.
        """
        kinds = {"normals": self._correlation, "noise normals": white(self.levels[0].u.shape[1])}
        sizes = {name: self.graph.inputs.get(name, 0) for name in kinds if noise or name == "normals"}
        scale = self.widening * np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1, 1)))
        normals = {name: kinds[name].normals(count, size, rng) for name, size in sizes.items() if size}
        step = max(_DRAWN // (count * max(self.mesh.size, *sizes.values())), 1)

        def evaluate(u: np.ndarray, fresh: Fresh) -> np.ndarray:
            values = np.empty((count, len(u), self.mesh.size))
            for start in range(0, len(u), step):
                rows = slice(start, start + step)
                inputs = graph_inputs(u[rows], {name: run[rows] for name, run in fresh.items()})
                mean, error = self.graph.run(("mean", "error"), inputs | {k: z(u[rows]) for k, z in normals.items()})
                values[:, rows] = self.restore(mean + scale * error)
            return values

        return evaluate

    @cached_property
    def _correlation(self) -> Correlation:
        """The error is taken to change fastest along the inputs along which the mean does."""
        runs, nodes = self.levels[0].some(MOST_RUNS).u, np.flatnonzero(self.kept)
        few = self.at_nodes(nodes[np.sort(some_rows(len(nodes), 64))])
        probes = even_points(32, runs.shape[1])
        few = replace(few, log=False)
        mean, std = few.moments(probes, {})
        squares = (few.slopes(probes) ** 2).mean((0, 1)) / (mean.var(0).mean() + 1e-300)
        # A Matern 5/2 process with the rate r has a mean squared slope of 5 r^2 / 3. No input is quite idle.
        rates = np.sqrt(0.6 * (squares + 0.1 * squares.mean()) + 0.01).clip(max=100)
        at_runs = np.median(few.moments(runs[:32], {})[1] ** 2) / (np.median(std**2) + 1e-300)
        return between_runs(runs, rates, float(at_runs))

    def with_support(self, supports: Sequence[Support]) -> "Quantity":
        """The quantity with the output `support`: for each of its sources, 1 where a query is near that one's data."""
        u = placeholder("u", self.levels[0].u.shape[1])
        covered = side_by_side([each.covers(u) for each in supports])
        return replace(self, graph=Graph({**self.graph.outputs, "support": covered}))

    def slopes(self, u: np.ndarray) -> np.ndarray:
        """The derivative (n, m, d) of `mean` by the unit inputs. A complex step gives it exactly, to rounding."""
        n, d = u.shape
        stepped = (u[:, None, :] + 1j * _STEP * np.eye(d)).reshape(n * d, d)
        return (self.mean(stepped, {}).imag / _STEP).reshape(n, d, self.mesh.size).transpose(0, 2, 1)

    def restore(self, values: Values) -> Values:
        """Modelled values in the user's units."""
        return np.exp(values) if self.log else values


def graph_inputs(u: np.ndarray, fresh: Fresh) -> dict[str, np.ndarray]:
    """The unit inputs and the fresh runs, under the names that a quantity's graph has for them."""
    return {"u": u, **{f"run {name}": values for name, values in fresh.items()}} if fresh else {"u": u}
