"""Hydra's part: which file each config group takes, and the grammar of overrides."""

import threading
from functools import cache
from typing import Any

from mfkit.catalogue import shipped
from mfkit.errors import MfkitError, unknown

#: The groups that make up a pipeline, and those around it.
PARTS = ("dr", "aligner", "surrogate", "residual", "fusion", "decomposition")
GROUPS = ("method", *PARTS, "validation", "tracking")

_LOCK = threading.Lock()


@cache
def choices(group: str) -> dict[str, str]:
    """The files of a config group, by their names in lower case."""
    names = sorted((path.stem for path in (shipped("conf") / group).glob("*.yaml")), key=str.lower)
    return {name.lower(): name for name in names}


def choice(group: str, name: object) -> str:
    """The file of `group` that `name` means, in any letter case."""
    key = "none" if name is None else str(name).lower()
    if key not in choices(group):
        raise unknown(group, name, choices(group).values())
    return choices(group)[key]


@cache
def compose(chosen: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    """The config with the `chosen` (group, file) pairs. The result is shared: do not change it.

    A host program's own Hydra state is put back afterwards.
    """
    import hydra
    from hydra.core.global_hydra import GlobalHydra
    from hydra.version import VersionBase
    from omegaconf import OmegaConf

    with _LOCK:
        host, version = GlobalHydra.instance().hydra, VersionBase.instance().getbase()
        GlobalHydra.instance().clear()
        try:
            with hydra.initialize_config_dir(str(shipped("conf")), version_base="1.3"):
                config = hydra.compose("config", [f"{group}={name}" for group, name in chosen])
        finally:
            GlobalHydra.instance().hydra = host
            VersionBase.instance().version_base = version
    return dict(OmegaConf.to_container(config))  # type: ignore[arg-type]


@cache
def parse(override: str) -> tuple[str, Any]:
    """The key and value of one `key=value`. A value that is not in Hydra's grammar, such as some paths, is text."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.errors import HydraException

    key, equals, text = override.partition("=")
    if not equals or not key.lstrip("+"):
        raise MfkitError(f"'{override}' is not an override. Write key=value, such as dr.ric=0.9999.")
    try:
        [parsed] = OverridesParser.create().parse_overrides([f"key={text}"])
    except HydraException:
        return key.lstrip("+"), text
    if parsed.is_sweep_override():
        raise MfkitError(
            f"'{override}' lists several values. To sweep over them use `mfkit fit RECIPE -m {override}`; "
            "for one value with a comma, put it in quotes, and for a list, in brackets."
        )
    return key.lstrip("+"), parsed.value()
