"""Speed beside peers and beside the work that cannot be avoided: CPU time on one thread, `validation=none`.

python benchmarks/speed.py [gp] [predict] [fields] [cold] [nodes] [rows] [growth]
"""

import os
import resource
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from peers import timed
from scipy.stats import qmc

import mfkit
from mfkit.core.metrics import errors

fit = partial(mfkit.fit, overrides=["validation=none"])


def response(u: np.ndarray, cheap: bool = False) -> np.ndarray:
    """A smooth function with interactions and a mild kink, in any number of inputs."""
    rates = 1 / np.sqrt(np.arange(1, u.shape[1] + 1))
    value = (
        np.sin(4 * u @ rates / np.linalg.norm(rates)) + np.cos(5 * u[:, 0] * u[:, -1]) + np.abs(u[:, 1] - 0.4) ** 2.5
    )
    return 0.8 * value + 0.3 * u[:, 0] ** 2 if cheap else value


def design(rows: int, inputs: int, seed: int = 0) -> np.ndarray:
    return qmc.Halton(inputs, seed=seed).random(rows)


def scalar_pair(n_hf: int, n_lf: int, inputs: int) -> list[mfkit.Source]:
    u = design(n_lf, inputs)
    return [
        mfkit.Source(u[:n_hf], response(u[:n_hf]), name="hf", fidelity=2),
        mfkit.Source(u, response(u, cheap=True), name="lf", fidelity=1),
    ]


def field_pair(n_hf: int, n_lf: int, size: int, inputs: int = 4, dtype: type = np.float32) -> list[mfkit.Source]:
    """Smooth waves, whose rank is about 30."""
    u, nodes, sources = design(n_lf, inputs), np.linspace(0, 1, size), []
    shapes = np.sin(np.pi * np.outer(np.arange(1, 31), nodes)).astype(dtype)
    for name, fidelity, rows, bias in (("hf", 2, u[:n_hf], 0.0), ("lf", 1, u, 0.2)):
        phases = rows @ np.random.default_rng(0).normal(size=(inputs, 30))
        amounts = np.sin(phases + bias) * 0.7 ** np.arange(30)
        sources.append(mfkit.Source(rows, amounts.astype(dtype) @ shapes, name=name, fidelity=fidelity, nodes=nodes))
    return sources


def error(predict: Callable[[np.ndarray], Any], inputs: int) -> float:
    u = np.random.default_rng(1).random((2000, inputs))
    return errors(response(u)[:, None], np.reshape(predict(u), (-1, 1)))["e_norm"]


def traced(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """Seconds, peak bytes allocated, and the result."""
    seconds, result = timed(work)
    tracemalloc.start()
    timed(work)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak, result


def gp() -> None:
    """One GP, each library with its product of Matern 5/2 factors and otherwise at its defaults."""
    import egobox
    import pylibkriging

    def ours(u: np.ndarray, y: np.ndarray) -> Callable:
        return mfkit.fit(
            [mfkit.Source(u, y)], "kriging", ["validation=none", "surrogate.kernel=matern52_product"]
        ).predict

    def with_egobox(u: np.ndarray, y: np.ndarray) -> Callable:
        return egobox.Gpx.builder(corr_spec=egobox.CorrelationSpec.MATERN52, seed=0).fit(u, y).predict

    def with_libkriging(u: np.ndarray, y: np.ndarray) -> Callable:
        model = pylibkriging.Kriging(y, np.asfortranarray(u), "matern5_2")
        return lambda queries: model.predict(np.asfortranarray(queries), False, False, False)[0]

    for rows in (50, 200, 1000):
        for inputs in (2, 8):
            u, cells, seconds = design(rows, inputs), [], []
            # egobox is left out at 1,000 rows: it is the slower peer by far at 200 already.
            for library in (ours, with_libkriging, with_egobox)[: 2 if rows > 200 else 3]:
                time, predict = timed(
                    partial(library, u, response(u)), 5 if rows * (library is not with_egobox) in (50, 200) else 1
                )
                seconds.append(time)
                cells.append(f"{library.__name__} {time:.4f} s, error {error(predict, inputs):.2g}")
            print(
                f"GP {rows} x {inputs}: {min(seconds[1:]) / seconds[0]:.1f} times faster;", "; ".join(cells), flush=True
            )


def predict() -> None:
    """A scalar of 4 inputs at 30+200 runs: `auto`, and AR1 with the default kernel and with the most likely one."""
    from smt.applications import MFK

    hf, lf = sources = scalar_pair(30, 200, 4)
    theirs = MFK(theta0=np.ones(4), corr="matern52", print_global=False)
    theirs.set_training_values(lf.inputs[np.r_[30:200, :30]], lf.outputs[np.r_[30:200, :30]], name=0)
    theirs.set_training_values(hf.inputs, hf.outputs)
    theirs.train()

    def seconds(model: Callable[[np.ndarray], Any]) -> np.ndarray:
        one, many = design(1, 4, 1), design(20_000, 4, 1)
        return np.array([timed(lambda: [model(one) for _ in range(300)], 5)[0] / 300, timed(lambda: model(many), 2)[0]])

    slow = seconds(theirs.predict_values)
    print(f"SMT: one point {slow[0]:.3g} s, 20,000 points {slow[1]:.3g} s, error {error(theirs.predict_values, 4):.3g}")
    for method, *settings in (["auto"], ["ar1"], ["ar1", "surrogate.kernel=best"]):
        ours = mfkit.fit(sources, method, ["validation=none", *settings]).predict
        one, many = slow / seconds(ours)
        print(method, *settings, f"{one:.1f} and {many:.1f} times faster, error {error(ours, 4):.3g}", flush=True)


def fields() -> None:
    model, u = fit(field_pair(20, 100, 200_000, dtype=float)), design(100, 4, 1)
    modes = model.quantities["outputs"].levels[0].compact().frame.modes
    product, ours = timed(lambda: np.ones((100, len(modes))) @ modes, 5)[0], timed(lambda: model.predict(u), 5)[0]
    print(f"100 fields of 200,000 nodes: {ours / product:.2f} times one product of rank {len(modes)} ({ours:.3f} s)")


def cold() -> None:
    def child(*arguments: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(arguments, check=True, capture_output=True, env={**os.environ, "OPENBLAS_NUM_THREADS": "1"})
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    with tempfile.TemporaryDirectory() as folder:
        bundle, inputs, out = (str(Path(folder, name)) for name in ("model.zarr.zip", "in.npz", "out.npz"))
        fit(field_pair(25, 125, 1000)).save(bundle)
        np.savez(inputs, inputs=design(100, 4, 1))
        commands = (
            ("mfkit", "predict", bundle, inputs, "--out", out),
            (sys.executable, "-c", "import numpy, scipy.linalg, zarr"),
        )
        ours, floor = np.min([[child(*command) for command in commands] for _ in range(5)], axis=0)
    print(f"Cold `mfkit predict`: {ours / floor:.2f} times the imports ({ours:.2f} s)")


def nodes() -> None:
    sources = field_pair(30, 300, 1_000_000)
    size, stacked = sum(source.outputs.nbytes for source in sources), np.vstack([source.outputs for source in sources])
    gram = timed(lambda: stacked @ stacked.T)[0]
    stacked = None
    seconds, peak, _ = traced(lambda: fit(sources))
    print(f"1,000,000 nodes: {seconds / gram:.1f} float32 Gram matrices ({seconds:.1f} s)")
    print(f"Peak memory, with the data: {1 + peak / size:.2f} times the data")


def rows() -> None:
    results = [traced(partial(fit, scalar_pair(50, count, 6))) for count in (10_000, 100_000)]
    for count, (seconds, peak, model) in zip((10_000, 100_000), results, strict=True):
        print(f"{count} cheap rows: {seconds:.1f} s, {peak / 2**30:.2f} GiB, error {error(model.predict, 6):.3g}")
    print(f"Ten times the rows: {results[1][0] / results[0][0]:.1f} times the time")


def growth() -> None:
    """`auto` on fields of 10+50 runs, 2,000 nodes, 4 inputs, one quantity and one cheap source, and ten times each."""
    hf, lf = usual = field_pair(10, 50, 2000)

    def copied(source: mfkit.Source, name: str, quantities: int = 1, tilt: float = 0.0) -> mfkit.Source:
        outputs = {f"q{k}": source.outputs * (1 + (k + tilt) * source.inputs[:, :1] / 10) for k in range(quantities)}
        return mfkit.Source(source.inputs, outputs, name=name, fidelity=source.fidelity, nodes=source.nodes)

    larger = {
        "runs": field_pair(100, 500, 2000),
        "nodes": field_pair(10, 50, 20_000),
        "inputs": field_pair(10, 50, 2000, 40),
        "quantities": [copied(source, source.name, 10) for source in usual],
        "cheap sources": [copied(hf, "hf"), *(copied(lf, f"lf{k}", tilt=k) for k in range(10))],
    }
    fit(usual)
    seconds, peak, _ = traced(partial(fit, usual))
    for name, sources in larger.items():
        longer, higher, _ = traced(partial(fit, sources))
        print(f"Ten times the {name}: time x {longer / seconds:.1f}, memory x {higher / peak:.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gp, predict, fields, cold, nodes, rows, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
