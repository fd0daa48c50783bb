"""`mfkit inspect`: what a recipe reads, or what a bundle holds."""

import json
import zipfile
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import numpy as np

from mfkit.bundle.summary_types import Summary
from mfkit.cli.arguments import add_config_dir
from mfkit.cli.text import inputs_table, remarks, sources_table, summary_text, table
from mfkit.data.agreement import agreement
from mfkit.data.dataset import Dataset, build_dataset
from mfkit.data.labels import counted
from mfkit.data.records import Record
from mfkit.model import MLFLOW_SCHEMES, load
from mfkit.summary import dataset_summary, plain


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit inspect", description="Show what a recipe reads, or what a bundle holds.")
    parser.add_argument("file", type=Path, metavar="RECIPE|BUNDLE")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_config_dir(parser)
    args = parser.parse_args(argv)
    if names_bundle(str(args.file)):
        summary = load(args.file).summary
        print(json.dumps(summary, indent=2) if args.json else summary_text(summary, details=True))
    else:
        facts = recipe_facts(args.file, args.config_dir)
        print(json.dumps(facts, indent=2) if args.json else recipe_text(facts))


def names_bundle(name: str) -> bool:
    """Whether an argument that may also be a recipe is meant as a bundle."""
    return name.startswith(MLFLOW_SCHEMES) or name.lower().endswith(".zip") or zipfile.is_zipfile(name)


def recipe_facts(path: Path, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """What was read and how the sources compare, as plain JSON data. Nothing is fitted."""
    from mfkit.config.builder import make_plan
    from mfkit.recipe.recipe import read_data, read_recipe

    recipe = read_recipe(path)
    plan = make_plan(None, overrides, recipe)
    data = read_data(recipe.get("data"), path.parent)
    dataset = build_dataset(data.sources, **data.options)
    facts: dict[str, Any] = dict(dataset_summary(dataset, {}, plan.resolved(), data.notes))
    del facts["config"]
    for name, records in dataset.quantities.items():
        facts["quantities"][name] = {record.source.name: _record_facts(dataset, name, record) for record in records}
        for record in records[1:]:
            compared = asdict(agreement(name, records[0], record, name in dataset.logs))
            facts["warnings"] += compared.pop("warnings")
            facts["quantities"][name][record.source.name] |= compared
    facts["test_runs"] = None if data.test is None else len(next(iter(data.test.inputs.values())))
    return plain(facts)


def _record_facts(dataset: Dataset, name: str, record: Record) -> dict[str, Any]:
    values, rows = record.snapshots.values, record.snapshots.rows
    ends = np.array([values.min(axis=1)[rows].min(), values.max(axis=1)[rows].max()])
    log = name in dataset.logs
    return {
        "runs": len(rows),
        "nodes": record.mesh.size,
        "range": np.exp(ends) if log else ends,
        "transform": "log" if log else "none",
    }


def recipe_text(facts: dict[str, Any]) -> str:
    quantities: list[list[Any]] = [["quantity", "source", "runs kept", "nodes", "range", "shared runs", "correlation"]]
    for name, by_source in facts["quantities"].items():
        for source, each in by_source.items():
            own = [each[key] for key in ("runs", "nodes", "range")]
            quantities.append([name, source, *own, each.get("shared"), _correlation(each)])
    below = []
    if len(facts["sources"]) > 1:
        below.append("Shared runs and correlations are with the source in each quantity's first row.")
    if facts["test_runs"]:
        below.append(f"Test: {counted(facts['test_runs'], 'run')}. Any at inputs used in training will be left out.")
    summary = cast(Summary, facts)  # in all but its quantities
    blocks = [sources_table(summary), inputs_table(summary), table(quantities), "\n".join(below + remarks(summary))]
    return "\n\n".join(blocks).rstrip()


def _correlation(facts: dict[str, Any]) -> str | None:
    if facts.get("correlation") is None:
        return None
    text = f"{facts['correlation']:.3f}"
    if facts["transform"] == "log":
        text += " of the logarithms"
    if facts["interpolated"]:
        text += f" (interpolated at {facts['compared']} runs)"
    return text
