"""`mfkit predict`: a bundle and a file of inputs, to a table, arrays or a mesh."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfkit.analysis.fitted import chosen
from mfkit.cli.arguments import add_force
from mfkit.cli.files import (
    add_reading_options,
    fresh_files,
    model_reading,
    read_fresh_runs,
    read_inputs,
    tell,
)
from mfkit.cli.streams import use_utf8
from mfkit.cli.text import table
from mfkit.data.labels import label_list, labels_at
from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.export.assembly import assemble
from mfkit.export.results import PREDICTIONS, Predictions, as_arrays, as_table, carried
from mfkit.export.vtu import vtu_paths, write_vtu
from mfkit.export.write import TABLE_SUFFIXES, check_format, write_csv, write_table
from mfkit.files.guard import check_replaceable, guarded
from mfkit.mesh.domain import Domain
from mfkit.mesh.mesh import Mesh
from mfkit.model import Model, load
from mfkit.readers.guards import ARRAY_LIMIT, check_size
from mfkit.recipe.adjust import Log
from mfkit.recipe.newdata import read_other_mesh

_SUFFIXES = (*TABLE_SUFFIXES, ".vtu")
_SHOWN_ROWS = 10


def run(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    files = fresh_files(args.run)
    if args.out:
        check_format(args.out, _SUFFIXES)
    model, onto_log = load(args.bundle), Log()
    reading = model_reading(model, args.inputs, args.source, args.sheet)
    inputs, labels = read_inputs(model, args.inputs, reading, "inputs")
    runs = read_fresh_runs(model, files, inputs)
    onto = read_other_mesh(args.onto, onto_log, _coordinates(model, args.only)) if args.onto else None
    tell(onto_log.lines("--onto"))
    if args.out:
        for path in _files_to_write(model, args, len(inputs[model.inputs[0]])):
            check_replaceable(path, PREDICTIONS, args.force)
    predictions = _predict(model, inputs, args, runs)
    if onto:
        predictions = _onto(predictions, onto, args)
    _write(args.out, predictions, args.force)
    if len(outside := np.flatnonzero(np.equal(predictions.support, np.array(None)))):
        rows = label_list(labels_at(labels, outside))
        message = f"No source covers the inputs in {rows}, so the model extrapolates there."
        warnings.warn(message, MfkitWarning, stacklevel=1)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("mfkit predict", description="Predict the most trusted source at new inputs.")
    parser.add_argument("bundle", type=Path, help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument("inputs", type=Path, help="a table with a column per input, or an .npz with `inputs`")
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"{', '.join(_SUFFIXES)}; without it, CSV on stdout")
    parser.add_argument("--std", action="store_true", help="add the standard deviation, which a .vtu always has")
    parser.add_argument("--only", action="append", metavar="NAME", help="write this quantity alone; may be repeated")
    parser.add_argument("--onto", type=Path, metavar="MESH", help="interpolate the fields onto this mesh")
    parser.add_argument(
        "--onto-scale", type=float, default=1.0, metavar="X", help="that mesh's unit in the model's: 0.001 for mm to m"
    )
    add_reading_options(parser)
    add_force(parser)
    return parser


def _files_to_write(model: Model, args: Namespace, count: int) -> list[Path]:
    if args.out.suffix.lower() != ".vtu":
        return [args.out]
    domains = [model.geometry[name].domain.spatial() for name in chosen(model, args.only) if name in model.geometry]
    return [path for series in vtu_paths(args.out, count, domains[0].steps if domains else 1) for path in series]


def _coordinates(model: Model, only: list[str] | None) -> tuple[str, ...]:
    """The names of the coordinates of the first field that is predicted."""
    return next((model.geometry[name].coordinates for name in chosen(model, only) if name in model.geometry), ())


def _predict(
    model: Model, inputs: dict[str, np.ndarray], args: Namespace, runs: dict[str, Source] | None
) -> Predictions:
    with_std = args.std or (args.out is not None and args.out.suffix.lower() == ".vtu")
    names = chosen(model, args.only)
    drivers = [driver for name in names if name in model.geometry for driver in model.geometry[name].drivers]
    sizes = {name: model.meshes[name].size for name in (*names, *drivers)}
    count, width = len(inputs[model.inputs[0]]), sum(sizes.values())
    check_size(
        8 * count * width * (2 if with_std else 1), ARRAY_LIMIT, f"A result of {count:,} rows by {width:,} values"
    )
    result, ends = model.predict(inputs, with_std, runs, list(sizes)), np.cumsum([*sizes.values()])[:-1]
    means = np.hsplit(result[0] if with_std else result, ends)
    stds = np.hsplit(result[1], ends) if with_std else [None] * len(sizes)
    values = {name: (mean, std) for name, mean, std in zip(sizes, means, stds, strict=True)}
    return assemble(model, inputs, names, values.__getitem__)


def _onto(predictions: Predictions, given: Mesh, args: Namespace) -> Predictions:
    """Carry each field over, and report how far that reached and what became of its integral."""
    if not 0 < args.onto_scale < np.inf:
        raise MfkitError("--onto-scale must be a number above 0.")
    assert given.nodes is not None
    target, results = replace(given, nodes=given.nodes * args.onto_scale), dict(predictions.results)
    report: list[list[object]] = [["field", "row", "largest distance", "integral before", "integral after"]]
    for name, before in predictions.results.items():
        if before.is_field:
            after, transfer = carried(name, before, target)
            results[name] = replace(
                after, domains=[Domain(given, times=each.spatial().times) for each in after.domains]
            )
            distance = transfer and transfer.distance
            for row in range(min(len(before.mean), _SHOWN_ROWS)):
                report.append([name, row + 1, distance, before.integral(row), after.integral(row)])
            if transfer and transfer.warning:
                warnings.warn(f"'{name}': {transfer.warning} See --onto-scale.", MfkitWarning, stacklevel=1)
    if len(report) == 1:
        raise MfkitError("--onto carries fields to another mesh, but these quantities are scalars. Leave it out.")
    print(table(report), file=sys.stdout if args.out else sys.stderr)
    return replace(predictions, results=results)


def _write(out: Path | None, predictions: Predictions, force: bool) -> None:
    if out is None:
        use_utf8()
        write_csv(sys.stdout, as_table(predictions))
        return
    written = [[out]]
    if out.suffix.lower() == ".vtu":
        written = write_vtu(out, predictions, force)
    else:
        with guarded(out, PREDICTIONS, force) as draft:
            write_table(draft, as_arrays(predictions) if out.suffix.lower() == ".npz" else as_table(predictions))
    for files in written[:_SHOWN_ROWS]:
        series = f" to {files[-2].name}, and {files[-1].name} to open them as a series" if len(files) > 1 else ""
        print(f"Wrote {files[0]}{series}.")
