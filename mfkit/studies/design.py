"""The first runs of a study, from ranges and costs alone: nested Latin hypercubes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mfkit.analysis.fitted import generator
from mfkit.analysis.region import Region, inside
from mfkit.data.declarations import with_declarations
from mfkit.data.inputs import Inputs
from mfkit.errors import MfkitError
from mfkit.studies.greedy import MOST_RUNS
from mfkit.studies.runs import check_amount, run_table

if TYPE_CHECKING:
    from pandas import DataFrame

_FEWEST = 2  # runs of each source that a fit needs
_RATIOS = (1.5, 10.0)  # least and most runs of a cheap source per run of the most trusted one
_OPTIMISED = 50  # runs up to which a hypercube's discrepancy is lowered


@dataclass(frozen=True)
class Planned:
    """A source that has no runs yet. `bounds` map inputs to (low, high) where its range is not the design space."""

    name: str
    fidelity: float
    cost: float
    bounds: Mapping[str, Any] | None = None


def first_design(
    bounds: Mapping[str, Any],
    sources: Sequence[Planned],
    budget: float,
    seed: int = 0,
    made: Any = None,
    **declarations: Any,
) -> "DataFrame":
    """Runs for `budget` within `bounds`, which map every input to (low, high), in the form of `Model.suggest`.

    Each source is also run wherever a more trusted one is, as far as its range allows. `made` are the inputs
    at which a cheaper source has been run already; the design keeps to those where there are enough.
    The `declarations` are `integers`, `periodic` and `constraints`, as for `mfkit.fit`.
    """
    check_amount(budget, "The budget")
    for source in sources:
        check_amount(source.cost, f"The cost of '{source.name}'")
    rng, ranked = generator(seed), sorted(sources, key=lambda source: (-source.fidelity, -source.cost, source.name))
    space = with_declarations(_space(bounds), **declarations).unrolled
    boxes, counts = [_box(space, source) for source in ranked], _counts(np.array([s.cost for s in ranked]), budget)
    pool = np.empty((0, len(space.names))) if made is None else np.unique(space.encode(made, "the runs made"), axis=0)
    designs: list[np.ndarray] = []
    for source, box, count in zip(ranked, boxes, counts, strict=True):
        above = [design for other, design in zip(ranked, designs, strict=False) if other.fidelity > source.fidelity]
        kept = _distinct(above, len(box))
        kept = kept[inside(box, kept)][:count]
        region = Region(space, box, tuple(space.relations))
        designs.append(_nested_hypercube(region, kept, pool[region.holds(pool)], count, rng))
    runs = [(source.name, row) for source, design in zip(ranked, designs, strict=True) for row in design]
    return run_table(space, runs, {source.name: source.cost for source in ranked})


def _nested_hypercube(
    region: Region, kept: np.ndarray, pool: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """A Latin hypercube of `count` runs in `region`, in which each of the runs `kept` replaces the one nearest to it.

    Others among the runs in `pool` move to one, if it is nearer than neighbours in the hypercube usually are.
    """
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    space, runs = region.space, _even_designs(region, count, count <= _OPTIMISED and not len(kept), rng)
    spacing = np.median(np.sort(cdist(space.unit(runs), space.unit(runs)))[:, :2].max(1))
    runs = np.delete(runs, linear_sum_assignment(cdist(space.unit(kept), space.unit(runs)))[1], axis=0)
    among = np.flatnonzero(inside(np.c_[pool.min(0), pool.max(0)], runs) if len(pool) else [])
    apart = cdist(space.unit(runs[among]), space.unit(pool))
    for run, near in zip(*linear_sum_assignment(apart), strict=True):
        if apart[run, near] < spacing:
            runs[among[run]] = pool[near]
    return _distinct([kept, runs], len(region.box))


def _even_designs(region: Region, count: int, optimised: bool, rng: np.random.Generator) -> np.ndarray:
    """A Latin hypercube or, under constraints, the centres of `count` clusters of the designs that keep them."""
    from scipy.stats import qmc

    space, inputs = region.space, len(region.box)
    if not region.relations:
        engine = qmc.LatinHypercube(inputs, optimization="random-cd" if optimised else None, rng=rng)
        return region.require(region.filling(engine.random(count), rng))
    from sklearn.cluster import KMeans
    from sklearn.metrics import pairwise_distances_argmin

    shares = qmc.Halton(inputs, rng=rng).random(max(1024, 4 * count))
    designs = np.unique(region.require(region.filling(shares, rng, on_faces=0.3)), axis=0)
    clusters = KMeans(min(count, len(designs)), max_iter=20, random_state=0).fit(space.unit(designs))
    return designs[pairwise_distances_argmin(clusters.cluster_centers_, space.unit(designs))]


def _distinct(designs: Sequence[np.ndarray], width: int) -> np.ndarray:
    """The rows of `designs` in their order, each once."""
    return np.array(list(dict.fromkeys(tuple(row) for design in designs for row in design))).reshape(-1, width)


def _space(bounds: Mapping[str, Any]) -> Inputs:
    if not isinstance(bounds, Mapping) or not bounds:
        raise MfkitError("A first design needs the range of each input, such as `bounds: {mach: [0.2, 0.9]}`.")
    names, empty = tuple(bounds), np.zeros(len(bounds))
    low, high = Inputs(names, {}, empty, empty, empty).box(bounds, "the study").T
    if not (high > low).any():
        raise MfkitError("No input has a range, so there is nothing to design. Give one two different bounds.")
    return Inputs(names, {}, low, high, np.flatnonzero(high > low))


def _box(space: Inputs, source: Planned) -> np.ndarray:
    own = space.box(source.bounds, f"source '{source.name}'")
    box = np.c_[np.fmax(own[:, 0], space.low), np.fmin(own[:, 1], space.high)]
    for name, (low, high) in zip(space.names, box, strict=True):
        if low > high:
            raise MfkitError(f"The range of '{name}' in source '{source.name}' lies outside the study's. Widen that.")
    return box


def _counts(costs: np.ndarray, budget: float) -> list[int]:
    """Runs per source, in inverse proportion to the root of its cost, as suits errors of unknown size."""
    ratios = np.where(costs < costs[0], np.sqrt(costs[0] / costs).clip(*_RATIOS), 1)
    left, counts = budget * (1 + 1e-12), list[int]()
    if _FEWEST * costs.sum() > left:
        raise MfkitError(
            f"A budget of {budget:g} is too small: {_FEWEST} runs of each source, the least that can be fitted, cost "
            f"{_FEWEST * costs.sum():g}. Give it in the unit of the costs."
        )
    if budget / (ratios @ costs) > MOST_RUNS:
        raise MfkitError(f"A budget of {budget:g} buys over {MOST_RUNS} expensive runs. Start with a part of it.")
    for i, cost in enumerate(costs):
        share = round(ratios[i] * left / (ratios[i:] @ costs[i:]))
        affordable = left // (cost + costs[i + 1 :].sum())
        most = min(2 * _RATIOS[1] * counts[0], 5 * MOST_RUNS) if counts else MOST_RUNS
        counts.append(int(max(min(share, affordable, most), _FEWEST)))
        left -= counts[-1] * cost
    return counts
