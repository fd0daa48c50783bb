"""`mfkit optimum`: the best design so far."""

import json
from argparse import ArgumentParser
from typing import Any

from mfkit.cli.deciding import add_goal, add_results, check_plot, goal_from, interval_cells, write_plot
from mfkit.cli.text import table
from mfkit.model import load


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit optimum", description="The best design that the model knows of.")
    parser.add_argument("bundle", help="a .zarr.zip that `mfkit fit` saved")
    add_goal(parser)
    parser.add_argument("--feasible", type=float, default=0.9, help="least chance of keeping the limits (default: 0.9)")
    parser.add_argument("--level", type=float, default=0.9, help="of the intervals (default: %(default)s)")
    add_results(parser)
    args = parser.parse_args(argv)

    model, objective = load(args.bundle), args.minimize or args.maximize
    check_plot(args)
    best = model.optimum(**goal_from(args), feasible=args.feasible, level=args.level, seed=args.seed)
    write_plot(args, "plot_optimum", model, best, objective, args.subject_to)
    print(json.dumps(best, indent=2) if args.json else _text(best, objective, args.level))


def _text(best: dict[str, Any], objective: str, level: float) -> str:
    inputs = [[name, value if isinstance(value, str) else f"{value:.10g}"] for name, value in best["inputs"].items()]
    responses = [[name, *interval_cells(each)] for name, each in {objective: best, **best["limited"]}.items()]
    blocks = [
        table([["input", "value"], *inputs]),
        table([["response", "value", f"{100 * level:g} % interval"], *responses]),
    ]
    advice = "Confirm it with an expensive run."
    if best["limited"]:
        advice = f"The chance that this design keeps the limits is {100 * best['feasible']:.0f} %. {advice}"
    return "\n\n".join([*blocks, advice])
