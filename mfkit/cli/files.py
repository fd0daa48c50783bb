"""What the commands that take a bundle and a user's file share."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mfkit.data.mesh import Mesh
from mfkit.io.adjust import Log
from mfkit.io.reading import Reading
from mfkit.io.sources import reading_like
from mfkit.io.units import check_units
from mfkit.model import Model


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument("--source", metavar="NAME", help="read the file as the recipe read this source")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook that has several")


def motions(model: Model) -> set[str]:
    """The quantities that only say how a mesh moves."""
    return {name for shape in model.reading.get("shapes", {}).values() for name in shape["motion"].values()}


def model_reading(model: Model, path: Path, source: str | None = None, sheet: str | None = None) -> Reading:
    """How to read a new file for `model`, which need not have come from a recipe."""
    kept = {
        "inputs": list(model.inputs),
        "outputs": model.reading.get("outputs") or [name for name in model.quantities if name not in motions(model)],
        "categories": list(model.space.categories),
        "sources": {facts.name: model.reading.get("sources", {}).get(facts.name, {}) for facts in model.sources},
    }
    reading = reading_like(kept, source, path)
    return replace(reading, sheet=sheet or reading.sheet)


def check_stated_units(model: Model, path: Path, log: Log) -> None:
    stated = {name: facts["unit"] for part in ("inputs", "quantities") for name, facts in model.summary[part].items()}
    for name, unit in log.units.items():
        check_units(name, unit, str(path), stated.get(name), "the model")


def tell(lines: Iterable[str]) -> None:
    """Notes go to stderr, so that stdout holds only results."""
    for line in lines:
        print(f"Note: {line}", file=sys.stderr)


def with_labels(model: Model, name: str, mesh: Mesh) -> Mesh:
    """A mesh of the quantity `name` with its zones as the labels that its files had."""
    labels = model.reading.get("zones", {}).get(name)
    return mesh if mesh.zones is None or not labels else replace(mesh, zones=np.array(labels)[mesh.zones])
