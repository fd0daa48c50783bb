"""RAE 2822 at 30 + 290 runs: the CPU time of `auto` beside SMT's F-MFPCA-AR1, or the figure of wall pressure.

python benchmarks/moving_rae.py RAE2822_FOLDER time
python benchmarks/moving_rae.py RAE2822_FOLDER docs/images/moving-wall-pressure.png
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import peers
from moving import fitted, survey_errors
from problems import Problem
from scipy.spatial import cKDTree

import mfkit

FIRST_TEST_RUN, WALL_NODES = 300, 224


def load(folder: Path, n_hf: int = 30, n_lf: int = 290) -> Problem:
    """The first runs of the Sobol design that both grids have, and the set's own test runs."""
    hf, lf = (dict(np.load(folder / f"{name}.npz")) for name in ("hf", "lf"))
    cheap = np.flatnonzero(lf["run"] < FIRST_TEST_RUN)[:n_lf]
    fine, test = np.flatnonzero(np.isin(hf["run"], lf["run"][cheap]))[:n_hf], hf["run"] >= FIRST_TEST_RUN
    return Problem(
        mfkit.Source(hf["inputs"][fine], hf["outputs"][fine], name="hf", fidelity=0.9, nodes=hf["nodes"]),
        mfkit.Source(lf["inputs"][cheap], lf["outputs"][cheap], name="lf", fidelity=0.1, nodes=lf["nodes"]),
        hf["inputs"][test],
        hf["outputs"][test].astype(float),
    )


def compare_times(problem: Problem) -> None:
    import smt.applications  # noqa: F401  (imports are not timed)

    def report(label: str, seconds: float, predict: peers.Predict) -> None:
        print(f"{label:22} {seconds:7.1f} s  e_norm {problem.error(predict(problem.inputs)):.4f}", flush=True)

    seconds, model = peers.timed(lambda: fitted(problem, "auto"))
    report("auto, not validated", seconds, model.predict)
    del model  # or the next fit would reuse its emulator
    ours, model = peers.timed(lambda: mfkit.fit([problem.hf, problem.lf]))
    report("auto, validated", ours, model.predict)
    nearest = cKDTree(problem.lf.nodes).query(problem.hf.nodes)[1]
    carried = replace(problem.lf, outputs=problem.lf.outputs[:, nearest], nodes=problem.hf.nodes)
    theirs, predict = peers.timed(lambda: peers.smt_fields(problem.hf, carried))
    report("SMT F-MFPCA-AR1", theirs, predict)
    print(f"auto with its validation takes {ours / theirs:.2f} of SMT's time")


def draw(problem: Problem, path: Path) -> None:
    from matplotlib.figure import Figure

    errors = survey_errors([problem])
    best, model = min(errors, key=errors.__getitem__), fitted(problem, "auto")
    survey, ours = fitted(problem, best).predict(problem.inputs), model.predict(problem.inputs)
    low, high = model.interval(problem.inputs, 0.9)
    print(f"e_norm: {best} {errors[best]:.4f}, auto {problem.error(ours):.4f}")

    order, wall = np.argsort(((ours - problem.truth) ** 2).sum(1)), slice(WALL_NODES)
    x, figure = problem.hf.nodes[wall, 0], Figure(figsize=(10, 4.2), layout="constrained")
    runs = {"Median": order[len(order) // 2], "Worst": order[-1]}
    for axes, (title, run) in zip(figure.subplots(1, 2, sharey=True), runs.items(), strict=True):
        for side, label in (
            (slice(WALL_NODES // 2 + 1), "auto, 90 % interval"),
            (slice(WALL_NODES // 2, WALL_NODES), None),
        ):
            axes.fill_between(x[side], low[run, side], high[run, side], color="#0072b2", alpha=0.2, lw=0, label=label)
        axes.plot(x, problem.truth[run, wall], color="black", lw=1.6, label="truth")
        axes.plot(x, survey[run, wall], color="#d55e00", lw=1.2, ls="--", label=f"best survey method ({best})")
        axes.plot(x, ours[run, wall], color="#0072b2", lw=1.2, label="auto")
        axes.set(title=f"{title} test run of auto (angle of attack {problem.inputs[run, 0]:.1f}°)", xlabel="x / chord")
    figure.axes[0].set_ylabel("Wall pressure coefficient")
    figure.axes[0].invert_yaxis()
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    data = load(Path(sys.argv[1]))
    if sys.argv[2] == "time":
        compare_times(data)
    else:
        draw(data, Path(sys.argv[2]))
