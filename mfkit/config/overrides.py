"""Overrides, which Hydra parses and applies to the composed config."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType, Quote, QuotedString
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from mfkit.errors import MfkitError

SEARCH_PATH = "hydra.searchpath"


def key_of(override: str) -> str:
    """The key of `key=value`, `+key=value` or `~key`."""
    return override.partition("=")[0].lstrip("+~")


def quoted(text: object) -> str:
    """Any text as the value of an override."""
    return QuotedString(str(text), Quote.single).with_quotes()


def search_path(folders: Sequence[Path]) -> str:
    """The override that adds folders of the user's own to conf/."""
    return f"{SEARCH_PATH}=[{','.join(map(quoted, folders))}]"


@lru_cache(maxsize=4096)
def parse(line: str) -> Override:
    """One override. Beyond Hydra's grammar, a key may be any name of the user's, and a value any path.

    A `+` is never needed and never wrong, since each key is checked later against the options and the recipe's keys.
    """
    key, deletes = key_of(line), line.startswith("~")
    _, equals, text = line.partition("=")
    if not key or not (equals or deletes):
        raise MfkitError(f"'{line}' is not an override. Write key=value, such as dr.ric=0.9999.")
    try:
        [parsed] = OverridesParser.create().parse_overrides([f"key={text if equals else 'null'}"])
    except HydraException:
        # Hydra's grammar takes no other letters than ASCII outside quotes, so such a list is quoted word by word.
        words = map(str.strip, text.split(",")) if re.fullmatch(r"[\w .-]+(,[\w .-]+)+", text) else [text]
        [parsed] = OverridesParser.create().parse_overrides([f"key={','.join(map(quoted, words))}"])
    return replace(parsed, type=OverrideType.DEL if deletes else OverrideType.CHANGE, key_or_group=key, input_line=line)


def applied(composed: dict[str, Any], recipe: dict[str, Any], overrides: Sequence[Override]) -> dict[str, Any]:
    """The `composed` config, with the recipe's values and then the overrides on top, and `${...}` resolved."""
    config = _merged(composed, recipe)
    touched = {override.key_or_group.partition(".")[0] for override in overrides}
    if "${" in repr([composed, [override.input_line for override in overrides]]):
        touched |= config.keys()
    if not touched:
        return config
    # OmegaConf is slow beside a small fit or a long list of files, so it gets only the keys that may change.
    with _explained("Cannot read the config"):
        node = OmegaConf.create(_merged(_only(touched, composed), as_text(_only(touched, recipe))))
    for override in map(_with_plain_key, overrides):
        with _explained(f"Cannot apply '{override.input_line}'"):
            _write_out_names(node, override)
            ConfigLoaderImpl._apply_overrides_to_config([override], node)
    with _explained("Cannot resolve a ${...}"):
        changed: Any = OmegaConf.to_container(node, resolve=True)
    return _only(config.keys() - touched, config) | changed


def as_text(value: Any) -> Any:
    """Plain data with each `${` escaped, so that OmegaConf calls no resolver for it, such as `oc.env`."""
    if isinstance(value, Mapping):
        return {key: as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_text(item) for item in value]
    return re.sub(r"(?<!\\)(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException, TypeError, ValueError) as error:
        cause = str(error.__cause__ or error).splitlines()[0].rstrip(".")
        raise MfkitError(f"{failure}: {cause}. `mfkit fit RECIPE --cfg job` shows the keys.") from None


def _only(keys: set[str], config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key in keys}


def _merged(base: Any, over: Any) -> Any:
    """`over` laid on `base`, mapping by mapping. A bare name among mappings stands for {name: ...}."""
    if isinstance(over, Mapping) and isinstance(base, str):
        base = {"name": base}
    if isinstance(base, Mapping) and isinstance(over, Mapping):
        return {**base, **{key: _merged(base.get(key), value) for key, value in over.items()}}
    return over


def _with_plain_key(override: Override) -> Override:
    """`data.bounds.alpha [deg]=...` as a mapping for `data.bounds`, since OmegaConf takes brackets for an index."""
    while re.search(r"\[\D", override.key_or_group):
        parent, _, name = override.key_or_group.rpartition(".")
        override = replace(override, key_or_group=parent, _value={name: override.value()})
    return override


def _write_out_names(node: DictConfig, override: Override) -> None:
    """Before `emulator.basis=linear`, turn `emulator: rbf` into `emulator: {name: rbf}`, or the name would be lost."""
    keys = override.key_or_group.split(".")
    mappings = len(keys) if isinstance(override.value(), dict) else len(keys) - 1
    for depth in range(2, mappings + 1):
        parent = ".".join(keys[:depth])
        if isinstance(name := OmegaConf.select(node, parent), str):
            OmegaConf.update(node, parent, {"path" if keys[0] == "data" else "name": as_text(name)})
