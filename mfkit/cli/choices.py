"""The methods, config groups, options and settings, as `mfkit fit --help` lists them."""

import inspect
import json
import re
import textwrap
from typing import Any, Literal, get_args, get_origin

import yaml

from mfkit.catalogue import shipped
from mfkit.cli.text import table
from mfkit.config.builder import FILLING, KINDS
from mfkit.config.composition import choices
from mfkit.config.settings import as_data, options, setting_types
from mfkit.fusion.lift.link import Link
from mfkit.tracking import Tracking

#: Settings that other config groups fill.
_FILLED = {"fusion": tuple(FILLING), "decomposition": ("pipeline",)}


def choices_text() -> str:
    """Everything that an override may name. Descriptions and defaults come from the presets and the dataclasses."""
    methods = [[f"  {name}", _comment(_file("method", name))] for name in choices("method").values()]
    blocks = [f"method=\n{table(methods)}", *(_group(group, options(kind)) for group, kind in KINDS.items())]
    blocks.append("\n".join(["Entries of fusion.links and fusion.alone:", *_option("{...}", Link, "")]))
    blocks.append("\n".join(["tracking=", *_option("mlflow", Tracking), "  none: Log nothing."]))
    others = re.findall(r"^(\w+): (\S+) # (.*)", (shipped("conf") / "config.yaml").read_text("utf-8"), re.MULTILINE)
    blocks.append("\n".join(_wrapped(f"{key}={value}: {purpose}", 0) for key, value, purpose in others))
    return "\n\n".join(blocks)


def _group(group: str, kinds: dict[str, type]) -> str:
    lines = [f"{group}="]
    for name in choices(group).values():
        settings = yaml.safe_load(_file(group, name))
        option = settings.pop("name")
        if option == name and not settings:
            lines += _option(name, kinds[option], group)
        else:
            varied = ", ".join(f"{key}={_value(value)}" for key, value in settings.items())
            lines.append(_wrapped(f"{name}: {option} with {varied}.", 2))
    return "\n".join(lines)


def _option(name: str, kind: type, group: str = "tracking") -> list[str]:
    texts = "\n".join(inspect.cleandoc(base.__doc__ or "") for base in reversed(kind.__mro__))
    described = re.findall(r"^([\w, ]+): (.*(?:\n +.*)*)", texts, re.MULTILINE)
    purposes = {key: purpose for keys, purpose in described for key in keys.split(", ")}
    lines, defaults = [_wrapped(f"{name}: " + (inspect.getdoc(kind) or "").partition("\n\n")[0], 2)], as_data(kind())
    for key, hint in setting_types(kind).items():
        if key not in _FILLED.get(group, ()):
            words = f"one of {', '.join(map(str, get_args(hint)))}." if get_origin(hint) is Literal else ""
            purpose = purposes.get(key, "")
            if words and not all(str(word) in purpose for word in get_args(hint)):
                purpose += f" {words.capitalize() if purpose else words}"
            lines.append(
                _wrapped(f"{group}.{key}={_value(defaults[key])}".lstrip(".") + f": {purpose}" * bool(purpose), 6)
            )
    return lines


def _value(value: Any) -> str:
    """A default as an override writes it. A nested option is its name."""
    if isinstance(value, dict) and "name" in value:
        return value["name"]
    if isinstance(value, dict):
        return "{...}"
    if isinstance(value, list):
        return f"[{','.join(map(_value, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _file(group: str, name: str) -> str:
    return (shipped("conf") / group / f"{name}.yaml").read_text("utf-8")


def _comment(preset: str) -> str:
    return " ".join(re.findall(r"^# (?!@)(.*)", preset, re.MULTILINE))


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(" ".join(text.split()), 118, initial_indent=" " * indent, subsequent_indent=" " * (indent + 4))
