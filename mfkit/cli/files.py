"""What the commands that take a bundle and a user's file share."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from mfkit.analysis.fitted import chosen, units
from mfkit.data.source import Source
from mfkit.errors import MfkitError, unknown
from mfkit.model import Model
from mfkit.readers.reading import Reading
from mfkit.recipe.adjust import Log
from mfkit.recipe.newdata import read_fresh, read_queries
from mfkit.recipe.sources import has_layout, reading_like, unconverted
from mfkit.recipe.units import check_units


def add_reading_options(parser: ArgumentParser) -> None:
    parser.add_argument("--source", metavar="NAME", help="read the file as the recipe read this source")
    parser.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook that has several")
    parser.add_argument(
        "--run", action="append", default=[], metavar="NAME=FILE", help="fresh runs of a cheap source at these inputs"
    )


def model_reading(model: Model, path: Path, source: str | None = None, sheet: str | None = None) -> Reading:
    """How to read a new file for `model`, which need not have come from a recipe."""
    kept = {
        "inputs": list(model.inputs),
        "outputs": model.reading.get("outputs") or list(chosen(model, None)),
        "categories": list(model.space.categories),
        "sources": {facts.name: model.reading.get("sources", {}).get(facts.name, {}) for facts in model.sources},
    }
    reading = reading_like(kept, source, path)
    if source is None and not has_layout(path, replace(reading, sheet=sheet or reading.sheet)):
        coordinates = [each.coordinates for each in model.geometry.values()]
        reading = Reading(reading.inputs, reading.outputs, reading.categories, known_coordinates=coordinates)
        tell(unconverted(kept, path.name, "--source {}"))
    return replace(reading, sheet=sheet or reading.sheet)


def read_inputs(model: Model, path: Path, reading: Reading, title: str) -> tuple[dict[str, np.ndarray], list[str]]:
    """The inputs in a file, and what messages call its rows. Notes on the file are printed under `title`."""
    log = Log()
    inputs, labels = read_queries(path, reading, log)
    check_stated_units(model, path, log)
    tell(log.lines(title))
    for name in inputs.keys() & model.space.categories:
        inputs[name] = _as_known(inputs[name], model.space.categories[name])
    return inputs, labels


def _as_known(labels: np.ndarray, known: tuple[str, ...]) -> np.ndarray:
    """A category's labels in the model's letter case."""
    spelt = {normalize("NFC", label).casefold(): label for label in known}
    return np.array([label if label in known else spelt.get(label.casefold(), label) for label in labels])


def fresh_files(items: Iterable[str]) -> dict[str, Path]:
    """The file that each --run names, by source."""
    files = {}
    for item in items:
        name, _, path = item.partition("=")
        if not path or name in files:
            raise MfkitError(f"--run takes a source and its one file, such as --run lf=runs.csv, not '{item}'.")
        files[name] = Path(path)
    return files


def read_fresh_runs(model: Model, files: dict[str, Path], inputs: dict[str, np.ndarray]) -> dict[str, Source] | None:
    """The `runs` of `Model.predict`, from the files of cheap sources, in the order of `inputs`."""
    model.space.encode(inputs)  # refuses inputs that are incomplete
    cheap = {level.name: None for quantity in model.quantities.values() for level in quantity.levels[1:]}
    for source in files.keys() - cheap.keys():
        raise unknown("cheap source in --run:", source, cheap)
    return {
        source: read_fresh(path, model_reading(model, path, source), inputs) for source, path in files.items()
    } or None


def check_stated_units(model: Model, path: Path, log: Log) -> None:
    for name, unit in log.units.items():
        check_units(name, unit, str(path), units(model).get(name), "the model")


def tell(lines: Iterable[str]) -> None:
    """Notes go to stderr, so that stdout holds only results."""
    for line in lines:
        print(f"Note: {line}", file=sys.stderr)
