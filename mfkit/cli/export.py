"""`mfkit export`: a bundle as C, ONNX or an FMU, or as a table on a grid."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from mfkit.bundle.summary_types import Summary
from mfkit.cli.arguments import SEVERAL, add_force, by_name
from mfkit.cli.text import table
from mfkit.export.formats import PROGRAMS
from mfkit.export.tables import SUFFIXES
from mfkit.model import load


def run(argv: list[str]) -> None:
    parser = ArgumentParser(
        "mfkit export", description="Write the model with its error bar, as a program or as a table on a grid."
    )
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument(
        "--grid",
        metavar="NAME=VALUES",
        help="for a table: per input, LOW:HIGH:COUNT, a list with commas, or one value",
        **SEVERAL,
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help=f"{', '.join([*PROGRAMS, *SUFFIXES])} (JSBSim)"
    )
    parser.add_argument("--only", metavar="NAME", help="write these quantities alone", **SEVERAL)
    parser.add_argument(
        "--property", metavar="NAME=PROPERTY", help="the JSBSim property of an input or quantity", **SEVERAL
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_force(parser)
    args = parser.parse_args(argv)

    grid = by_name(args.grid, "--grid mach=0.2:0.9:15")
    properties = by_name(args.property, "--property alpha=aero/alpha-deg")
    model = load(args.bundle)
    facts = model.export(args.out, grid, args.only or None, properties, force=args.force)
    if args.json:
        print(json.dumps(facts, indent=2))
    elif args.out.suffix.lower() in PROGRAMS:
        print(_program_text(facts))
    else:
        print(_table_text(args.out, facts, model.summary))


def _program_text(facts: dict[str, Any]) -> str:
    inputs: list[list[Any]] = [["place", "input", "unit", "values"]]
    for place, each in enumerate(facts["inputs"]):
        words = ", ".join(f"{number} = {word}" for number, word in enumerate(each["categories"] or ()))
        inputs.append([place, each["name"], each["unit"], words or each["range"]])
    outputs: list[list[Any]] = [["place", "output", "unit"]]
    for each in facts["outputs"]:
        first, last = each["start"], each["start"] + each["size"] - 1
        outputs.append([first if first == last else f"{first} to {last}", each["name"], each["unit"]])
    return f"Wrote {' and '.join(facts['files'])}.\n\n{table(inputs)}\n\n{table(outputs)}"


def _table_text(out: Path, facts: dict[str, Any], summary: Summary) -> str:
    blocks = [f"Wrote {out}: {facts['points']:,} grid points."]
    rows: list[list[Any]] = [["quantity", "unit", "RMS", "worst", "mostly along", "the model's own RMS"]]
    for name, added in facts["interpolation"].items():
        if added:
            own, coarsest = summary["quantities"][name], max(added["by_input"], key=added["by_input"].get)
            rows.append([name, own["unit"], added["rms"], added["worst"], coarsest, own["cv_rms"]])
    if len(rows) > 1:
        blocks.append(f"Error that linear interpolation on this grid adds:\n{table(rows)}")
    if facts["properties"]:
        blocks.append(table([["name", "JSBSim property"], *facts["properties"].items()]))
    return "\n\n".join(blocks)
