"""The keys of overrides, and names for runs."""

from collections.abc import Sequence


def key_of(override: str) -> str:
    """The key of `key=value`."""
    return override.partition("=")[0].lstrip("+")


def for_hydra(override: str) -> bool:
    """Whether an override chooses or sets up a launcher."""
    return key_of(override).startswith(("hydra/", "hydra."))


def run_name(method: str, overrides: Sequence[str]) -> str:
    """The method and the overrides that change the model. Those of `tracking` may hold credentials."""
    shown = (each for each in overrides if key_of(each).partition(".")[0] not in ("method", "bundle", "tracking"))
    return " ".join([method, *shown])
