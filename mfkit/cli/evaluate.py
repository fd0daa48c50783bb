"""`mfkit evaluate`: a bundle's errors and interval coverage on other runs."""

import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from mfkit.cli.files import add_reading_options, check_stated_units, model_reading, tell, with_labels
from mfkit.cli.text import table
from mfkit.data.columns import row_list
from mfkit.io.newdata import read_runs_on
from mfkit.model import load
from mfkit.summary import plain

_ENOUGH_FOR_A_SPREAD = 5  # runs
_SPLIT = {"e_dr": "  from the reduction", "e_ism": "  from the surrogate"}


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit evaluate", description="Compare a model with runs that it has not seen.")
    parser.add_argument("bundle", type=Path, help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument("data", type=Path, help="runs with inputs and outputs, in any format that a source may have")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_options(parser)
    args = parser.parse_args(argv)

    model = load(args.bundle)
    meshes = {name: with_labels(model, name, mesh) for name, mesh in model.meshes.items()}
    loaded = read_runs_on(args.data.name, args.data, model_reading(model, args.data, args.source, args.sheet), meshes)
    check_stated_units(model, args.data, loaded.log)
    tell(loaded.log.lines("data"))
    scores = plain(model.evaluate(loaded.finished()))
    print(json.dumps(scores, indent=2) if args.json else scores_text(scores))


def scores_text(scores: dict[str, dict[str, Any]]) -> str:
    """What `Model.evaluate` returns, as a table with the rows that were left out below it."""
    rows: list[list[Any]] = [["quantity", "runs", "error, % of spread", "RMS", "worst", "% in 90 % interval"]]
    left_out = []
    for name, overall in scores.items():
        parts = {name: overall}
        if overall["extrapolation"]:
            parts |= {"  inside the range": overall["interpolation"], "  outside it": overall["extrapolation"]}
        for label, part in parts.items():
            if part:
                share = None if part["e_norm"] is None or part["runs"] < _ENOUGH_FOR_A_SPREAD else 100 * part["e_norm"]
                rows.append([label, part["runs"], share, part["rms"], part["worst"], round(100 * part["coverage"])])
        if overall.get("e_dr") is not None:
            rows += [[label, None, 100 * overall[key], None, None, None] for key, label in _SPLIT.items()]
        for key, why in (("training_rows", "used in training"), ("failed_rows", "without a finite value")):
            if overall[key]:
                left_out.append(f"Left out of '{name}', {why}: {row_list(row - 1 for row in overall[key])}.")
    return "\n".join([table(rows), *left_out])
