"""`mfkit sensitivity`: which inputs matter, as Sobol indices."""

import json
from argparse import ArgumentParser
from typing import Any

from mfkit.cli.arguments import numbers_by_name
from mfkit.cli.text import table
from mfkit.model import load


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit sensitivity", description="The share of each quantity's variance due to each input.")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument("--only", metavar="NAME", help="study these quantities alone", **several)
    parser.add_argument("--bounds", metavar="NAME=LOW:HIGH", help="another range, or one value, of an input", **several)
    parser.add_argument("--samples", type=int, default=16384, help="more give closer bounds (default: %(default)s)")
    parser.add_argument("--level", type=float, default=0.95, help="of the confidence bounds (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true", help="print JSON")
    args = parser.parse_args(argv)

    given = numbers_by_name(args.bounds, "--bounds alpha=0:10")
    bounds = {name: ends * 2 if len(ends) == 1 else ends for name, ends in given.items()}
    model = load(args.bundle)
    indices = model.sensitivity(args.only, bounds, args.samples, args.level, args.seed)
    if args.json:
        print(json.dumps(indices, indent=2))
    else:
        blocks = [_text(name, each, model.summary["quantities"][name], args.level) for name, each in indices.items()]
        print(*blocks, "The bounds cover the sampling, not the error of the model.", sep="\n\n")


def _text(name: str, indices: dict[str, Any], facts: dict[str, Any], level: float) -> str:
    if not any(each["total"] for each in indices.values()):
        return f"{name} does not vary."
    rows = [["input", "first order", f"{100 * level:g} % bounds", "total", f"{100 * level:g} % bounds"]]
    for key, each in sorted(indices.items(), key=lambda pair: -pair[1]["total"]):
        rows.append([key])
        for kind in ("first_order", "total"):
            rows[-1] += [f"{each[kind]:.3f}", "{:.3f} to {:.3f}".format(*each[f"{kind}_bounds"])]
    remarks = ["weighted by the variance at each node"] if facts["nodes"] > 1 else []
    if facts["cv_error"] is not None:
        remarks.append(f"the model misses {100 * facts['cv_error'] ** 2:.2g} % of the variance of held-out runs")
    title = f"{name}: {'; '.join(remarks)}" if remarks else name
    return f"{title}\n{table(rows)}"
