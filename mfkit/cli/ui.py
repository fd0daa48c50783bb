"""`mfkit ui`: MLflow's pages for the local store."""

import argparse
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from mfkit.errors import MfkitError
from mfkit.tracking.pages import application, latest_page
from mfkit.tracking.store import LOCAL

_HOST = "127.0.0.1"


def run(argv: list[str]) -> None:
    """Serve until interrupted."""
    parser = argparse.ArgumentParser("mfkit ui", description="Browse the logged runs, on this machine only.")
    parser.add_argument("store", nargs="?", type=Path, default=LOCAL, help="MLflow's database (default: %(default)s)")
    parser.add_argument("--port", type=int, default=5000, help="0 takes any free one (default: %(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    args = parser.parse_args(argv)
    if not args.store.is_file():
        raise MfkitError(f"There is no MLflow store at {args.store}. Run this in the folder where `mfkit fit` ran.")
    try:
        listener = socket.create_server((_HOST, args.port))
    except (OSError, OverflowError):
        raise MfkitError(f"Port {args.port} is not free. Choose another with --port; 0 takes any.") from None

    import uvicorn

    with listener, suppress(KeyboardInterrupt):
        address = f"http://{_HOST}:{listener.getsockname()[1]}/{latest_page(args.store)}"
        config = uvicorn.Config(application(args.store), lifespan="off", ws="none", log_level="error")
        print(address, flush=True)
        print("Ctrl-C stops it.", file=sys.stderr)
        if not args.no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])
