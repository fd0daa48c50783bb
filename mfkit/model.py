"""The model that users hold."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np

from mfkit.bundle.contents import Contents
from mfkit.core.quantity import Fresh, Quantity
from mfkit.data.columns import check_row_order
from mfkit.data.fresh import fresh_runs
from mfkit.data.geometry.fields import fields_of
from mfkit.data.labels import labels_of
from mfkit.data.relations import texts_of
from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning, unknown
from mfkit.graph.evaluator import Graph
from mfkit.graph.tensor import Tensor, placeholder, side_by_side
from mfkit.mesh.mesh import Mesh

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from mfkit.analysis.fitted import Names

MLFLOW_SCHEMES = ("runs:/", "models:/")
Runs = Mapping[str, Any] | None


@dataclass(frozen=True, eq=False, repr=False)
class Model(Contents):
    """A fitted model. It never changes, so threads may share it.

    Queries `u` are an array (n, d) in the order of `inputs`, a DataFrame, or a mapping of names. Results are (n, m):
    the quantities side by side, as `columns` says. `runs` maps a cheap source's name to its fresh outputs at `u`,
    which then stand in for its emulator; name them, unless they are one quantity or in the order of `columns`.
    Fresh runs that have meshes or time axes of their own are given as a `Source`.
    `only` names the quantities to compute, in the order wanted; a vector's name stands for its components.
    """

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the inputs."""
        return self.space.names

    @property
    def meshes(self) -> dict[str, Mesh]:
        """The nodes on which each quantity is predicted; in a reference shape, where `nodes` gives a query's own."""
        return {name: quantity.mesh for name, quantity in self.quantities.items()}

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Each quantity's columns in a result."""
        ends = np.cumsum([mesh.size for mesh in self.meshes.values()]).tolist()
        return {name: slice(start, end) for name, start, end in zip(self.quantities, [0, *ends], ends, strict=False)}

    @overload
    def predict(
        self, u: Any, return_std: Literal[False] = False, runs: Runs = None, only: "Names" = None
    ) -> np.ndarray: ...
    @overload
    def predict(
        self, u: Any, return_std: Literal[True], runs: Runs = None, only: "Names" = None
    ) -> tuple[np.ndarray, np.ndarray]: ...
    @overload
    def predict(self, u: Any, return_std: bool, runs: Runs = None, only: "Names" = None) -> Any: ...
    def predict(self, u: Any, return_std: bool = False, runs: Runs = None, only: "Names" = None) -> Any:
        """The expensive source's outputs at `u`, and with `return_std` how far a new run may be from them."""
        if return_std:
            mean, std = self._gather(u, runs, only, Quantity.with_std)
            return mean, std
        return self._gather(u, runs, only, lambda quantity, unit, fresh: (quantity.mean(unit, fresh),))[0]

    def nodes(self, u: Any, name: str | None = None, runs: Runs = None) -> np.ndarray:
        """The coordinates (n, m, k) at which the values of the field `name` sit. Any time is the last of them.

        They differ from row to row if the runs had meshes or time axes of their own. A lone field needs no `name`.
        """
        fields = [key for key, each in self.geometry.items() if each.domain.flat.nodes is not None]
        name = fields[0] if name is None and len(fields) == 1 else name
        if name not in fields:
            raise unknown("field with coordinates:", name, fields)
        unit = self.space.unit(self.space.encode(u))
        fresh = self._fresh(runs, u, len(unit))
        domains = self.geometry[name].predicted(
            lambda key: self.quantities[key].mean(unit, fresh.get(key, {})), len(unit)
        )
        return np.array([domain.flat.nodes for domain in domains])

    def interval(
        self, u: Any, level: float = 0.9, runs: Runs = None, only: "Names" = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper end of the band that holds each output of a new run with probability `level`."""
        if not (isinstance(level, Real) and 0 < level < 1):
            raise MfkitError(f"The level of an interval must lie between 0 and 1, such as 0.9, not {level!r}.")
        low, high = self._gather(u, runs, only, lambda each, unit, fresh: each.band(*each.moments(unit, fresh), level))
        return low, high

    def sample(self, u: Any, count: int, seed: int = 0, runs: Runs = None, only: "Names" = None) -> np.ndarray:
        """`count` draws (count, n, m). Each is one function of the inputs, coherent over the rows and the nodes.

        The same `count` and `seed` give the same functions at any queries. Quantities are drawn independently.
        """
        if not (isinstance(count, Integral) and count > 0 and isinstance(seed, Integral) and seed >= 0):
            raise MfkitError(
                f"`count` must be a whole number above 0 and `seed` one from 0, not {count!r} and {seed!r}."
            )
        unit = self.space.unit(self.space.encode(u))
        fresh, seeds = self._fresh(runs, u, len(unit)), {name: index for index, name in enumerate(self.quantities)}
        parts = [
            quantity.draws(count, np.random.default_rng([seed, seeds[name]]))(unit, fresh.get(name, {}))
            for name, quantity in self._chosen(only).items()
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)

    def jacobian(self, u: Any, only: "Names" = None) -> np.ndarray:
        """The derivative (n, m, d) of `predict` by each input; 0 for a category or an input that never varied."""
        [slopes] = self._gather(u, None, only, lambda quantity, unit, fresh: (quantity.slopes(unit),))
        return slopes @ self.space.chain(self.space.encode(u))

    def support(self, u: Any, only: "Names" = None) -> np.ndarray:
        """For each row, the name of the most trusted source that has data near it, or None.

        Where the quantities differ in that, the answer is the least trusted one.
        """
        key = tuple(self._chosen(only))
        if key not in self._supports:
            self._supports[key] = Graph({"support": self._support(placeholder("codes", len(self.space.low)), only)})
        [ranks] = self._supports[key].run(("support",), {"codes": self.space.encode(u)})
        return np.array([*(source.name for source in self.sources), None], object)[ranks[:, 0].astype(int)]

    def graph(self, only: "Names" = None) -> Graph:
        """`predict` and `support` as one graph, for writing the model in other languages.

        Its input is `codes`. Its outputs are `mean` and `std`, and `support` as an index of `sources`, or their number.
        """
        codes, means, stds = placeholder("codes", len(self.space.low)), [], []
        for quantity in self._chosen(only).values():
            mean, variance = quantity.graph.called(("mean", "variance"), {"u": self.space.unit(codes)})
            means.append(quantity.restore(mean))
            stds.append(quantity.widening * np.sqrt(variance) * (means[-1] if quantity.log else 1.0))
        return Graph({"mean": side_by_side(means), "std": side_by_side(stds), "support": self._support(codes, only)})

    def evaluate(self, data: Source, runs: Runs = None) -> dict[str, dict[str, Any]]:
        """Errors and interval coverage on other runs, per quantity. Training rows are named and left out."""
        from mfkit.validation.evaluation import Trial, evaluate

        if not isinstance(data, Source):
            raise MfkitError("Give the runs as a source: `model.evaluate(mfkit.Source(inputs, outputs))`.")
        codes = self.space.encode(data.inputs, f"'{data.name}'", data.constants)
        unit, at_constants = self.space.unit(codes), np.resize(self.space.at_constants(codes) > 0, len(codes))
        truth = fields_of(data, len(unit), self._name_of_bare_outputs())
        if not truth.keys() & self.quantities.keys():
            raise MfkitError(
                f"'{data.name}' has none of the model's quantities. Name its outputs {', '.join(self.quantities)}."
            )
        fresh = self._fresh(runs, data.inputs, len(unit))
        labels = labels_of(data, len(unit))
        return evaluate(Trial(self.quantities, self.geometry, unit, fresh, labels, at_constants), truth)

    def suggest(
        self,
        budget: float,
        *,
        costs: Mapping[str, float] | None = None,
        sources: "Names" = None,
        only: "Names" = None,
        candidates: Any = None,
        minimize: str | None = None,
        maximize: str | None = None,
        subject_to: "Names" = None,
        seed: int = 0,
    ) -> "DataFrame":
        """The runs that lower the error most for `budget`: a row each, with its `source`, the inputs and its `cost`.

        `costs` replace the sources' own. `sources` are those that can be run, `only` the quantities that matter, and
        `candidates` the inputs to choose among. `attrs["error_ratio"]` is the expected error over the present one.
        With an objective, as for `optimum`, they are instead the runs that promise the best design for their cost.
        """
        from mfkit.studies.goal import goal_of
        from mfkit.studies.suggest import suggest

        self.require_runs("Suggesting runs")
        has_goal = minimize is not None or maximize is not None or texts_of(subject_to, "subject_to")
        goal = goal_of(self, minimize, maximize, subject_to) if has_goal else None
        return suggest(self, budget, costs, sources, only, candidates, goal, seed)

    def optimum(
        self,
        minimize: str | None = None,
        *,
        maximize: str | None = None,
        subject_to: "Names" = None,
        feasible: float = 0.9,
        level: float = 0.9,
        seed: int = 0,
    ) -> dict[str, Any]:
        """The best predicted design among those whose chance of keeping the limits is at least `feasible`.

        The objective is a response: a scalar's name, or max(NAME), min(NAME), mean(NAME) or integral(NAME) of a field.
        `subject_to` limits responses, as in "mass <= 12", or relates inputs. The result has the `inputs`, the `value`
        with its `interval` at `level`, the chance of being `feasible`, and the `limited` responses.
        """
        from mfkit.studies.goal import goal_of
        from mfkit.studies.optimum import optimum

        return optimum(self, goal_of(self, minimize, maximize, subject_to), feasible, level, seed)

    def propagate(
        self,
        distributions: Any,
        of: str | None = None,
        *,
        quantiles: Any = (0.05, 0.5, 0.95),
        above: float | None = None,
        below: float | None = None,
        samples: int = 16384,
        level: float = 0.9,
        seed: int = 0,
    ) -> dict[str, Any]:
        """The `mean`, `std` and `quantiles` of the response `of`, and its chance of lying `above` or `below` a limit.

        `distributions` maps each input to a scipy distribution, a range (low, high), one value or samples; or it is a
        table of samples. Each result has a `value`, and an `interval` at `level` for the model's own error.
        `outside` is the probability of inputs where no source has data.
        """
        from mfkit.analysis.propagate import propagate

        return propagate(self, distributions, of, quantiles, {"above": above, "below": below}, samples, level, seed)

    def calibrate(
        self,
        measured: Any,
        std: Any,
        *,
        known: Any = None,
        priors: Mapping[str, Any] | None = None,
        at: Any = None,
        count: int = 2000,
        seed: int = 0,
    ) -> "DataFrame":
        """`count` draws from the posterior of the inputs that are not `known`, with a column for each.

        `measured` maps responses and fields to their values, whose errors have `std`. A field has NaN at nodes without
        a sensor, or a value for each point in `at`. `std` and `at` may be mappings by name too. Several values of a
        known input mean as many experiments. `priors` are scipy distributions or ranges, by default the design space.
        `attrs` holds the checks that it warns of.
        """
        from mfkit.analysis.calibrate import calibrate

        return calibrate(self, measured, std, known, priors, at, count, seed)

    def sensitivity(
        self,
        only: Any = None,
        bounds: Any = None,
        samples: int = 16384,
        level: float = 0.95,
        seed: int = 0,
        *,
        distributions: Any = None,
        of: "Names" = None,
    ) -> dict[str, Any]:
        """Sobol indices by quantity and input: `first_order` and `total`, each with `_bounds` at confidence `level`.

        `only` names quantities or responses; a field's nodes count by their variance. Inputs are uniform over the
        design space or `bounds`, or have `distributions`. It can also be called as `propagate` is, with `of`.
        """
        from mfkit.analysis.sensitivity import sensitivity

        if isinstance(only, Mapping) or hasattr(only, "columns") or (of is not None and only is not None):
            only, distributions = None, only
        return sensitivity(self, only if of is None else of, bounds, distributions, samples, level, seed)

    def export(
        self,
        path: str | Path,
        grid: Mapping[str, Any] | None = None,
        only: "Names" = None,
        properties: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> dict[str, Any]:
        """Write the model as a program (.c with its .h, .onnx or .fmu), as a table, or as JSBSim tables (.xml).

        For tables, `grid` maps each input to its values, or to text such as "0.2:0.9:15". `properties` are JSBSim's
        names for inputs and quantities. The result's `interpolation` is the error that linear interpolation adds.
        """
        from mfkit.export.formats import export

        return export(self, Path(path), grid, only, properties, force)

    def save(self, path: str | Path, *, data: bool = True, force: bool = False) -> Path:
        """Write the model as one zarr zip, which needs neither the data nor the config.

        `data=False` leaves out the outputs of the runs, the held-out results and the names of files.
        Here, in `export` and in `report`, only an untouched earlier result is replaced, unless `force` is set.
        """
        from mfkit.bundle.archive import write_bundle
        from mfkit.bundle.withholding import without_runs

        write_bundle(path, self if data else without_runs(self), force)
        return Path(path)

    def report(
        self,
        path: str | Path,
        *,
        against: "Model | None" = None,
        only: "Names" = None,
        title: str | None = None,
        static: bool = False,
        force: bool = False,
    ) -> Path:
        """Write one HTML page for a reviewer. `against` is an earlier model, and `only` the quantities to plot.

        The page holds the model, for the reader to try, unless `static` is set.
        """
        from mfkit.report import write

        write(Path(path), self, against, only, title, static, force)
        return Path(path)

    def plot(self, only: "Names" = None) -> "Figure":
        """A matplotlib figure with a row per quantity: its field, slices along the main inputs, and held-out runs."""
        from mfkit.report.notebook import plot

        return plot(self, only)

    def _repr_html_(self) -> str:
        from mfkit.report.notebook import summary_html

        return summary_html(self)

    def __repr__(self) -> str:
        return f"<mfkit.Model {self.summary['method']}: {', '.join(self.quantities)} from {', '.join(self.inputs)}>"

    def _name_of_bare_outputs(self) -> str:
        drivers = {name for each in self.geometry.values() for name in each.drivers}
        names = [name for name in self.quantities if name not in drivers]
        return names[0] if len(names) == 1 else ""

    def _fresh(self, runs: Runs, u: Any, count: int) -> dict[str, Fresh]:
        if runs is None:
            return {}
        check_row_order("The query and its fresh runs", u, runs)
        fresh = fresh_runs(runs, self.quantities, self.geometry, count)
        for name in runs:
            if not any(name in quantity.takes_runs for quantity in self.quantities.values()):
                warnings.warn(
                    f"This model does not use fresh runs of '{name}', so they change nothing.", MfkitWarning, 4
                )
        return fresh

    def _chosen(self, only: "Names") -> dict[str, Quantity]:
        if only is None:
            return self.quantities
        from mfkit.analysis.fitted import chosen

        return chosen(self, only)

    @cached_property
    def _supports(self) -> dict[tuple[str, ...], Graph]:
        return {}

    def _support(self, codes: Tensor, only: "Names") -> Tensor:
        names, u, ranks = [source.name for source in self.sources], self.space.unit(codes), []
        for quantity in self._chosen(only).values():
            [covered] = quantity.graph.called(("support",), {"u": u})
            own = np.array([names.index(level.name) for level in quantity.levels])
            ranks.append(np.where(covered * self.space.at_constants(codes), own, len(names)).min(1, keepdims=True))
        return side_by_side(ranks).max(1, keepdims=True)

    def _gather(
        self,
        u: Any,
        runs: Runs,
        only: "Names",
        compute: Callable[[Quantity, np.ndarray, Fresh], tuple[np.ndarray, ...]],
    ) -> tuple[np.ndarray, ...]:
        """`compute` for each quantity, side by side."""
        unit = self.space.unit(self.space.encode(u))
        fresh = self._fresh(runs, u, len(unit))
        parts = [compute(quantity, unit, fresh.get(name, {})) for name, quantity in self._chosen(only).items()]
        return parts[0] if len(parts) == 1 else tuple(np.concatenate(each, axis=1) for each in zip(*parts, strict=True))


def load(path: str | Path) -> Model:
    """The model in a bundle, or in MLflow's `runs:/ID/model` or `models:/NAME/VERSION`."""
    from mfkit.bundle.archive import read_bundle

    if str(path).startswith(MLFLOW_SCHEMES):
        from mfkit.tracking.models import fetched

        with fetched(str(path)) as bundle:
            return load(bundle)
    return Model(**vars(read_bundle(path)))
