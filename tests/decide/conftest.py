import numpy as np
import pytest
from scipy.stats import qmc

import mfkit
from mfkit.cli.main import main


class Rod:
    """A heated rod with a temperature T along x, and a mass. The cheap source misses a term."""

    x = np.linspace(0, 1, 150) ** 1.5

    def temperature(self, k, q, x=x, cheap=False):
        k, q = np.reshape(k, (-1, 1)), np.reshape(q, (-1, 1))
        return 4 * q * x * (1 - x) / k + q * x * 0.2 + (0 if cheap else 0.1 * np.sin(k * x + q))

    def source(self, name, u, **keys):
        k, q = u.T
        outputs = {"T": self.temperature(k, q, cheap=name == "lf"), "mass": k**2 + 1 / q}
        return mfkit.Source({"k": k, "q": q}, outputs, name=name, nodes={"T": self.x}, bounds=[[1, 3], [1, 2]], **keys)


@pytest.fixture(scope="session")
def rod():
    return Rod()


@pytest.fixture(scope="session")
def model(rod):
    u = qmc.scale(qmc.Halton(2, seed=0).random(30), [1, 1], [3, 2])
    sources = [rod.source("hf", u[:10], fidelity=0.9, cost=10), rod.source("lf", u, fidelity=0.1, cost=1)]
    return mfkit.fit(sources, overrides=["validation=none", "fusion=lift"])


@pytest.fixture(scope="session")
def bundle(model, tmp_path_factory):
    return model.save(tmp_path_factory.mktemp("decide") / "rod.zarr.zip")


@pytest.fixture(scope="session")
def quick():
    """Fits one source by plain kriging, of a field's modes if need be."""

    def fit(inputs, outputs, source=None, **keys):
        overrides = ["validation=none", "dr=pca", "dr.ric=0.999999"]
        return mfkit.fit([mfkit.Source(inputs, outputs, **(source or {}))], "kriging", overrides, **keys)

    return fit


@pytest.fixture
def command(capsys):
    """Runs `mfkit ...` and gives its status, stdout and stderr."""

    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return run
