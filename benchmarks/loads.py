"""How often the 90 % interval from `model.sample` holds a load on the wall of the RAE 2822.

    python benchmarks/loads.py [--data FOLDER] [--seeds 2]

FOLDER has hf.npz (RANS), lf.npz (coarse RANS) and lf_euler.npz, whose runs from number 300 on are for testing. The
whole field is fitted with the default method and validation. The wall is the first ring of the undeformed O-grid.
"""

from argparse import ArgumentParser
from pathlib import Path

import numpy as np

import mfkit

RING, FIRST_TEST_RUN = 224, 300
SIZES = ((6, 60), (15, 75), (30, 290))


def integrals(wall: np.ndarray) -> dict[str, np.ndarray]:
    """Weights (RING,) that integrate a pressure coefficient along the `wall` (RING, 2)."""
    ahead, behind = np.roll(wall, -1, 0) - wall, wall - np.roll(wall, 1, 0)
    along = (ahead + behind) / 2
    length = (np.linalg.norm(ahead, axis=1) + np.linalg.norm(behind, axis=1)) / 2
    return {"pressure over the wall": length, "normal force": along[:, 0], "axial force": -along[:, 1]}


def source(name: str, fidelity: float, data: dict[str, np.ndarray], order: np.ndarray, count: int) -> mfkit.Source:
    """The first `count` training runs in `order` that the solver finished."""
    rows = np.concatenate([np.flatnonzero(data["run"] == run) for run in order])[:count]
    mesh = {key: data[key] for key in ("nodes", "cells")}
    return mfkit.Source(data["inputs"][rows], data["outputs"][rows], name=name, fidelity=fidelity, **mesh)


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data/rae2822"))
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    hf = dict(np.load(args.data / "hf.npz"))
    test, weights = hf["run"] >= FIRST_TEST_RUN, integrals(hf["nodes"][:RING])
    loads = np.column_stack(list(weights.values()))
    truth = hf["outputs"][test, :RING] @ loads
    print(f"% of {test.sum()} test runs covered, by seed:", "; ".join(weights))
    for cheap in ("lf", "lf_euler"):
        lf = dict(np.load(args.data / f"{cheap}.npz"))
        for few, many in SIZES:
            covered = []
            for seed in range(args.seeds):
                rng, paired = np.random.default_rng(seed), hf["run"][~test]
                order = np.r_[rng.permutation(paired), rng.permutation(np.setdiff1d(range(FIRST_TEST_RUN), paired))]
                model = mfkit.fit([source("hf", 0.9, hf, order, few), source("lf", 0.1, lf, order, many)])
                draws = [model.sample(u, 400, i)[:, 0, :RING] @ loads for i, u in enumerate(hf["inputs"][test])]
                low, high = np.quantile(draws, [0.05, 0.95], axis=1)
                covered.append(100 * ((low <= truth) & (truth <= high)).mean(0))
            shares = "; ".join(" ".join(f"{share:.0f}" for share in load) for load in np.transpose(covered))
            print(f"{cheap:>8} {few:>2}+{many:<3}  {shares}", flush=True)


if __name__ == "__main__":
    main()
