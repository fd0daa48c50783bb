"""MLflow: the store, what a run holds, and fetching a logged model. MLflow is imported only when it is needed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mfkit.config.settings import build

#: The default home of bundles and the store, in the working directory.
ARTIFACTS = Path("artifacts")


@dataclass(frozen=True)
class Tracking:
    """Log each fit to MLflow.

    uri: the store or server. The default is MLFLOW_TRACKING_URI, or else artifacts/mlflow.db.
    experiment: the default is the recipe's name.
    """

    uri: str | None = field(default=None, repr=False)
    experiment: str | None = None


def tracking_of(config: Mapping[str, Any]) -> Tracking | None:
    """The checked settings of the `tracking` group, or None if it is off."""
    settings = build(Tracking, {key: value for key, value in config.items() if key != "name"}, "tracking")
    return None if config["name"] == "none" else settings
