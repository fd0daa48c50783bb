"""`auto` on two published matter power spectrum sets, as the mean of |P_predicted / P - 1|.

python benchmarks/cosmology.py GOKU_FOLDER MATTER_50LR_FOLDER

Each folder has hf.npz and lf.npz with log10 P; Goku's also has lf_small_box.npz.
"""

import sys
from pathlib import Path

import numpy as np

import mfkit


def source(folder: Path, name: str, without: np.ndarray) -> mfkit.Source:
    """The file's runs, less those at the inputs `without`."""
    data = np.load(folder / f"{name}.npz")
    keep = ~(data["inputs"][:, None] == without).all(2).any(1)
    fidelity = 0.9 if name == "hf" else 0.1
    return mfkit.Source(data["inputs"][keep], data["outputs"][keep], name=name, fidelity=fidelity, nodes=data["nodes"])


def relative_error(folder: Path, names: list[str], rows: slice) -> float:
    """On the expensive `rows`, whose inputs are removed from every source."""
    hf = np.load(folder / "hf.npz")
    inputs, truth = hf["inputs"][rows], hf["outputs"][rows]
    model = mfkit.fit([source(folder, name, inputs) for name in names], overrides=["validation=none"])
    return float(np.abs(10 ** (model.predict(inputs) - truth) - 1).mean())


if __name__ == "__main__":
    goku, matter = map(Path, sys.argv[1:])
    print(f"matter_50lr, 3 runs to fit and 10 to test: {relative_error(matter, ['hf', 'lf'], slice(3, None)):.2%}")
    errors = []
    for row in range(len(np.load(goku / "hf.npz")["inputs"])):
        errors.append(relative_error(goku, ["hf", "lf", "lf_small_box"], slice(row, row + 1)))
        print(f"goku, run {row + 1} left out: {errors[-1]:.2%}; mean so far {np.mean(errors):.2%}", flush=True)
