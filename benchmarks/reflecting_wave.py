"""`auto` on a pulse that reflects in a square, beside the published record of 3.3 % mean relative L2 error.

A Gaussian pulse of width 0.05 starts at rest in the unit square with fixed walls, and is seen at t = 0.4. The inputs
are its speed and position. There are 400 runs each on 80 x 80 and 24 x 24 points.
"""

import time

import numpy as np
from scipy.stats import qmc

import mfkit

LOW, HIGH = [0.6, 0.3, 0.3], [1.8, 0.7, 0.7]
WIDTH, END, COURANT, RECORD = 0.05, 0.4, 0.35, 0.033


def laplacian(p: np.ndarray) -> np.ndarray:
    """In units of the grid's step, and zero on the walls."""
    return np.pad(p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * p[1:-1, 1:-1], 1)


def solve(inputs: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """The fields, by leapfrog with a whole number of steps, and their nodes."""
    axis = np.linspace(0, 1, points)
    x, y = np.meshgrid(axis, axis, indexing="ij")
    fields = []
    for speed, a, b in inputs:
        steps = int(np.ceil(END * speed / (COURANT * axis[1])))
        ratio = (speed * END / steps / axis[1]) ** 2
        before = np.pad(np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * WIDTH**2))[1:-1, 1:-1], 1)
        now = before + ratio / 2 * laplacian(before)
        for _ in range(steps - 1):
            before, now = now, 2 * now - before + ratio * laplacian(now)
        fields.append(now.ravel())
    return np.array(fields), np.column_stack([x.ravel(), y.ravel()])


def main() -> None:
    inputs = qmc.scale(qmc.LatinHypercube(3, seed=0).random(400), LOW, HIGH)
    queries = np.random.default_rng(0).uniform(LOW, HIGH, (100, 3))
    sources = []
    for points in (80, 24):
        fields, nodes = solve(inputs, points)
        sources.append(mfkit.Source(inputs, fields, nodes=nodes, name=f"grid{points}", fidelity=points))
    start = time.process_time()
    model = mfkit.fit(sources, overrides=["validation=none"])
    seconds, truth = time.process_time() - start, solve(queries, 80)[0]
    error = (np.linalg.norm(model.predict(queries) - truth, axis=1) / np.linalg.norm(truth, axis=1)).mean()
    print(f"mean relative L2 error {error:.2%}, {error / RECORD:.2f} of the record; fitted in {seconds:.0f} s")


if __name__ == "__main__":
    main()
