"""From a recipe's data block and a plan to a model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from mfkit.config.builder import Plan
from mfkit.data.dataset import Dataset, build_dataset
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.fitting import fit_dataset
from mfkit.model import Model
from mfkit.recipe.recipe import RecipeData, read_data
from mfkit.summary import plain


@dataclass(frozen=True, eq=False)
class Data:
    """What a recipe's files hold, and the checked study of it."""

    read: RecipeData
    dataset: Dataset

    @cached_property
    def digest(self) -> str:
        """Changes with anything read that could change a model or its scores: values, meshes, noise, bounds."""
        import joblib

        return joblib.hash(replace(self.read, notes=[]), "sha1")


def load_data(block: Mapping[str, Any], folder: Path) -> Data:
    """Read and check a data block, whose paths are relative to `folder`."""
    read = read_data(block, folder)
    dataset = build_dataset(read.sources, **read.options)
    return Data(read, replace(dataset, notes=[*read.notes, *dataset.notes]))


class Shelf:
    """Reads data blocks from one folder and keeps the last, which the jobs of most sweeps share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._block: Mapping[str, Any] | None = None

    def get(self, block: Mapping[str, Any]) -> Data:
        """The data of `block`."""
        if block != self._block:
            self._data, self._block = load_data(block, self.folder), block
        return self._data


def fit_data(data: Data, plan: Plan, progress: bool | None = None) -> Model:
    """The model. If the recipe has test runs, `summary["test"]` holds its errors on them, per quantity."""
    model = fit_dataset(data.dataset, plan, data.read.reading, progress)
    if data.read.test is None:
        return model
    summary = model.summary.copy()
    try:
        summary["test"] = plain(model.evaluate(data.read.test))
    except MfkitError as error:
        message = f"The test runs were not used. {error}"
        warnings.warn(message, MfkitWarning, 2)
        summary["warnings"] = [*summary["warnings"], message]
    return replace(model, summary=summary)
