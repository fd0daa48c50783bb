"""How format1/every_option.tar.xz was made. Run it with release 0.1.0 (commit 9216211): `python make_format1.py OUT`.

The archive holds a bundle of each method and option, and beside it the queries and that release's answers.
"""

import sys
import tarfile
import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import qmc

import mfkit

INPUTS = qmc.Sobol(2, seed=0).random(64)
QUERIES = np.vstack([np.random.default_rng(1).uniform(-0.2, 1.2, (5, 2)), INPUTS[:1]])
FIDELITY, BIAS = {"hf": 0.9, "mf": 0.5, "lf": 0.1, "other": 0.1}, {"hf": 0, "mf": 0.1, "lf": 0.25, "other": -0.2}

FIELD_METHODS = """C-DiffPCA-GPR F-CPCA-AR1 F-HFPCA-AR1 F-LFCVBPCA-AR1-Resid F-LFPCA-AR1-Resid F-LFPCA-AR1 F-MFPCA-AR1
F-MFPCA-CategGPR F-SFIsomap-MA-AR1 F-SFKPCA-MA-AR1 F-SFLTSA-MA-AR1 F-SFPCA-AR1 F-SFPCA-MA-AR1 M-GPCA M-SFPCA-GPR
S-HFPCA-GPR TensCovGPR auto"""
SURROGATES = """ar1 categ_gpr eck experts gpr hierarchical lmc lr_mfs mfgp nargp rbf rbf_level rsm select select_lr_mfs
smt_kpls smt_krg smt_mfk smt_mfkpls tenscov"""


def smooth(u, x, bias):
    s, (a, b) = x[:, 0], u.T[:, :, None]
    exact = 3 + np.sin(3 * s + 2 * a) * (1 + b) + np.exp(-8 * (s - 0.3 - 0.4 * b) ** 2)
    return (1 - bias) * exact + bias * (a * s**2 + np.cos(4 * s + b))


def front(u, x, bias):
    a, b = u.T[:, :, None]
    return np.tanh((x[:, 0] + 0.1 * x[:, 1:].sum(1) - 0.3 - 0.4 * a - 0.1 * bias) / 0.02) * (1 + 0.3 * b)


def bubble(u, x, bias):
    return smooth(u, x, bias) + (bias == 0) * np.exp(-(((x[:, 0] - 0.3 - 0.4 * u[:, :1]) / 0.02) ** 2))


def line(count):
    return np.linspace(0, 1, count)[:, None]


def source(name, rows, nodes=None, law=smooth, noise=0.0, **extra):
    """A source, and its outputs at the queries. Without `nodes` it is a scalar."""
    x = np.array([[0.3]]) if nodes is None else nodes
    y = law(INPUTS[rows], x, BIAS[name])
    y = y + noise * np.random.default_rng(0).normal(size=y.shape)
    runs = mfkit.Source(INPUTS[rows], y, name=name, fidelity=FIDELITY[name], nodes=nodes, **extra)
    return runs, law(QUERIES, x, BIAS[name])


def cases():
    hf, lf = source("hf", slice(7), line(70)), source("lf", slice(14), line(20))
    mf = source("mf", slice(10), line(70))
    scalars = [source("hf", slice(9)), source("mf", slice(4, 16)), source("lf", slice(20))]
    left, low = np.flatnonzero(INPUTS[:20, 0] < 0.5), np.flatnonzero(INPUTS[:24, 1] < 0.7)
    for method in FIELD_METHODS.split():
        yield method, [hf, lf], [f"method={method}", *(["dr.bases=2"] if "CVB" in method else [])], {}
    for name in SURROGATES.split():
        yield f"scalar_{name}", scalars, [f"surrogate={name}"], {}
    for name in ("experts", "nargp", "lr_mfs"):
        yield f"field_{name}", [hf, lf], [f"surrogate={name}", "dr.rank=2"], {}
    for method in ("auto", "C-DiffPCA-GPR", "M-SFPCA-GPR", "M-GPCA"):
        yield f"three_{method}", [hf, mf, lf], [f"method={method}"], {}
    for basis in ("linear", "thin_plate", "multiquadric", "gaussian"):
        yield f"rbf_{basis}", scalars[:1], ["surrogate=rbf", f"surrogate.basis={basis}"], {}
    for kernel in ("matern32", "matern52_product", "squared_exponential"):
        yield kernel, scalars[::2], ["method=ar1", f"surrogate.kernel={kernel}", "surrogate.trend=quadratic"], {}
    for dr in ("isomap", "kpca"):
        yield f"mapping_{dr}", [hf, lf], ["fusion=mapping", f"dr={dr}"], {}
    yield "mapping_none", scalars[::2], ["fusion=mapping", "dr=none", "surrogate=gpr"], {}
    partial = [source("hf", left), source("lf", low), source("other", slice(5, 15))]
    yield "ranges_auto", partial, [], {}
    yield "ranges_amdf", partial, ["method=amdf", "decomposition.void_points=20"], {}
    yield "shifted", [source("hf", slice(2)), scalars[2]], ["surrogate=select"], {}
    yield "noisy", [source("hf", slice(12), noise=0.05, std=0.05), source("lf", slice(30), noise=0.2)], [], {}
    yield "additive", [source("hf", slice(24))], ["surrogate=experts", "surrogate.shapes=[additive,rough]"], {}
    yield "inducing", scalars[::2], ["surrogate=experts", "surrogate.most_runs=12"], {}
    yield "validated_log", [hf, lf], ["method=F-MFPCA-AR1", "validation.folds=3"], {"transform": "log"}
    yield "weighted", [source("hf", slice(7), line(9), weights=np.arange(1.0, 10)), lf], ["method=F-SFPCA-AR1"], {}
    boxed = [source("hf", left, line(70)), source("lf", low, line(20))]
    yield "boxes", boxed, ["method=C-DiffPCA-GPR", "decomposition=boxes", "decomposition.void_points=20"], {}
    taps = [source("hf", slice(7), line(4)), source("lf", slice(10), line(70))]
    yield "taps", taps, ["method=S-HFPCA-GPR"], {"output_mesh": "lf"}
    moving = ["fusion=moving", "fusion.sharp=0", "fusion.links=[{difference:true}]", "fusion.alone=[{geometry:own}]"]
    yield "bubble", [source("hf", slice(8), line(90), bubble), lf], moving, {}
    fronts = [source("hf", slice(6), line(90), front), source("lf", slice(14), line(60), front)]
    yield "front", fronts, moving, {}
    plane = np.indices((40, 3)).reshape(2, -1).T / [39, 2]
    yield "front_2d", [source("hf", slice(7), plane, front)], [*moving, "fusion.follow=[whole]"], {}


def answers(model, runs):
    asked = {"none": None, "all": runs, "last": dict(list(runs.items())[-1:])}
    found = {"queries": QUERIES, "jacobian": model.jacobian(QUERIES), **{f"run_{k}": v for k, v in runs.items()}}
    for name, given in asked.items():
        found[name] = np.array([*model.predict(QUERIES, True, given), *model.interval(QUERIES, 0.8, given)])
    return found


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tarfile.open(sys.argv[1], "w:xz") as archive, tempfile.TemporaryDirectory() as folder:
        for name, pairs, overrides, keywords in cases():
            overrides += [] if "validated" in name else ["validation=none"]
            model = mfkit.fit([each for each, _ in pairs], None, overrides, bounds=[[0, 1]] * 2, **keywords)
            model.save(Path(folder, f"{name}.zarr.zip"))
            np.savez(Path(folder, f"{name}.npz"), **answers(model, {each.name: run for each, run in pairs[1:]}))
        for path in sorted(Path(folder).iterdir()):
            archive.add(path, path.name)
