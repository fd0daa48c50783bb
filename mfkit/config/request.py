"""What the user asked for: a recipe, with overrides on top."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from mfkit.config.composition import GROUPS, choice, parse
from mfkit.errors import MfkitError, unknown

KEYS = (*GROUPS, "transfer", "bundle", "data")


@dataclass
class Request:
    """The file `chosen` in each config group that the user named, and the nested `values` they gave."""

    chosen: dict[str, str] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)


def make_request(
    method: str | None = None, overrides: Sequence[str] = (), recipe: Mapping[str, Any] | None = None
) -> Request:
    """Overrides beat `method`, which beats the recipe. A recipe's settings of one option go with that option."""
    request = Request()
    for key, value in deepcopy(dict(recipe or {})).items():
        _set(request, [key], value)
    pairs = [parse(str(override)) for override in ([overrides] if isinstance(overrides, str) else overrides)]
    pairs = [("method", method)] * (method is not None) + pairs
    for key, value in pairs:
        named = value.get("name") if isinstance(value, Mapping) else value
        if key in GROUPS and named is not None:
            name = choice(key, named)
            if name == "none" or name != request.chosen.get(key, name):
                request.values.pop(key, None)
    for key, value in pairs:
        _set(request, key.split("."), deepcopy(value))
    return request


def merged(base: Any, over: Any) -> Any:
    """`over` laid on `base`, mapping by mapping. A bare name among mappings stands for {name: ...}."""
    if isinstance(over, Mapping) and isinstance(base, str):
        base = {"name": base}
    if isinstance(base, Mapping) and isinstance(over, Mapping):
        return {**base, **{key: merged(base.get(key), value) for key, value in over.items()}}
    return over


def _set(request: Request, path: list[str], value: Any) -> None:
    top = path[0]
    if top not in KEYS:
        raise unknown("key", top, KEYS)
    for key in reversed(path[1:]):
        value = {key: value}
    if top in GROUPS:
        value = dict(value) if isinstance(value, Mapping) else {"name": value}
        if "name" in value:
            request.chosen[top] = choice(top, value.pop("name"))
        if not value:
            return
        if top == "method":
            raise MfkitError("`method` is a name and has no settings. Set those of its groups, such as dr.ric=0.9999.")
    request.values[top] = merged(request.values.get(top), value)
