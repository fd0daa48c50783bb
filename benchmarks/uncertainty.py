"""How often the 90 % intervals of `propagate` and `calibrate` hold the truth, and how wide they are.

    python benchmarks/uncertainty.py FOLDER [CASE ...] [--seeds 5] [OVERRIDE=VALUE ...]
    python benchmarks/uncertainty.py --memory

FOLDER has fields/CASE/{hf,lf}.npz and tables/CASE/{hf,lf}.csv, with runs of both solvers. A model gets three expensive
runs per input and 100 cheap ones. Other expensive runs, at inputs that neither source has seen, are the truth:

- Half of them, those on one side of a random plane, are the table of samples for `propagate`. It gives the mean, the
  standard deviation, the 0.9 quantile and the chance of exceeding the median, of a scalar or a field's max and mean.
- One is measured at eight nodes, with noise of 0.5 % of the field's variation. `calibrate` finds its two main inputs.

Width is the median ratio of an interval's width to that from the expensive runs alone.
"""

import time
import tracemalloc
import warnings
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import mfkit

FIELDS = ["heat_sink", "plate_hole", "wing_loading", "cantilever_3d", "weld_pool", "river_plume"]
TABLES = {"airfoil_stall": ["CL", "CD"], "two_phase_pipe": ["pressure_drop"], "water_molecule": ["energy", "dipole"]}
CHEAP_RUNS, SENSORS, NOISE = 100, 8, 0.005

Runs = tuple[np.ndarray, np.ndarray]
#: Whether an interval holds the truth, and its width.
Score = tuple[bool, float]


def runs_of(folder: Path, case: str, source: str) -> Runs:
    """The inputs (n, d) and outputs (n, m) of the runs that did not fail."""
    if case in TABLES:
        table = pd.read_csv(folder / "tables" / case / f"{source}.csv")
        u, y = table.drop(columns=TABLES[case]).to_numpy(float), table[TABLES[case][:1]].to_numpy(float)
    else:
        arrays = np.load(folder / "fields" / case / f"{source}.npz")
        u, y = arrays["inputs"], arrays["outputs"].astype(float)
    return u[np.isfinite(y).all(1)], y[np.isfinite(y).all(1)]


def split(expensive: Runs, cheap: Runs, rng: np.random.Generator) -> tuple[list[mfkit.Source], Runs]:
    """The two sources, and the runs that are the truth."""
    (u, y), (cheap_u, cheap_y) = expensive, cheap
    order, count = rng.permutation(len(u)), 3 * u.shape[1]
    made, spare = order[:count], order[count:][-64:]

    def among(rows: np.ndarray) -> np.ndarray:
        return (cheap_u[:, None] == u[rows]).all(2).any(1)

    rows = np.lexsort([rng.random(len(cheap_u)), ~among(made), among(spare)])[:CHEAP_RUNS]
    rows, bounds = rows[~among(spare)[rows]], np.c_[u.min(0), u.max(0)]
    sources = [
        mfkit.Source(u[made], y[made], name="hf", fidelity=0.9, bounds=bounds),
        mfkit.Source(cheap_u[rows], cheap_y[rows], name="lf", fidelity=0.1, bounds=bounds),
    ]
    return sources, (u[spare], y[spare])


def propagated(model: mfkit.Model, truth: Runs, seed: int) -> list[Score]:
    u, y = truth
    along = stats.zscore(u) @ np.random.default_rng(seed).normal(size=u.shape[1])
    u, y, scores = u[along > np.median(along)], y[along > np.median(along)], []
    responses = {"max(outputs)": y.max(1), "mean(outputs)": y.mean(1)} if y.shape[1] > 1 else {"outputs": y[:, 0]}
    for response, values in responses.items():
        if np.ptp(values) <= 1e-6 * np.abs(values).max():
            continue
        found = model.propagate(u, response, quantiles=[0.9], above=float(np.median(values)))
        exact = [values.mean(), values.std(), np.quantile(values, 0.9, method="hazen"), 0.5]
        for result, value in zip(
            [found["mean"], found["std"], found["quantiles"][0.9], found["above"]], exact, strict=True
        ):
            low, high = result["interval"]
            scores.append((low - 1e-12 * abs(value) <= value <= high + 1e-12 * abs(value), high - low))
    return scores


def calibrated(model: mfkit.Model, truth: Runs, seed: int) -> list[Score]:
    (u, y), rng = truth, np.random.default_rng(seed)
    nodes = rng.choice(y.shape[1], SENSORS, replace=False, p=y.std(0) / y.std(0).sum())
    noise, measured = NOISE * y[:, nodes].std(0).mean(), np.full(y.shape[1], np.nan)
    measured[nodes] = rng.normal(y[0, nodes], noise)
    effects = np.linalg.lstsq(stats.zscore(u), stats.zscore(y[:, nodes]))[0]
    unknown = np.argsort(-np.linalg.norm(effects, axis=1))[:2]
    known = {name: u[0, column] for column, name in enumerate(model.inputs) if column not in unknown}
    draws = model.calibrate({"outputs": measured}, noise, known=known)
    ends = [draws[model.inputs[column]].quantile([0.05, 0.95]) for column in unknown]
    return [(low <= value <= high, high - low) for (low, high), value in zip(ends, u[0, unknown], strict=True)]


def line(title: str, job: str, rows: list[tuple[Score, Score]]) -> str:
    (held, width), (held_alone, width_alone) = np.array(rows, float).transpose(1, 2, 0)
    ratio = np.median(width[width_alone > 0] / width_alone[width_alone > 0])
    return f"{title:16} {job:10} {len(rows):9} {held.mean():7.0%} {held_alone.mean():7.0%} {ratio:6.2f}"


def coverage(folder: Path, cases: list[str], seeds: int, overrides: list[str]) -> None:
    print(f"{'case':16} {'job':10} intervals covered   alone  width")
    totals = defaultdict(list)
    for case in cases:
        runs, rows = [runs_of(folder, case, source) for source in ("hf", "lf")], defaultdict(list)
        jobs = {"propagate": propagated} if case in TABLES else {"propagate": propagated, "calibrate": calibrated}
        settings = overrides if case in TABLES else [*overrides, "fusion=lift"]
        for seed in range(seeds):
            sources, truth = split(*runs, np.random.default_rng(seed))
            models = [mfkit.fit(some, overrides=settings) for some in (sources, sources[:1])]
            for job, scored in jobs.items():
                rows[job] += zip(*(scored(model, truth, seed) for model in models), strict=True)
        for job in jobs:
            totals[job] += rows[job]
            print(line(case, job, rows[job]), flush=True)
    print(*(line("all", job, rows) for job, rows in totals.items()), sep="\n")


def memory() -> None:
    """The peak memory and the time of propagating to a field's peak."""
    u = stats.qmc.Halton(2, seed=0).random(12)
    for nodes in (2000, 20_000):
        fields = (1 + u[:, :1]) * np.sin(3 * np.linspace(0, 1, nodes) + u[:, 1:])
        model = mfkit.fit([mfkit.Source(u, fields)], overrides=["validation=none", "fusion=lift"])
        for samples in (10_000, 100_000):
            tracemalloc.start()
            began = time.process_time()
            model.propagate({"x0": stats.beta(4, 4), "x1": stats.beta(4, 4)}, "max(outputs)", samples=samples)
            seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(f"{nodes:6} nodes {samples:7} samples {peak / 1e6:5.0f} MB {seconds:5.1f} s", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("words", nargs="*", metavar="CASE|OVERRIDE")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--memory", action="store_true")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    if args.memory:
        memory()
    else:
        cases = [word for word in args.words if "=" not in word] or [*FIELDS, *TABLES]
        coverage(args.folder, cases, args.seeds, [word for word in args.words if "=" in word])


if __name__ == "__main__":
    main()
