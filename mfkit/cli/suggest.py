"""`mfkit suggest`: the next runs for a bundle, or the first ones for a recipe."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pandas import DataFrame

from mfkit.cli.arguments import SEVERAL, numbers_by_name
from mfkit.cli.deciding import add_goal, add_results, check_plot, goal_from, write_plot
from mfkit.cli.files import model_reading, read_inputs
from mfkit.cli.inspect import names_bundle
from mfkit.cli.streams import use_utf8
from mfkit.cli.text import table
from mfkit.errors import MfkitError
from mfkit.export.write import TABLE_SUFFIXES, check_format, write_csv, write_table
from mfkit.files.guard import check_replaceable, guarded
from mfkit.model import load
from mfkit.studies.from_recipe import design_for_recipe

_PURPOSE = "Choose the runs that, for their cost, lower the error most or promise the best design."
_KIND = "a list of runs to make"


def run(argv: list[str]) -> None:
    args = _parser().parse_args(argv)
    if args.out:
        check_format(args.out, TABLE_SUFFIXES)
    given = numbers_by_name(args.cost, "--cost cfd=1200")
    costs: dict[str, Any] = {name: each[0] if len(each) == 1 else each for name, each in given.items()}
    runs = (_next_runs if names_bundle(args.file) else _first_runs)(args, costs)
    columns = {name: column.to_numpy() for name, column in runs.items()}
    if args.out:
        with guarded(args.out, _KIND, args.force) as draft:
            write_table(draft, columns)
    if args.json:
        print(json.dumps({"runs": runs.to_dict("records"), **runs.attrs}, indent=2))
    elif not args.out:
        use_utf8()
        write_csv(sys.stdout, columns)
    print(_text(runs, args), file=sys.stdout if args.out and not args.json else sys.stderr)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("mfkit suggest", description=_PURPOSE)
    parser.add_argument("file", metavar="BUNDLE|RECIPE", help="a recipe with ranges and costs gets its first design")
    parser.add_argument("--budget", type=float, required=True, metavar="COST", help="in the unit of the sources' costs")
    parser.add_argument("--out", type=Path, metavar="FILE", help=f"{', '.join(TABLE_SUFFIXES)}; else CSV on stdout")
    parser.add_argument("--cost", metavar="SOURCE=COST", help="of one run, in place of the recipe's", **SEVERAL)
    parser.add_argument("--sources", metavar="SOURCE", help="run only these sources", **SEVERAL)
    parser.add_argument("--only", metavar="NAME", help="lower the error of these quantities alone", **SEVERAL)
    parser.add_argument("--candidates", type=Path, metavar="FILE", help="choose among the inputs in this table")
    add_goal(parser)
    add_results(parser)
    return parser


def _next_runs(args: Namespace, costs: dict[str, float]) -> DataFrame:
    model, candidates = load(args.file), None
    if args.candidates:
        candidates, _ = read_inputs(model, args.candidates, model_reading(model, args.candidates), "candidates")
    if args.out:
        check_replaceable(args.out, _KIND, args.force)
    check_plot(args)
    choices = {"costs": costs, "sources": args.sources, "only": args.only, "candidates": candidates}
    runs = model.suggest(args.budget, **choices, **goal_from(args), seed=args.seed)
    write_plot(args, "plot_runs", runs, model)
    return runs


def _first_runs(args: Namespace, costs: dict[str, float]) -> DataFrame:
    if args.only or args.candidates or any(goal_from(args).values()):
        raise MfkitError("--only, --candidates and an objective need a bundle. Leave them out of a first design.")
    runs = design_for_recipe(Path(args.file), args.budget, costs, args.sources, args.seed)
    write_plot(args, "plot_runs", runs)
    return runs


def _text(runs: DataFrame, args: Namespace) -> str:
    costs = runs.iloc[:, -1]
    rows = [[name, len(each), f"{each.sum():g}"] for name, each in costs.groupby(runs.iloc[:, 0], sort=False)]
    lines = [table([["source", "runs", "cost"], *rows]), f"These cost {costs.sum():g} of {args.budget:g}."]
    if args.budget - costs.sum() >= max(costs.min(), 0.05 * args.budget):
        has_goal = args.minimize or args.maximize
        lines[-1] += " The rest is better spent after the next fit." if has_goal else " The rest would buy little."
    if (ratio := runs.attrs.get("error_ratio")) is not None:
        lines[-1] += f" The runs should lower the error by roughly {100 * (1 - ratio):.0f} %."
    if relations := runs.attrs.get("keeps"):
        lines.append(f"They keep {' and '.join(relations)}.")
    if args.out:
        lines.append(f"Wrote {args.out}.")
    return "\n".join(lines)
