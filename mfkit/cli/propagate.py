"""`mfkit propagate`: a response under uncertain inputs."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mfkit.cli.arguments import SEVERAL
from mfkit.cli.deciding import (
    DISTRIBUTION,
    add_results,
    check_plot,
    distributions_from,
    interval_cells,
    write_plot,
)
from mfkit.cli.files import model_reading, read_inputs
from mfkit.cli.text import table
from mfkit.model import Model, load

_PLOTTED = np.linspace(0.005, 0.995, 100).tolist()


def run(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    model = load(args.bundle)
    inputs = distributions_from(args.distributions, model, "--distributions")
    if args.table:
        inputs |= _samples(model, args.table, [name for name in model.inputs if name not in inputs])
    check_plot(args)
    settings = {key: getattr(args, key) for key in ("above", "below", "samples", "level", "seed")}
    result = model.propagate(inputs, args.of, quantiles=args.quantiles + (_PLOTTED if args.plot else []), **settings)
    write_plot(args, "plot_propagation", result, args.of or "response", {"above": args.above, "below": args.below})
    result["quantiles"] = {share: result["quantiles"][share] for share in args.quantiles}
    print(json.dumps(result, indent=2) if args.json else _text(result, args))


def _parser() -> ArgumentParser:
    parser = ArgumentParser("mfkit propagate", description="The distribution of a response under uncertain inputs.")
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument("--of", metavar="RESPONSE", help="a scalar, or such as 'max(stress)' of a field")
    parser.add_argument("--distributions", metavar="NAME=VALUES", help=DISTRIBUTION, **SEVERAL)
    parser.add_argument("--table", type=Path, metavar="FILE", help="samples of the other inputs, a row each")
    parser.add_argument("--quantiles", type=float, nargs="+", default=[0.05, 0.5, 0.95], metavar="SHARE")
    parser.add_argument("--above", type=float, metavar="LIMIT", help="give the chance of exceeding this")
    parser.add_argument("--below", type=float, metavar="LIMIT", help="give the chance of falling short of this")
    parser.add_argument("--samples", type=int, default=16384, help="more resolve rarer events (default: %(default)s)")
    parser.add_argument("--level", type=float, default=0.9, help="of the intervals (default: %(default)s)")
    add_results(parser)
    return parser


def _samples(model: Model, path: Path, names: list[str]) -> dict[str, np.ndarray]:
    columns, _ = read_inputs(model, path, replace(model_reading(model, path), inputs=names), "samples")
    return {name: column for name, column in columns.items() if name in names}


def _text(result: dict[str, Any], args: Namespace) -> str:
    found = {"mean": result["mean"], "std": result["std"]}
    found |= {f"quantile {share:g}": each for share, each in result["quantiles"].items()}
    found |= {f"chance {side} {getattr(args, side):g}": result[side] for side in ("above", "below") if side in result}
    header = [args.of or "response", "value", f"{100 * args.level:g} % interval"]
    rows = [[name, *interval_cells(each)] for name, each in found.items()]
    outside = f"{100 * result['outside']:.3g} % of the probability lies where no source has data."
    return f"{table([header, *rows])}\n\nThe intervals are for the model's own error. {outside}"
