"""`mfkit fit`: fit a recipe, save the bundle, log the run."""

import argparse
import os
import sys
import time
import warnings
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from mfkit.cli.arguments import add_config_dir, add_force
from mfkit.cli.text import summary_text
from mfkit.config.builder import make_plan
from mfkit.config.overrides import as_text, parse
from mfkit.config.request import config_folders
from mfkit.errors import MfkitError, MfkitWarning, unknown
from mfkit.jobs.destination import bundle_path
from mfkit.jobs.fitting import fit_data, load_data
from mfkit.jobs.journal import log_single
from mfkit.jobs.names import for_hydra, run_name
from mfkit.recipe.recipe import read_recipe
from mfkit.shipped import shipped
from mfkit.tracking import tracking_of
from mfkit.tracking.credentials import redact
from mfkit.tracking.store import announcement

_EXAMPLES = """examples:
  mfkit fit wing.yaml
  mfkit fit wing.yaml method=F-MFPCA-AR1 dr.ric=0.9999 bundle=wing.zarr.zip
  mfkit fit wing.yaml --config-dir my_conf method=my-method --cfg job
  mfkit fit wing.yaml -m 'method=glob(F-*)' dr.ric=0.99,0.9999 hydra/launcher=joblib"""


def run(argv: list[str]) -> int:
    """Fit once, or sweep."""
    parser = _parser()
    args, extra = parser.parse_known_intermixed_args(argv)
    overrides = [*args.config_dir, *args.overrides]
    if args.recipe and "=" in args.recipe and not os.path.exists(args.recipe):  # no recipe, but an override
        overrides, args.recipe = [args.recipe, *overrides], None
    if args.help:
        from mfkit.cli.choices import choices_text

        choices = choices_text(config_folders(overrides))
        print(f"{parser.format_help()}\nRecipes to try are in {shipped('recipes')}\n\n{choices}")
        return 0
    try:
        if extra:
            raise MfkitError(f"`mfkit fit` does not take {extra[0]}. Write settings as key=value; --help lists them.")
        recipe = read_recipe(args.recipe) if args.recipe else {}
        if args.cfg or args.package:
            _print_config(recipe, overrides, args.package)
        elif not args.recipe:
            raise MfkitError("`mfkit fit` needs a RECIPE that exists. `mfkit init FILE...` writes one.")
        elif args.multirun:
            from mfkit.cli.sweep import sweep

            return sweep(Path(args.recipe), recipe, overrides, args.rank, args.force)
        elif args.rank or any(map(for_hydra, overrides)):
            raise MfkitError("--rank and Hydra's launchers belong to sweeps. Add -m.")
        else:
            _fit(Path(args.recipe), recipe, overrides, args.force)
    except MfkitError as error:  # it may quote an override or a line of the recipe
        raise MfkitError(redact(str(error))) from None
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "mfkit fit",
        description="Fit a recipe, print how good the model is, save it as a bundle and log the run to MLflow.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        usage="%(prog)s RECIPE [key=value ...] [options]",
        add_help=False,
    )
    parser.add_argument("recipe", nargs="?", metavar="RECIPE", help="a YAML file, as `mfkit init` writes")
    parser.add_argument("overrides", nargs="*", default=[], metavar="key=value", help="any of the choices below")
    parser.add_argument("-h", "--help", action="store_true", help="show this help, with every method and setting")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over every combination of key=a,b,c")
    parser.add_argument("--rank", metavar="QUANTITY", help="what a sweep is ranked on (default: the first quantity)")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the composed config, and fit nothing")
    parser.add_argument("-p", "--package", metavar="KEY", help="print only this part of it, such as dr")
    parser.add_argument("--resolve", action="store_true", help="taken for Hydra's sake; ${...} is always resolved")
    add_config_dir(parser)
    add_force(parser)
    return parser


def _print_config(recipe: dict[str, Any], overrides: list[str], package: str | None) -> None:
    """The config of one fit as YAML, with every default written out."""
    if swept := [line for line in overrides if parse(line).is_sweep_override()]:
        raise MfkitError(f"--cfg prints the config of one fit, but '{swept[0]}' lists several values. Give one.")
    plan = make_plan(None, [line for line in overrides if not for_hydra(line)], recipe)
    tracking_of(plan.tracking)
    tracking = {key: redact(value, value) if key == "uri" and value else value for key, value in plan.tracking.items()}
    config: Any = {**plan.resolved(), "tracking": tracking, "bundle": plan.bundle, "data": plan.data}
    for key in package.split(".") if package else ():
        if not isinstance(config, dict) or key not in config:
            raise unknown("key in --package:", key, map(str, config) if isinstance(config, dict) else ())
        config = config[key]
    text = OmegaConf.to_yaml(as_text(config), resolve=True) if isinstance(config, dict | list) else f"{config}\n"
    print(redact(text), end="")
    for note in plan.notes:
        print(f"Note: {note}", file=sys.stderr)


def _fit(path: Path, recipe: dict[str, Any], overrides: list[str], force: bool) -> None:
    plan = make_plan(None, overrides, recipe)
    tracking = tracking_of(plan.tracking)
    data = load_data(plan.data, path.parent)
    bundle = bundle_path(plan, path, overrides, force)
    sizes = ", ".join(f"{len(source.codes)} runs of '{source.name}'" for source in data.dataset.sources)
    print(f"Read {sizes}. Fitting {plan.method}.", file=sys.stderr)
    if tracking is not None:
        print(announcement(tracking.uri), end="\n\n", flush=True)
    start = time.perf_counter()
    model = fit_data(data, plan)
    seconds = time.perf_counter() - start
    model.save(bundle, force=force)
    print(summary_text(model.summary), f"Bundle: {bundle}", sep="\n\n", flush=True)
    if tracking is not None:
        try:
            print(f"MLflow: {log_single(tracking, path, run_name(plan.method, overrides), model, bundle, seconds)}")
        except MfkitError as error:
            warnings.warn(f"The run was not logged, but the model is safe in {bundle}. {error}", MfkitWarning, 1)
