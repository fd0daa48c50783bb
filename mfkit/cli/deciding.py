"""What the commands that decide with a model share: objectives, distributions, JSON and plots."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mfkit.cli.arguments import SEVERAL, add_force, by_name
from mfkit.errors import MfkitError, unknown
from mfkit.files.guard import check_replaceable, guarded
from mfkit.model import Model

DISTRIBUTION = "one value, a range LOW:HIGH, or a distribution of scipy.stats such as 'lognorm(0.1, scale=70)'"

_PLOT, _PLOT_SUFFIXES = "a plot", (".png", ".svg", ".pdf")
_CALL = re.compile(r"(\w+)\s*\((.*)\)")


def add_goal(parser: ArgumentParser) -> None:
    parser.add_argument("--minimize", metavar="RESPONSE", help="a scalar, or such as 'max(stress)' of a field")
    parser.add_argument("--maximize", metavar="RESPONSE")
    parser.add_argument("--subject-to", metavar="LIMIT", help="such as 'mass <= 12', in quotes", **SEVERAL)


def goal_from(args: Namespace) -> dict[str, Any]:
    return {"minimize": args.minimize, "maximize": args.maximize, "subject_to": args.subject_to}


def add_results(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--plot", type=Path, metavar="FILE", help=f"draw the result: {', '.join(_PLOT_SUFFIXES)}")
    add_force(parser)


def check_plot(args: Namespace) -> None:
    """Refuse a plot that cannot be written, before the work starts."""
    if args.plot:
        if args.plot.suffix.lower() not in _PLOT_SUFFIXES:
            raise MfkitError(f"The name of a plot must end in one of {', '.join(_PLOT_SUFFIXES)}, not '{args.plot}'.")
        check_replaceable(args.plot, _PLOT, args.force)


def write_plot(args: Namespace, function: str, *results: Any) -> None:
    """If a plot was asked for, draw the `results` with that function of `mfkit.report.decisions`."""
    if args.plot:
        from mfkit.report import decisions

        check_plot(args)
        with guarded(args.plot, _PLOT, args.force) as draft, decisions.styled():
            getattr(decisions, function)(*results).savefig(draft, format=args.plot.suffix[1:].lower(), dpi=150)


def distributions_from(items: Iterable[str], model: Model, option: str) -> dict[str, Any]:
    """From NAME=VALUES `items`. Commas part several values. Nothing is run as code."""
    given: dict[str, Any] = {}
    for name, text in by_name(items, f"{option} E=70").items():
        try:
            given[name] = _labels(text, model, name) if name in model.space.categories else _numeric(text)
        except (ValueError, TypeError):
            raise MfkitError(f"Cannot read '{name}={text}'. {option} takes numbers: {DISTRIBUTION}.") from None
    return given


def _labels(text: str, model: Model, name: str) -> list[str]:
    return [text] if text in model.space.categories[name] else text.split(",")


def _numeric(text: str) -> Any:
    import numpy as np

    if call := _CALL.fullmatch(text):
        return _scipy_distribution(*call.groups())
    if ":" in text:
        low, high = map(float, text.split(":"))
        return low, high
    return np.array([float(each) for each in text.split(",")])


def _scipy_distribution(family: str, arguments: str) -> Any:
    from scipy import stats

    families = {
        key: each for key, each in vars(stats).items() if isinstance(each, stats.rv_continuous | stats.rv_discrete)
    }
    if family not in families:
        raise unknown("distribution of scipy.stats:", family, families)
    pairs = [each.rpartition("=") for each in arguments.split(",") if each.strip()]
    by_name = {key.strip(): float(value) for key, _, value in pairs if key}
    return families[family](*(float(value) for key, _, value in pairs if not key), **by_name)


def interval_cells(result: Mapping[str, Any]) -> list[str]:
    """A value and its interval, with enough digits to tell them apart."""
    value, (low, high) = result["value"], result["interval"]
    digits = next((count for count in range(4, 9) if high - low >= abs(value) * 10.0 ** (2 - count)), 6)
    return [f"{value:.{digits}g}", f"{low:.{digits}g} to {high:.{digits}g}"]
