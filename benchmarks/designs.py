"""Whether the reported error and the intervals are true on the designs that engineers run.

    python benchmarks/designs.py [--method NAME] [--only DESIGN ...] [--seeds N ...] [--cases]

Twelve problems, two of them fields, are crossed with eight designs. Each has a cheap source on a Latin hypercube.
The last four columns are the coverage of 90 % intervals. A difference is that between two neighbouring queries, and a
load is a field's mean.
"""

import argparse
import warnings
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.stats import gmean, qmc

import mfkit
from mfkit.problems.analytic import Airframe, branin, branin_rooted, camel

Function = Callable[[np.ndarray], np.ndarray]
NODES = np.linspace(0, 1, 40)
NOISE = 0.05  # of the spread


class Problem(NamedTuple):
    inputs: int
    expensive: Function
    cheap: Function


def biased(inputs: int, function: Function) -> Problem:
    """With a cheap source that is damped, tilted, and a little wrong about where things happen."""
    spread = function(qmc.Sobol(inputs, rng=0).random(256)).std(0)

    def cheap(u: np.ndarray) -> np.ndarray:
        return 0.8 * function(0.93 * u + 0.02) + 0.3 * np.multiply.outer(u[:, 1], spread)

    return Problem(inputs, function, cheap)


def flight(frame: Airframe, name: str) -> Function:
    return lambda u: frame.outputs[name]([0.1, -5, 0] + u * [0.9, 35, 10])


def deflection(u: np.ndarray) -> np.ndarray:
    load, length, height, modulus = (1 + u).T
    return load * length**3 / (modulus * height**3)


def wave(u: np.ndarray) -> np.ndarray:
    a, b = u[:, :1], u[:, 1:]
    return np.sin(3 * NODES + 4 * a * b) * (1 + a) + np.cos(7 * b) * NODES**2


def plume(u: np.ndarray) -> np.ndarray:
    place, width, strength = u.T[:, :, None]
    return (1 + strength) * np.exp(-(((NODES - 0.35 - 0.3 * place) / (0.2 + 0.2 * width)) ** 2))


HANDBOOK = Airframe(slope=3.3, stall=26.0, friction=0.024, wave=0.035, divergence=1.0, induced=0.16, side=1.2)
PROBLEMS = {
    "lift": Problem(3, flight(Airframe(), "CL"), flight(HANDBOOK, "CL")),
    "drag": Problem(3, flight(Airframe(), "CD"), flight(HANDBOOK, "CD")),
    "branin": Problem(2, branin, branin_rooted),
    "camel": biased(2, lambda u: camel(u * [3, 2] - [1.5, 1])),
    "sine": biased(3, lambda u: np.sin(5 * u[:, 0]) + u[:, 1] ** 2 + u[:, 0] * u[:, 2] / 2),
    "peak": biased(2, lambda u: 1 / (1 + 8 * ((u - [0.4, 0.6]) ** 2).sum(1))),
    "ridge": biased(3, lambda u: np.tanh(4 * (u @ [0.6, 0.5, 0.3] - 0.7))),
    "reaction": biased(2, lambda u: np.exp(-3 / (0.6 + u[:, 0])) * np.sqrt(0.1 + u[:, 1])),
    "beam": biased(4, deflection),
    "oscillation": biased(4, lambda u: np.cos(1 + u @ [2.5, 1.5, 1.0, 0.5])),
    "wave field": biased(2, wave),
    "plume field": biased(3, plume),
}


def hypercube(count: int, inputs: int, rng: np.random.Generator) -> np.ndarray:
    return qmc.LatinHypercube(inputs, rng=rng).random(count)


def scattered(d: int, rng: np.random.Generator) -> np.ndarray:
    return hypercube(7 * d, d, rng)


def grid(d: int, rng: np.random.Generator) -> np.ndarray:
    counts = {2: (4, 7), 3: (3, 8, 3), 4: (3, 4, 3, 3)}[d]
    return np.array(list(product(*(np.linspace(0, 1, count) for count in counts))))


def polars(d: int, rng: np.random.Generator) -> np.ndarray:
    others = hypercube(2 * d + 1, d - 1, rng)
    return np.array([np.insert(row, 1, angle) for row in others for angle in np.linspace(0, 1, 9)])


def near_duplicates(d: int, rng: np.random.Generator) -> np.ndarray:
    return (hypercube(4 * d, d, rng)[:, None] + 1e-3 * np.eye(d + 1, d)).reshape(-1, d)


def one_at_a_time(d: int, rng: np.random.Generator) -> np.ndarray:
    return np.unique([np.where(axis, value, 0.5) for axis in np.eye(d) for value in np.linspace(0, 1, 7)], axis=0)


def two_clusters(d: int, rng: np.random.Generator) -> np.ndarray:
    u = hypercube(10 * d, d, rng)
    u[:, 0] = 0.6 * u[:, 0] + 0.4 * (u[:, 0] > 0.5)
    return u


DESIGNS = {
    "hypercube": scattered,
    "grid": grid,
    "polars": polars,
    "near-duplicates": near_duplicates,
    "one-at-a-time": one_at_a_time,
    "two-clusters": two_clusters,
    "noise": scattered,
    "outlier": scattered,
}


def study(problem: Problem, design: str, seed: int) -> tuple[list[mfkit.Source], np.ndarray, np.ndarray]:
    """The sources, and the inputs and outputs of new expensive runs. The outlier is in either source by turns."""
    d, rng = problem.inputs, np.random.default_rng(seed)
    u, cheap_u, queries = DESIGNS[design](d, rng), hypercube(30 * d, d, rng), rng.random((600, d))
    if design == "one-at-a-time":  # or no query would be supported
        queries[:200] = np.where(np.arange(200)[:, None] % d == np.arange(d), queries[:200], 0.5)
    y, cheap_y, truth = problem.expensive(u), problem.cheap(cheap_u), problem.expensive(queries)
    if design == "noise":
        std = NOISE * np.sqrt(truth.var(0).mean())
        y, truth = rng.normal(y, std), rng.normal(truth, std)
    if design == "outlier":
        spoilt = (y, cheap_y)[seed % 2]
        spoilt[rng.integers(len(spoilt))] = 3 * np.abs(spoilt).max(0)
    nodes = NODES if y.ndim > 1 else None
    sources = [
        mfkit.Source(u, y, name="hf", fidelity=0.9, nodes=nodes),
        mfkit.Source(cheap_u, cheap_y, name="lf", fidelity=0.1, nodes=nodes),
    ]
    return sources, queries, truth.reshape(len(queries), -1)


def measure(model: mfkit.Model, queries: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    is_supported = model.support(queries) == "hf"
    low, high = model.interval(queries)
    covered = ((low <= truth) & (truth <= high)).mean(1)
    error = np.sqrt(np.mean((model.predict(queries) - truth)[is_supported] ** 2))
    rows = np.flatnonzero(is_supported)[:200]
    values = np.concatenate([truth[None, rows], model.sample(queries[rows], 400)])
    others = cKDTree(queries[rows]).query(queries[rows], k=[2])[1][:, 0]
    return {
        "error": error,
        "ratio": model.summary["quantities"]["outputs"]["cv_rms"] / error,
        "inside": covered[is_supported].mean(),
        "outside": covered[~is_supported].mean() if (~is_supported).sum() >= 30 else np.nan,
        "difference": held(values - values[:, others]),
        "load": held(values.mean(2)) if truth.shape[1] > 1 else np.nan,
    }


def held(values: np.ndarray) -> float:
    """How often the truth, `values[0]`, lies within the central 90 % of the draws that follow it."""
    low, high = np.quantile(values[1:], [0.05, 0.95], axis=0)
    return float(((low <= values[0]) & (values[0] <= high)).mean())


def percent(shares: np.ndarray) -> str:
    return "" if np.isnan(shares).all() else f"{100 * np.nanmean(shares):.0f} %"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--only", nargs="+", choices=DESIGNS, default=list(DESIGNS))
    parser.add_argument("--seeds", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--cases", action="store_true", help="print each problem too")
    args = parser.parse_args()
    warnings.simplefilter("ignore", mfkit.MfkitWarning)

    print(
        "| Design | Reported over true error | Within 1/3 to 3 | Coverage | Outside the support | Differences | Loads |"
    )
    print("|---|---|---|---|---|---|---|")
    errors = {}
    for design in args.only:
        rows = []
        for seed, (index, (name, problem)) in product(args.seeds, enumerate(PROBLEMS.items())):
            sources, queries, truth = study(problem, design, 101 * seed + index)
            rows.append(measure(mfkit.fit(sources, args.method, bounds=[(0, 1)] * problem.inputs), queries, truth))
            if args.cases:
                print(f"  {name:12}", *(f"{key} {value:<8.3g}" for key, value in rows[-1].items()), flush=True)
        errors[design], ratio, *coverages = (np.array([row[key] for row in rows]) for key in rows[0])
        near = f"{(np.abs(np.log(ratio)) < np.log(3)).sum()} of {len(rows)}"
        print("|", " | ".join([design, f"{gmean(ratio):.2f}", near, *map(percent, coverages)]), "|", flush=True)
    if {"hypercube", "outlier"} <= errors.keys():
        harm = errors["outlier"] / errors["hypercube"]
        print(f"\nError with an outlier over that without: {gmean(harm):.2f}, and at most {harm.max():.2f}.")
        print(f"It is more than doubled in {(harm > 2).sum()} of {len(harm)} cases.")


if __name__ == "__main__":
    main()
