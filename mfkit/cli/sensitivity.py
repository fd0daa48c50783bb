"""`mfkit sensitivity`: which inputs matter, as Sobol indices."""

import json
from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from mfkit.cli.arguments import SEVERAL
from mfkit.cli.deciding import DISTRIBUTION, add_results, check_plot, distributions_from, write_plot
from mfkit.cli.text import table
from mfkit.model import load


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit sensitivity", description="The share of each quantity's variance due to each input.")
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    parser.add_argument("--only", "--of", metavar="NAME", help="study these quantities or responses alone", **SEVERAL)
    parser.add_argument("--bounds", "--distributions", metavar="NAME=VALUES", help=DISTRIBUTION, **SEVERAL)
    parser.add_argument("--samples", type=int, default=16384, help="more give closer bounds (default: %(default)s)")
    parser.add_argument("--level", type=float, default=0.95, help="of the confidence bounds (default: %(default)s)")
    add_results(parser)
    args = parser.parse_args(argv)

    model = load(args.bundle)
    bounds = distributions_from(args.bounds, model, "--bounds")
    check_plot(args)
    indices = model.sensitivity(args.only or None, bounds, args.samples, args.level, args.seed)
    write_plot(args, "plot_sensitivity", indices)
    if args.json:
        print(json.dumps(indices, indent=2))
    else:
        facts = model.summary["quantities"]
        blocks = [_text(name, each, facts.get(name, {}), args.level) for name, each in indices.items()]
        print(*blocks, "The bounds cover the sampling, not the error of the model.", sep="\n\n")


def _text(name: str, indices: dict[str, Any], facts: Mapping[str, Any], level: float) -> str:
    if not any(each["total"] for each in indices.values()):
        return f"{name} does not vary."
    rows = [["input", "first order", f"{100 * level:g} % bounds", "total", f"{100 * level:g} % bounds"]]
    for key, each in sorted(indices.items(), key=lambda pair: -pair[1]["total"]):
        rows.append([key])
        for kind in ("first_order", "total"):
            rows[-1] += [f"{each[kind]:.3f}", "{:.3f} to {:.3f}".format(*each[f"{kind}_bounds"])]
    remarks = ["weighted by the variance at each node"] if facts.get("nodes", 1) > 1 else []
    if facts.get("cv_error") is not None:
        remarks.append(f"the model misses {100 * facts['cv_error'] ** 2:.3g} % of the variance of held-out runs")
    title = f"{name}: {'; '.join(remarks)}" if remarks else name
    return f"{title}\n{table(rows)}"
