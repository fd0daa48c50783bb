"""The entry point. It imports only the subcommand that was asked for."""

import sys
import warnings
from importlib import import_module
from typing import Any

from mfkit import __version__
from mfkit.cli.streams import checked_stdout, lenient_stderr
from mfkit.errors import MfkitError, MfkitWarning, unknown
from mfkit.readers.guards import noting_reads

COMMANDS = {
    "init": "write a commented recipe from data files",
    "inspect": "show what a recipe reads, or what a bundle holds",
    "fit": "fit a recipe, save a bundle and log the run; -m sweeps",
    "predict": "predict at new inputs",
    "evaluate": "errors and interval coverage on other runs",
    "suggest": "which runs to make next, or first, and with which source",
    "optimum": "the best design so far, with its interval and its chance of being feasible",
    "propagate": "moments, quantiles and the chance of exceeding a limit, under uncertain inputs",
    "calibrate": "the unknown inputs that explain measurements",
    "sensitivity": "which inputs matter: Sobol indices",
    "export": "write the model as C, ONNX or an FMU, or as a table on a grid",
    "report": "write one HTML page about a bundle, for a reviewer",
    "benchmark": "compare methods over many designs, as the survey did",
    "ui": "browse the logged runs in MLflow",
}


def main(argv: list[str] | None = None) -> int:
    """Run a subcommand. A user's mistake is one message on stderr and the exit status 2."""
    with lenient_stderr():
        try:
            with checked_stdout():
                return _run(*((sys.argv[1:] if argv is None else argv) or ["--help"]))
        except MfkitError as error:
            print(f"mfkit: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("mfkit: interrupted.", file=sys.stderr)
            return 130


def _run(command: str, *arguments: str) -> int:
    if command in ("-h", "--help", "--version"):
        print(__version__ if command == "--version" else _usage())
        return 0
    if command not in COMMANDS:
        raise unknown("command", command, COMMANDS)
    with noting_reads(), warnings.catch_warnings():
        warnings.simplefilter("always", MfkitWarning)
        warnings.showwarning = _show_warning
        return import_module(f"mfkit.cli.{command}").run(list(arguments)) or 0


def _usage() -> str:
    lines = "\n".join(f"  {name:12} {purpose}" for name, purpose in COMMANDS.items())
    return (
        f"usage: mfkit COMMAND ...\n\n{lines}\n\n"
        "`mfkit COMMAND --help` explains a command; `mfkit fit --help` lists the methods, config groups and options."
    )


def _show_warning(message: Warning | str, *where: Any, **how: Any) -> None:
    print(f"mfkit: warning: {message}", file=sys.stderr)
