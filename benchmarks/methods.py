"""Fit time of each named field method over that of F-MFPCA-AR1, on 30 expensive and 290 cheap runs.

    python benchmarks/methods.py FOLDER

FOLDER holds RAE 2822's hf.npz and lf.npz. Times are CPU seconds, the least of a few fits, without validation.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import mfkit
from mfkit.config.composition import choices

BASELINE = "F-MFPCA-AR1"


def sources(folder: Path, expensive: int = 30, cheap: int = 290) -> list[mfkit.Source]:
    """The first runs of both sources; every expensive run has a cheap one at its inputs."""
    hf, lf = (dict(np.load(folder / f"{name}.npz")) for name in ("hf", "lf"))
    shared = np.flatnonzero(np.isin(hf["run"], lf["run"][:cheap]))[:expensive]
    return [
        mfkit.Source(data["inputs"][rows], data["outputs"][rows], name=name, fidelity=fidelity, nodes=data["nodes"])
        for data, rows, name, fidelity in ((hf, shared, "hf", 0.9), (lf, slice(cheap), "lf", 0.1))
    ]


def seconds(data: list[mfkit.Source], method: str) -> float:
    start = time.process_time()
    mfkit.fit(data, method, ["validation=none"])
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    data = sources(args.folder)
    methods = [name for name in choices("method").values() if name[0].isupper()]
    times = {method: min(seconds(data, method) for _ in range(args.repeats)) for method in methods}
    print(f"{'method':24}{'seconds':>8}{'ratio':>8}")
    for method in sorted(times, key=times.__getitem__):
        print(f"{method:24}{times[method]:8.2f}{times[method] / times[BASELINE]:8.1f}")


if __name__ == "__main__":
    main()
