"""`mfkit calibrate`: the unknown inputs that explain measurements."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import numpy as np
from pandas import Series

from mfkit.analysis.fitted import chosen
from mfkit.cli.arguments import SEVERAL
from mfkit.cli.deciding import (
    DISTRIBUTION,
    add_results,
    check_plot,
    distributions_from,
    interval_cells,
    write_plot,
)
from mfkit.cli.files import check_stated_units, tell
from mfkit.cli.text import table
from mfkit.data.inputs import Inputs
from mfkit.errors import MfkitError
from mfkit.export.write import TABLE_SUFFIXES, check_format, write_table
from mfkit.files.guard import check_replaceable, guarded
from mfkit.model import Model, load
from mfkit.readers.reading import Reading
from mfkit.recipe import adjust
from mfkit.recipe.runs import note_column

_KIND = "a table of posterior draws"


def run(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    model = load(args.bundle)
    measured, known, at = _read(model, args.file) if args.file else ({}, {}, {})
    measured |= _values(args.measured, model, "--measured")
    known |= _values(args.known, model, "--known")
    is_one_std = len(args.std) == 1 and "=" not in args.std[0]
    stds = _values([f"{name}={args.std[0]}" for name in measured] if is_one_std else args.std, model, "--std")
    priors = distributions_from(args.priors, model, "--priors")
    check_plot(args)
    if args.out:
        check_format(args.out, TABLE_SUFFIXES)
        check_replaceable(args.out, _KIND, args.force)
    draws = model.calibrate(measured, stds, known=known, priors=priors, at=at, count=args.count, seed=args.seed)
    if args.out:
        with guarded(args.out, _KIND, args.force) as draft:
            write_table(draft, {name: column.to_numpy() for name, column in draws.items()})
    write_plot(args, "plot_posterior", draws)
    summary = {name: _summary(draws[name], name, model.space) for name in draws}
    print(json.dumps({"inputs": summary, **draws.attrs}, indent=2) if args.json else _text(summary))


def _parser() -> ArgumentParser:
    parser = ArgumentParser("mfkit calibrate", description="The posterior of unknown inputs, given measurements.")
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    rows = "a table with a row per sensor (coordinates and fields) or per experiment (known inputs and scalars)"
    parser.add_argument("file", type=Path, nargs="?", help=rows)
    parser.add_argument("--measured", metavar="RESPONSE=VALUE", help="in place of the table, or beside it", **SEVERAL)
    parser.add_argument("--std", metavar="[NAME=]STD", required=True, help="of the measurements", **SEVERAL)
    parser.add_argument("--known", metavar="NAME=VALUE", help="inputs that are not calibrated", **SEVERAL)
    parser.add_argument("--priors", metavar="NAME=VALUES", help=DISTRIBUTION, **SEVERAL)
    parser.add_argument("--count", type=int, default=2000, help="of the draws (default: %(default)s)")
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"write the draws: {', '.join(TABLE_SUFFIXES)}")
    add_results(parser)
    return parser


def _values(items: list[str], model: Model, option: str) -> dict[str, Any]:
    given = distributions_from(items, model, option)
    if not all(isinstance(each, np.ndarray | list) for each in given.values()):
        raise MfkitError(f"{option} takes values, with commas between several. A range or a distribution is a prior.")
    return given


def _read(model: Model, path: Path) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The measured values, the known inputs and the sensors' coordinates in a table."""
    log = adjust.Log()
    found = adjust.load(path, Reading(categories=list(model.space.categories)), log)
    measured = {name: found.numbers(name) for name in chosen(model, None) if found.find(name)}
    if not measured:
        raise MfkitError(f"{path} has no column of measurements. Name one {' or '.join(chosen(model, None))}.")
    known = {name: found.input(name, name in model.space.categories) for name in model.inputs if found.find(name)}
    at = {}
    for name in measured:
        coordinates = model.geometry[name].coordinates if name in model.geometry else ()
        if any(map(found.find, coordinates)):
            at[name] = np.column_stack([found.input(coordinate, False) for coordinate in coordinates])
    scalars = [name for name in measured if model.quantities[name].mesh.size == 1]
    if len(scalars) < len(measured):
        if varying := [name for name, column in known.items() if len(set(column)) > 1]:
            raise MfkitError(f"{path}: the sensors of a field must be of one experiment, but '{varying[0]}' varies.")
        known = {name: column[:1] for name, column in known.items()}
        measured |= {name: np.unique(measured[name]) for name in scalars}  # not once more for each sensor's row
    for name in (*measured, *known, *(axis for field in at for axis in model.geometry[field].coordinates)):
        note_column(found, name, found.need(name), log)
    check_stated_units(model, path, log)
    tell(log.lines("measurements"))
    return measured, known, at


def _summary(draws: Series, name: str, space: Inputs) -> dict[str, Any]:
    """The median and the central 90 % interval, or the probability of each value of a category."""
    from scipy.stats import circmean

    if name in space.categories:
        return {"chances": draws.value_counts(normalize=True).to_dict()}
    if period := space.periods.get(name):  # draws at 355 and 5 are one peak, from 355 to 365
        start = circmean(draws, draws.min() + period, draws.min()) - period / 2
        draws = start + (draws - start) % period
    low, median, high = draws.quantile([0.05, 0.5, 0.95])
    return {"value": median, "interval": [low, high]}


def _text(summary: dict[str, dict[str, Any]]) -> str:
    rows = [["input", "median", "90 % interval"]]
    for name, each in summary.items():
        if "chances" in each:
            rows.append([name, "", ", ".join(f"{word} {100 * share:.0f} %" for word, share in each["chances"].items())])
        else:
            rows.append([name, *interval_cells(each)])
    return table(rows)
