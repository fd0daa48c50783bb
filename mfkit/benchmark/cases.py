"""What is benchmarked: problems that can be run at any input, and the stored runs of a recipe."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from mfkit.benchmark.designs import Design, around, hypercube, nearest_unused
from mfkit.core.level import Level
from mfkit.data.dataset import Dataset, build_dataset
from mfkit.data.gaps import usable
from mfkit.data.geometry.conforming import conformed
from mfkit.data.geometry.fields import fields_of
from mfkit.data.inputs import Inputs
from mfkit.data.records import Record
from mfkit.data.source import Source
from mfkit.problems import freefall
from mfkit.problems.analytic import PROBLEMS, Solver, TableProblem

TEST_RUNS = 1000
#: Stored runs may fall this far short of a design's cheap runs, as when some failed to converge.
_ENOUGH = 0.8


@dataclass(frozen=True, eq=False)
class Test:
    """Unit inputs `u` (n, d), the `truth` (n, m) there, and the outputs of `cheap` sources where known."""

    u: np.ndarray
    truth: np.ndarray
    cheap: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    """One quantity of one design: the `records` to fit, most trusted first, and the runs to `test` on."""

    quantity: str
    inputs: Inputs
    records: list[Record]
    log: bool
    test: Test


@dataclass(frozen=True, eq=False)
class Analytic:
    """A problem whose solvers are functions. Its fields, if it has any, lie on `nodes`."""

    problem: TableProblem
    nodes: np.ndarray | None = None
    digest: str = "built in"

    def trials(self, design: Design) -> Iterator[Trial]:
        """A cheap source shares the expensive runs that lie in its range."""
        rng, (best, *cheap) = design.generator(), self.problem.solvers
        if not cheap and design.ratio > 1:
            return
        first = hypercube(np.array(best.box, float), design.per_input * len(best.box), rng)
        sources = [self._source(best, first)]
        for solver in cheap:
            box = np.array(solver.box, float)
            shared = first[((first >= box[:, 0]) & (first <= box[:, 1])).all(1)]
            sources.append(
                self._source(solver, np.vstack([shared, around(shared, box, design.ratio * len(first), rng)]))
            )
        dataset = build_dataset(sources, self.problem.bounds)
        x, outputs = self._test
        for name, records in dataset.quantities.items():
            known = {source: values[name].reshape(len(x), -1) for source, values in outputs.items()}
            yield Trial(name, dataset.inputs, records, False, Test(dataset.inputs.unit(x), known.pop(best.name), known))

    @cached_property
    def _test(self) -> tuple[np.ndarray, dict[str, Mapping[str, np.ndarray]]]:
        x = hypercube(np.array(self.problem.bounds, float), TEST_RUNS, np.random.default_rng(0))
        best, *cheap = self.problem.solvers
        everywhere = [best, *(solver for solver in cheap if solver.box == self.problem.bounds)]
        return x, {solver.name: self._source(solver, x).outputs for solver in everywhere}

    def _source(self, solver: Solver, x: np.ndarray) -> Source:
        return Source(
            dict(zip(self.problem.inputs, x.T, strict=True)),
            {name: function(x) for name, function in solver.outputs.items()},
            name=solver.name,
            fidelity=solver.fidelity,
            nodes=self.nodes,
            bounds=solver.box,
        )


def _free_fall(ground: bool) -> Analytic:
    box = tuple((low, high) for low, high in freefall.BOUNDS.tolist())
    levels = (("hf", 0.9, freefall.expensive), ("lf", 0.1, freefall.cheap))
    solvers = tuple(Solver(name, trust, 0, box, {"height": partial(run, ground=ground)}) for name, trust, run in levels)
    return Analytic(TableProblem(freefall.INPUTS, box, solvers, TEST_RUNS), freefall.TIMES)


def built_in() -> dict[str, Analytic]:
    """The cases that need no files, by name."""
    tables = {name: Analytic(problem) for name, problem in PROBLEMS.items()}
    return {"freefall": _free_fall(False), "freefall_ground": _free_fall(True), **tables}


@dataclass(frozen=True, eq=False)
class Stored:
    """The runs of a `dataset`, of which `quantities` are benchmarked.

    Without `test` runs a third of the expensive ones are set aside. No source keeps a run at a test input.
    """

    dataset: Dataset
    test: Source | None
    quantities: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        """Changes with the runs, their meshes, noise and gradients, the test runs, the fidelities or a transform."""
        import joblib

        parts: list[object] = []
        for name, (pools, test) in self._split.items():
            parts += [name, name in self.dataset.logs, test.u, test.truth]
            for pool in pools:
                runs = [pool.u, pool.snapshots.values, pool.snapshots.rows, pool.noise]
                runs += [] if pool.gradients is None else [pool.gradients]
                parts.append([pool.source.fidelity, *runs, pool.mesh.nodes, pool.mesh.weights])
        return joblib.hash(parts, "sha1")

    def trials(self, design: Design) -> Iterator[Trial]:
        """None for a quantity that has too few runs for the design."""
        count = design.per_input * len(set(self.dataset.inputs.owners))
        for name, (pools, test) in self._split.items():
            cheap = max((len(pool.u) for pool in pools[1:]), default=count)
            if count <= len(pools[0].u) and cheap >= _ENOUGH * count * design.ratio:
                records = self._pick(pools, count, design)
                yield Trial(name, self.dataset.inputs, records, name in self.dataset.logs, test)

    def _pick(self, pools: list[Record], count: int, design: Design) -> list[Record]:
        """Expensive runs that every cheap source shares are preferred, if there are enough of them."""
        rng, best = design.generator(), pools[0]
        twins = [self._level(pool).find(best.u) for pool in pools[1:]]
        lone = np.flatnonzero(np.any([found < 0 for found in twins], axis=0)) if twins else np.array([], int)
        wanted = hypercube(self._level(best).box, count, rng)
        first = nearest_unused(wanted, best.u, lone if len(best.u) - len(lone) >= count else ())
        records = [best.only(first)]
        for pool, found in zip(pools[1:], twins, strict=True):
            shared = np.unique(found[first][found[first] >= 0])
            others = around(pool.u[shared], self._level(pool).box, design.ratio * count, rng)
            records.append(pool.only(np.r_[shared, nearest_unused(others, pool.u, shared)]))
        return records

    @cached_property
    def _split(self) -> dict[str, tuple[list[Record], Test]]:
        """Per quantity: the runs that designs may use, and the test runs."""
        split = {}
        for name in self.quantities:
            records = self.dataset.quantities[name]
            if (found := self._set_aside(name) if self.test is None else self._given(name, self.test)) is None:
                continue
            u, truth = found
            twins = {record.source.name: self._level(record).find(u) for record in records}
            pools = [self._without(record, twins[record.source.name]) for record in records]
            known = [record for record in records[1:] if (twins[record.source.name] >= 0).mean() >= _ENOUGH]
            keep = np.all([np.ones(len(u), bool), *(twins[record.source.name] >= 0 for record in known)], axis=0)
            cheap = {each.source.name: self._values(name, each, twins[each.source.name][keep]) for each in known}
            split[name] = [pools[0], *(pool for pool in pools[1:] if len(pool.u))], Test(u[keep], truth[keep], cheap)
        return split

    def _without(self, record: Record, rows: np.ndarray) -> Record:
        """A source that ignores an input keeps its runs, which a new query would have too."""
        return record if record.source.independent_of else record.only(np.setdiff1d(np.arange(len(record.u)), rows))

    def _set_aside(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        from mfkit.core.folds import make_folds

        best = self.dataset.quantities[name][0]
        rows = make_folds(self._level(best), max(3, -(-len(best.u) // TEST_RUNS)))[0]
        values = self._values(name, best, rows)
        return best.u[rows], values if best.filled is None else np.where(best.filled[rows], np.nan, values)

    def _given(self, name: str, test: Source) -> tuple[np.ndarray, np.ndarray] | None:
        inputs = self.dataset.inputs
        u = inputs.unit(inputs.encode(test.inputs, "the test data", test.constants))
        if (given := fields_of(test, len(u), next(iter(self.dataset.quantities))).get(name)) is None:
            return None
        best, geometry = self.dataset.quantities[name][0], self.dataset.geometry.get(name)
        values = conformed(name, test, given, geometry, best.source.name)[name]
        truth, finite = values if best.kept is None else values[:, best.kept], usable(values)[0]
        return (u[finite], truth[finite].astype(float)) if finite.any() else None

    def _values(self, name: str, record: Record, rows: np.ndarray) -> np.ndarray:
        values = record.snapshots.values[record.snapshots.rows[rows]].astype(float)
        return np.exp(values) if name in self.dataset.logs else values

    def _level(self, record: Record) -> Level:
        """The record's inputs alone."""
        ignores = [
            index for index, name in enumerate(self.dataset.inputs.owners) if name in record.source.independent_of
        ]
        return Level("", 1, record.u, record.u[:, :0], ignores=tuple(ignores), groups=record.groups)


Case = Analytic | Stored
