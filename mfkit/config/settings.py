"""Plain data to options and back. The types and defaults are those of the options' own dataclass fields."""

import dataclasses
import math
from collections.abc import Mapping
from functools import cache, partial
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from mfkit.config.options import options
from mfkit.core.contract import Option
from mfkit.errors import MfkitError, unknown

_hints = cache(partial(get_type_hints, include_extras=True))


class UnusedSetting(MfkitError):
    """The chosen options have no use for `key`. A sweep leaves it out of that job."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def setting_types(kind: type) -> dict[str, Any]:
    """The type of each setting of a dataclass."""
    hints = _hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def type_parts(hint: Any) -> list[Any]:
    """All that a type is made of: `tuple[Literal["a", "b"], ...]` gives tuple, Literal, "a", "b" and `...`."""
    return [get_origin(hint) or hint, *(part for argument in get_args(hint) for part in type_parts(argument))]


def build(kind: Any, value: Any, path: str, default: Any = None) -> Any:
    """An instance of `kind` from the name of an option, or from a mapping of settings with an optional `name`.

    Settings that are not given come from `default` if that is the same option. Errors name the dotted `path`.
    """
    if isinstance(value, kind):
        return value
    if not isinstance(value, str | Mapping) and issubclass(kind, Option):
        raise MfkitError(f"{path} must be the name of an option or a mapping of its settings, not {value!r}.")
    if not isinstance(value, Mapping) and not issubclass(kind, Option):
        raise MfkitError(f"{path} must be a mapping with some of {', '.join(setting_types(kind))}, not {value!r}.")
    given = {"name": value} if isinstance(value, str) else dict(value)
    label = path
    if issubclass(kind, Option):
        name = given.pop("name", getattr(default or kind, "option", ""))
        kind = option_named(kind, name, path)
        label = f"{path}={kind.option}"
    base = default if type(default) is kind else kind()
    types, changes = setting_types(kind), {}
    for key, item in given.items():
        if key not in types:
            raise UnusedSetting(str(unknown(f"setting of {label}:", key, types)), f"{path}.{key}")
        if repr(item) != repr(in_brief(getattr(base, key))):  # most come from conf/, and are the defaults
            changes[key] = setting(types[key], item, f"{path}.{key}", getattr(base, key))
    return dataclasses.replace(base, **changes)


def option_named(kind: type, name: object, path: str) -> Any:
    """The option of `kind` that `name` means, in any letter case."""
    table = options(kind)
    if str(name).lower() not in table:
        raise unknown(f"option for {path}:", name, table)
    return table[str(name).lower()]


def setting(hint: Any, value: Any, path: str, default: Any = None) -> Any:
    """`value` as the type `hint`. One value serves for a tuple of one, and a word may have any letter case."""
    parts = type_parts(hint)
    words = {part.lower(): part for part in parts if isinstance(part, str)}
    nested = [part for part in parts if isinstance(part, type) and _has_settings(part)]
    if value is None and NoneType in parts:
        return None
    if get_origin(hint) is tuple and get_args(hint)[-1] is ...:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(setting(get_args(hint)[0], item, f"{path}.{index}") for index, item in enumerate(items))
    if nested:
        return build(nested[0], value, path, default)
    if str(value).lower() in words:
        return words[str(value).lower()]
    if words and isinstance(value, str):
        raise unknown(f"value of {path}:", value, words.values())
    if hint in (type(value), type(value) | None) and isinstance(value, int | float) and math.isfinite(value):
        return value  # pydantic has nothing to add, and takes as long to import as ten small fits

    from mfkit.checking import checked

    is_stray_flag = isinstance(value, bool) and bool not in parts  # pydantic would take it for 0 or 1
    return checked(hint, str(value).lower() if is_stray_flag else value, path)


def as_data(spec: Any) -> Any:
    """An option with every setting, as the plain data that `build` takes."""
    if dataclasses.is_dataclass(spec):
        name: dict[str, Any] = {"name": spec.option} if isinstance(spec, Option) else {}
        return {**name, **{field.name: as_data(getattr(spec, field.name)) for field in dataclasses.fields(spec)}}
    return [as_data(item) for item in spec] if isinstance(spec, tuple) else spec


def in_brief(default: Any) -> Any:
    """The least plain data that stands for a setting's default, as conf/ and the help show it."""
    if isinstance(default, Option):
        return default.option
    return [_changes(item) for item in default] if isinstance(default, tuple) else as_data(default)


def _changes(entry: Any) -> Any:
    """An entry of a list, without the settings that are at their defaults."""
    if not _has_settings(type(entry)):
        return entry
    defaults = as_data(type(entry)())
    changes = {key: value for key, value in as_data(entry).items() if key == "name" or value != defaults[key]}
    return changes["name"] if list(changes) == ["name"] else changes


def _has_settings(kind: type) -> bool:
    return issubclass(kind, Option) or dataclasses.is_dataclass(kind)
