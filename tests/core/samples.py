"""Small problems for the tests of the core."""

import numpy as np

import mfkit

QUICK = ["validation=none"]
GRID = np.linspace(0, 1, 201)
NODES = np.linspace(0, 1, 200)


def forrester(x):
    return (6 * x - 2) ** 2 * np.sin(12 * x - 4)


def curves(hf=None, lf=None, scale=1.0, **more):
    """Forrester's pair at the inputs `hf` and `lf`; `more` goes to the expensive source."""
    hf, lf = np.linspace(0, 1, 7) if hf is None else hf, np.linspace(0, 1, 11) if lf is None else lf
    return [
        mfkit.Source(hf, scale * forrester(hf), name="hf", fidelity=0.9, **more),
        mfkit.Source(lf, scale * (0.5 * forrester(lf) + 10 * lf - 10), name="lf", fidelity=0.1),
    ]


def front(x):
    return np.tanh(30 * (NODES - 0.2 - 0.6 * x[:, None]))


def waves(u, cheap=False, nodes=NODES):
    """A smooth field of two inputs, and a biased, damped version of it."""
    a, b = u[:, :1], u[:, 1:]
    field = np.sin(3 * nodes + 4 * a * b) * (1 + a) + np.cos(7 * b) * nodes**2
    return 0.8 * field + 0.3 * a * nodes if cheap else field


def fields(n_hf=8, n_lf=30, seed=0):
    u = np.random.default_rng(seed).random((n_lf, 2))
    return [
        mfkit.Source(u[:n_hf], waves(u[:n_hf]), name="hf", fidelity=0.9, nodes=NODES),
        mfkit.Source(u, waves(u, cheap=True), name="lf", fidelity=0.1, nodes=NODES),
    ]


QUERIES = np.random.default_rng(99).random((60, 2))


def rms(a, b=0):
    return float(np.sqrt(np.mean((a - b) ** 2)))
