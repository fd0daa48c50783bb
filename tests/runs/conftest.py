import contextlib
import io
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mfkit.cli.main import main

RECIPE = """data:
  outputs: [CL (deg), Cp]
  sources:
    fine: {path: fine.npz, fidelity: 0.9}
    coarse: {path: coarse.npz, fidelity: 0.1}
  test: {path: spare.npz}
validation: {folds: 3}
"""


def write_study(folder):
    """A scalar and a field of two inputs, from two solvers."""
    u, s = np.random.default_rng(0).uniform(0, 4, (50, 2)), np.linspace(0, 1, 20)
    for name, rows, bias in (("fine", u[:9], 0), ("coarse", u[:40], 0.3), ("spare", u[40:], 0)):
        a, b = rows[:, :1], rows[:, 1:]
        outputs = {"CL (deg)": (np.sin(1.5 * a) + b**2 / 8 + bias * a)[:, 0], "Cp": np.sin(a + s) + b * s + bias * s}
        np.savez(folder / f"{name}.npz", inputs=rows, input_names=["alpha", "flap"], nodes=s[:, None], **outputs)
    (folder / "wing.yaml").write_text(RECIPE)
    return folder


def run_command(*argv):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = main([str(each) for each in argv])
    said = dict(line.split(": ", 1) for line in out.getvalue().splitlines() if ": " in line)
    return SimpleNamespace(status=status, out=out.getvalue(), err=err.getvalue(), said=said)


@contextlib.contextmanager
def running(*argv, env=None, **options):
    """A Python module as a process, which is stopped with its children."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])  # MLflow starts uvicorn by name
    env = {**os.environ, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true", **(env or {})}
    command = [sys.executable, "-m", *map(str, argv)]
    with subprocess.Popen(command, env=env, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture(autouse=True)
def _no_store_from_outside(monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


@pytest.fixture(scope="session")
def command():
    """Runs `mfkit ...` in this process. `said` holds the lines of the form `Bundle: PATH`."""
    return run_command


@pytest.fixture(scope="session")
def process():
    return running


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The working directory, which holds wing.yaml and its data."""
    monkeypatch.chdir(tmp_path)
    return write_study(tmp_path)


@pytest.fixture(scope="session")
def logged(tmp_path_factory):
    """A folder with an awkward name, whose default store holds one fit and one sweep."""
    folder = tmp_path_factory.mktemp("logged") / "é 50%, (a=b)"
    folder.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.chdir(write_study(folder))
        fit = run_command("fit", "wing.yaml", "method=F-MFPCA-AR1", "dr.ric=0.9999")
        arguments = ("fit", "wing.yaml", "-m", "method=S-HFPCA-GPR,F-MFPCA-AR1", "dr.ric=0.9999,7")
        sweep = run_command(*arguments)

    from mfkit.tracking.store import open_store, sqlite_uri

    uri = sqlite_uri(folder / "artifacts" / "mlflow.db")
    return SimpleNamespace(folder=folder, fit=fit, sweep=sweep, arguments=arguments, uri=uri, client=open_store(uri))
