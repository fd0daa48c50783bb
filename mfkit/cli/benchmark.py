"""`mfkit benchmark`: many methods on many designs, as a table and plots."""

import math
import sys
import warnings
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from mfkit import __version__
from mfkit.benchmark import protocol
from mfkit.benchmark.cases import Case, Stored, built_in
from mfkit.benchmark.designs import Design
from mfkit.benchmark.ledger import BENCHMARK, DECAY, Ledger
from mfkit.benchmark.scoring import EMULATED, TRUE
from mfkit.benchmark.standings import DAGGER, FACTORS, extremes, given, medians, shared, standings
from mfkit.cli.arguments import add_force
from mfkit.cli.text import table
from mfkit.data.geometry.geometry import motions
from mfkit.data.labels import counted
from mfkit.errors import MfkitError, MfkitWarning, unknown
from mfkit.files.guard import check_replaceable
from mfkit.jobs.fitting import load_data
from mfkit.recipe.recipe import read_recipe
from mfkit.report.benchmark import draw, plots_of
from mfkit.tracking import ARTIFACTS

_MOST_RUNS = 1000  # cheap runs for each input
_EXAMPLES = """examples:
  mfkit benchmark freefall --repeats 2
  mfkit benchmark wing.yaml --methods auto F-MFPCA-AR1 'F-MFPCA-AR1 dr.ric=0.9999' --per-input 2 5 --ratio 5
  mfkit benchmark                    (only draws what the folder holds)

The same command resumes a stopped run. More methods, sizes, repeats or cases join the same table."""


def run(argv: list[str]) -> None:
    args = _arguments(argv)
    ledger = Ledger(args.out, __version__, args.force)
    for method in set(args.methods) - {protocol.PUBLISHED}:
        protocol.plan_of(method)
    if args.cases:
        cases = _cases(args.cases)
        _check_results(cases, args)
        _fit(cases, args, ledger)
    results, decay = ledger.tables()
    if not results:
        raise MfkitError(f"{args.out} holds no results. Name a recipe, or one of: {', '.join(built_in())}.")
    everything, decays = pd.DataFrame(results), pd.DataFrame(decay, columns=DECAY)
    for (case, quantity), own in everything.groupby(["case", "quantity"]):
        alone = everything.loc[everything["case"] == case, "quantity"].nunique() == 1
        name, rows = case if alone else f"{case} {quantity}", shared(own)
        if rows.empty:
            print(f"{name}: no design has been run with all of its methods, so nothing is ranked.\n")
            continue
        draw(name, rows, decays[(decays["case"] == case) & (decays["quantity"] == quantity)], args.out, args.force)
        print(_standings_text(name, rows, len(own) - len(rows)), end="\n\n")
    print(f"The table is {args.out / 'results.csv'}, and the plots are beside it.")


def _arguments(argv: list[str]) -> Namespace:
    parser = ArgumentParser(
        "mfkit benchmark",
        description="Fit methods to the same nested designs, and rank them on the same test runs.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"a recipe, or one of: {', '.join(built_in())}")
    add("--methods", nargs="+", default=[protocol.PUBLISHED, "auto"], metavar="NAME", help="default: published auto")
    add(
        "--per-input",
        nargs="+",
        type=int,
        default=[2, 5, 10],
        metavar="N",
        help="expensive runs for each input (2 5 10)",
    )
    add("--ratio", nargs="+", type=int, default=[1, 5, 10], metavar="N", help="cheap runs for each of those (1 5 10)")
    add("--repeats", type=int, default=10, metavar="N", help="designs of each size (10)")
    add("--out", type=Path, default=ARTIFACTS / "benchmark", metavar="FOLDER", help="default: %(default)s")
    add("--redo", action="store_true", help="fit these methods again, in place of the results that they have")
    add_force(parser)
    args = parser.parse_args(argv)
    if min(args.per_input) < 2 or min(args.ratio) < 1 or not 1 <= args.repeats <= 1000:
        raise MfkitError("--per-input must be at least 2, --ratio at least 1, and --repeats from 1 to 1000.")
    if max(args.per_input) * max(args.ratio) > _MOST_RUNS:
        raise MfkitError(f"--per-input times --ratio may be at most {_MOST_RUNS}. Both are factors, not run counts.")
    return args


def _cases(names: list[str]) -> dict[str, Case]:
    known, cases = built_in(), dict[str, Case]()
    for name in dict.fromkeys(names):
        path = Path(name)
        if name not in known and not path.suffix and not path.is_file():
            raise unknown("case", name, known)
        if path.stem in cases:
            raise MfkitError(f"Two cases would be called '{path.stem}' in the table. Rename a recipe.")
        cases[path.stem] = known[name] if name in known else _stored(path)
    return cases


def _stored(path: Path) -> Stored:
    data = load_data(read_recipe(path).get("data") or {}, path.parent)
    motion = motions(data.dataset.geometry)
    return Stored(data.dataset, data.read.test, tuple(name for name in data.dataset.quantities if name not in motion))


def _check_results(cases: dict[str, Case], args: Namespace) -> None:
    """Before any fit, refuse the files that the tables and plots could not replace."""
    plots = [path for case in cases for path in plots_of(case, args.out)]
    for path in (args.out / "results.csv", args.out / "decay.csv", *plots):
        check_replaceable(path, BENCHMARK, args.force)


def _fit(cases: dict[str, Case], args: Namespace, ledger: Ledger) -> None:
    sizes = list(product(sorted(set(args.per_input)), sorted(set(args.ratio))))
    designs = [Design(per_input, ratio, repeat) for repeat in range(1, args.repeats + 1) for per_input, ratio in sizes]
    unused = set(cases)
    try:
        for step, (case, design, fits) in enumerate(protocol.run(cases, args.methods, designs, ledger, args.redo), 1):
            state = "it has no design of that size" if fits is None else f"{fits} fitted" if fits else "done before"
            size = f"{design.per_input} per input, ratio {design.ratio}, repeat {design.repeat}"
            print(f"[{step}/{len(designs) * len(cases)}] {case}, {size}: {state}", file=sys.stderr, flush=True)
            unused -= set() if fits is None else {case}
    except KeyboardInterrupt:
        print("What is done is saved. The same command resumes the benchmark.", file=sys.stderr)
        raise
    finally:
        ledger.tables()
    for case in sorted(unused):
        message = f"'{case}' has too few runs for any of these sizes, once its test runs are set aside. Lower "
        message += "--per-input or --ratio, or compare methods by cross-validation with `mfkit fit -m`."
        if len(unused) == len(cases):
            raise MfkitError(message)
        warnings.warn(message, MfkitWarning, 1)


def _standings_text(name: str, rows: pd.DataFrame, waiting: int) -> str:
    true_field = bool((rows["cheap_field"] == TRUE).any())
    ranked = given(rows, true_field)
    places, sizes = standings(ranked), extremes(ranked)
    head = ["method", "first", *(f"within {factor:g}x" for factor in FACTORS), "failed"]
    lines: list[list[Any]] = [[*head, *(f"% error at {s['n_hf'].max()}+{s['n_lf'].max()}" for s in sizes), "CPU s"]]
    errors = [{method: _percent(error) for method, error in medians(size).items()} for size in sizes]
    for method, ranks, within in zip(places.methods, places.ranks, places.within, strict=True):
        own = ranked[ranked["label"] == method]
        seconds = round(float(own["seconds"].astype(float).mean()), 2) if own["seconds"].notna().any() else None
        lines.append([method, ranks[0], *within, own["failure"].notna().sum(), *(e[method] for e in errors), seconds])
    notes = []
    if true_field:
        notes.append(f"{DAGGER.strip()} was given the true cheap runs at the test inputs.")
    elif (rows["cheap_field"] == EMULATED).any():
        notes.append("The cheap sources are not known at the test inputs, so methods that need them used an emulator.")
    if waiting:
        notes.append(f"Left out, since not every method has run that design: {counted(waiting, 'result')}.")
    counts = f"{counted(places.designs, 'design')}, {counted(rows['n_test'].max(), 'test run')}"
    return "\n".join([f"{name}: {counts}. Errors are medians, times are means.", table(lines), *notes])


def _percent(error: float) -> float | None:
    """None where most fits failed, or the test runs have no spread to divide by."""
    return round(100 * error, 2) if math.isfinite(error) else None
