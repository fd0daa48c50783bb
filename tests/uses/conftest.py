import numpy as np
import pytest
from scipy.stats import qmc

import mfkit
from mfkit.cli.main import main


def _aero(u, cheap):
    mach, alpha, flap = u.T
    lift = (0.1 * alpha + 0.02 * flap) / np.sqrt(1 - mach**2)
    lift = lift if cheap else lift - 0.002 * alpha**2 * mach
    return {"CL": lift, "drag": 20 + 50 * lift**2 + (0 if cheap else 30 * mach**3)}


@pytest.fixture(scope="session")
def aero():
    """Two scalars of three inputs. The expensive source is valid only up to Mach 0.6."""
    u = qmc.scale(qmc.Halton(3, seed=0).random(40), [0.2, -4, 0], [0.8, 12, 20])
    few = u[u[:, 0] < 0.6][:12]
    names, box = ["mach", "alpha", "flap"], {"mach": (0.2, 0.8), "alpha": (-4, 12), "flap": (0, 20)}
    sources = [
        mfkit.Source(dict(zip(names, x.T, strict=True)), _aero(x, name == "vlm"), name=name, **keys)
        for name, x, keys in (
            ("cfd", few, {"fidelity": 0.9, "cost": 20, "bounds": box | {"mach": (0.2, 0.6)}}),
            ("vlm", u, {"fidelity": 0.1, "cost": 1, "bounds": box}),
        )
    ]
    return mfkit.fit(sources, overrides=["validation=none"], units={"alpha": "deg", "drag": "N"})


@pytest.fixture(scope="session")
def aero_bundle(aero, tmp_path_factory):
    return aero.save(tmp_path_factory.mktemp("uses") / "aero.zarr.zip")


@pytest.fixture(scope="session")
def wave_sources():
    """A field of two inputs on 80 nodes."""
    u, s = qmc.Halton(2, seed=1).random(30), np.linspace(0, 1, 80)
    cheap = np.sin(3 * s + 2 * u[:, :1]) * (1 + u[:, 1:])
    dear = 1.2 * cheap + 0.3 * np.cos(5 * s * u[:, 1:])
    return [
        mfkit.Source(u[:9], dear[:9], name="hf", fidelity=0.9, nodes=s, cost=10, bounds=[[0, 1]] * 2),
        mfkit.Source(u, cheap, name="lf", fidelity=0.1, nodes=s, cost=1),
    ]


@pytest.fixture(scope="session")
def wave(wave_sources):
    return mfkit.fit(wave_sources, overrides=["validation=none"])


@pytest.fixture
def command(capsys):
    """Runs `mfkit ...` and gives its status, stdout and stderr."""

    def run(*words):
        return main([str(word) for word in words]), *capsys.readouterr()

    return run
