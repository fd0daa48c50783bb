"""A response on the unit cube, as a scalar and as a field, and the designs that it is run on."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import qmc

import mfkit

QUICK = ["validation=none"]
RUNS = qmc.LatinHypercube(3, rng=0).random(150)
QUERIES = np.random.default_rng(1).random((400, 3))
NODES = np.linspace(0, 1, 30)
BOX = [(0, 1)] * 3


def scalar(u):
    return np.sin(5 * u[:, :1]) + u[:, 1:2] ** 2 + u[:, :1] * u[:, 2:] / 2


def field(u):
    return scalar(u) * (1 + NODES) + np.sin(3 * NODES) * u[:, 2:]


both_kinds = pytest.mark.parametrize("response", [scalar, field])


def expensive(u, y, **keys):
    return mfkit.Source(u, y, name="hf", fidelity=0.9, **keys)


def cheap(response, u=RUNS[:60]):
    return mfkit.Source(u, 0.8 * response(u) + 0.3 * u[:, 1:2] - 0.2, name="lf", fidelity=0.1)


def hypercube(count, seed=0, inputs=3):
    return qmc.LatinHypercube(inputs, rng=seed).random(count)


def grid(*counts):
    return np.array(list(product(*(np.linspace(0, 1, count) for count in counts))))


def facts(model):
    [only] = model.summary["quantities"].values()
    return only


def error(model, u, truth):
    return float(np.sqrt(np.mean((model.predict(u) - truth) ** 2)))


def coverage(model, u, truth):
    low, high = model.interval(u)
    return float(((low <= truth) & (truth <= high)).mean())
