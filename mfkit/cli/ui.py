"""`mfkit ui`: MLflow's pages for the local store."""

import argparse
import http.client
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from mfkit.errors import MfkitError
from mfkit.tracking.store import LOCAL, open_store, sqlite_uri, using_mlflow

_HOST = "127.0.0.1"
#: The job runner is several more processes, for features that mfkit does not use.
_SETTINGS = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}


def run(argv: list[str]) -> None:
    """Serve until interrupted."""
    parser = argparse.ArgumentParser("mfkit ui", description="Browse the logged runs, on this machine only.")
    parser.add_argument("store", nargs="?", type=Path, default=LOCAL, help="MLflow's database (default: %(default)s)")
    parser.add_argument("--port", type=int, default=5000, help="0 takes any free one (default: %(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    args = parser.parse_args(argv)
    if not args.store.is_file():
        raise MfkitError(f"There is no MLflow store at {args.store}. Run this in the folder where `mfkit fit` ran.")
    port, uri = _free(args.port), sqlite_uri(args.store)
    address = f"http://{_HOST}:{port}/{_latest_page(uri)}"
    command = [sys.executable, "-m", "mlflow", "server", "--backend-store-uri", uri, "--workers", "1"]
    command += ["--host", _HOST, "--port", str(port), "--artifacts-destination", str(args.store.parent / "mlruns")]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, env={**_SETTINGS, **os.environ}, stdout=log, stderr=log)
        try:
            with suppress(KeyboardInterrupt):
                while not _answers(port):
                    _check(server, log)
                    time.sleep(0.2)
                print(address, flush=True)
                print("Ctrl-C stops it.", file=sys.stderr)
                if not args.no_browser:
                    webbrowser.open(address)
                server.wait()
                _check(server, log)
        finally:
            server.terminate()
            server.wait()


def _free(port: int) -> int:
    try:
        with socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError):
        raise MfkitError(f"Port {port} is in use or not allowed. Choose another with --port; 0 takes any.") from None


def _latest_page(uri: str) -> str:
    """The table of the experiment that has the newest run."""
    with using_mlflow(uri):
        client = open_store(uri, create=False)
        runs = client.search_runs([each.experiment_id for each in client.search_experiments()], max_results=1)
    return f"#/experiments/{runs[0].info.experiment_id}/runs" if runs else ""


def _answers(port: int) -> bool:
    with suppress(OSError, http.client.HTTPException), closing(http.client.HTTPConnection(_HOST, port, 5)) as request:
        request.request("GET", "/health")
        return request.getresponse().status == 200
    return False


def _check(server: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    if server.poll() is not None:
        log.seek(0)
        last = log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise MfkitError(f"MLflow's server stopped: {last}")
