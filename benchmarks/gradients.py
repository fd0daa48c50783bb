"""`auto` with gradients beside SMT's GEKPLS, and without them: python benchmarks/gradients.py ADJOINT_FOLDER

The folder has runs.csv, with the inputs, J and a column dJ_dNAME for each input, and test.csv. Errors are e_norm.
GEKPLS runs with every number of components and of extra points up to 3 that it takes, and its best error is shown.
"""

import contextlib
import io
import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from smt.surrogate_models import GEKPLS

import mfkit


def gekpls(u: np.ndarray, y: np.ndarray, gradients: np.ndarray, components: int, extra: int) -> peers.Predict:
    limits = np.column_stack([u.min(0), u.max(0)])
    model = GEKPLS(n_comp=components, theta0=[0.01] * components, extra_points=extra, xlimits=limits)
    model.set_training_values(u, y)
    for column, values in enumerate(gradients.T):
        model.set_training_derivatives(u, values[:, None], column)
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        model.train()
    model.options["print_global"] = False
    return model.predict_values


def compare(folder: Path) -> None:
    runs, test = (pd.read_csv(folder / f"{name}.csv") for name in ("runs", "test"))
    names = [name for name in test.columns if name != "J"]
    u, y, gradients = runs[names].to_numpy(), runs["J"].to_numpy(), runs[[f"dJ_d{name}" for name in names]].to_numpy()

    def error(predict: peers.Predict) -> float:
        return float(np.sqrt(np.mean((predict(test[names].to_numpy())[:, 0] - test["J"]) ** 2)) / test["J"].std(ddof=0))

    def ours(given: np.ndarray | None) -> peers.Predict:
        return mfkit.fit([mfkit.Source(u, y, gradients=given)], overrides=["validation=none"]).predict

    ours(None)  # imports are not timed
    results = {"auto, values alone": peers.timed(lambda: ours(None)), "auto": peers.timed(lambda: ours(gradients))}
    tried = [
        peers.timed(lambda settings=settings: gekpls(u, y, gradients, *settings))
        for settings in product(range(2, len(names) + 1), range(4))
    ]
    results["GEKPLS, best setting"] = min(tried, key=lambda result: error(result[1]))
    for label, (seconds, predict) in results.items():
        print(f"{label:22} e_norm {error(predict):.4f}  {seconds:.2f} s")


if __name__ == "__main__":
    compare(Path(sys.argv[1]))
