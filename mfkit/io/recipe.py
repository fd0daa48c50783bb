"""Recipes: the YAML file, and the sources that its data block names."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mfkit.data.source import Source
from mfkit.errors import MfkitError
from mfkit.io import checks
from mfkit.io.guards import read_text
from mfkit.io.reading import KEYS, Reading
from mfkit.io.sources import read_source

MAX_VALUES = 1_000_000
"""In a recipe, once its aliases are written out."""


@dataclass(frozen=True, eq=False)
class RecipeData:
    """`options` are keyword arguments of `mfkit.fit`; `reading` is plain JSON; `notes` say what was assumed."""

    sources: list[Source]
    test: Source | None
    options: dict[str, Any]
    reading: dict[str, Any]
    notes: list[str]


class _Loader(yaml.SafeLoader):
    """YAML as people mean it: `no`, `0012`, `1:30` and dates are text, `1e-3` is a number, and no key comes twice."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key '{key.value}' is repeated", problem_mark=key.start_mark)
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
        return node


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def read_recipe(path: str | Path) -> dict[str, Any]:
    """The recipe as plain data."""
    text = read_text(Path(path))
    try:
        if node := yaml.compose(text, _Loader):
            _count_values(node, {}, path)
        recipe = yaml.load(text, _Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise MfkitError(_yaml_message(path, text, error)) from error
    if not isinstance(recipe, dict):
        raise MfkitError(f"{path} is not a recipe: it needs a `data:` block. `mfkit init FILE...` writes one.")
    return recipe


def _count_values(node: yaml.Node, counted: dict[int, int], path: str | Path) -> int:
    if id(node) not in counted:
        counted[id(node)] = MAX_VALUES  # so that an alias of itself is refused
        children = [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
        inside = 0 if isinstance(node, yaml.ScalarNode) else sum(_count_values(c, counted, path) for c in children)
        if inside >= MAX_VALUES:
            raise MfkitError(f"{path} holds more than {MAX_VALUES:,} values. Keep data in files that the recipe names.")
        counted[id(node)] = 1 + inside
    return counted[id(node)]


def _yaml_message(path: str | Path, text: str, error: Exception) -> str:
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None) or str(error)
    if mark is None:
        return f"{path} is not valid YAML: {problem.splitlines()[0]}."
    line = [*text.split("\n"), ""][mark.line]
    remedy = "Check the indentation, brackets and quotes there."
    if "repeated" in problem:
        remedy = "Keep one of them."
    elif "\t" in line:
        remedy = "Use spaces in place of tabs."
    elif "\\" in line:
        remedy = "Write paths with / or in single quotes."
    return f"{path}, line {mark.line + 1} ({line.strip()[:60]}): {problem}. {remedy}"


def _paths(value: Any, at: str) -> list[dict[str, Any]]:
    """One file or several, each with reading keys of its own."""
    entries = [
        item if isinstance(item, Mapping) else {"path": item}
        for item in (value if isinstance(value, list) else [value])
    ]
    checked = [checks.block(entry, at, {"path": checks.name, **KEYS}) for entry in entries]
    if not checked or not all("path" in entry for entry in checked):
        raise checks.wrong(value, at, "a file, or a list of files such as {path: m03.dat, constants: {mach: 0.3}}")
    return checked


def _source(value: Any, at: str) -> dict[str, Any]:
    own = {"path": _paths, "fidelity": checks.positive, "cost": checks.positive, "bounds": checks.bounds}
    return checks.block({"path": value} if isinstance(value, str) else value, at, {**own, **KEYS})


def _test(value: Any, at: str) -> dict[str, Any]:
    keys = {"path": _paths, "source": checks.name, **KEYS}
    return checks.block({"path": value} if isinstance(value, str) else value, at, keys)


_OPTIONS: dict[str, checks.Check] = {
    "bounds": checks.bounds,
    "units": checks.by_name(checks.name),
    "transform": checks.each_or_all(checks.name),
    "output_mesh": checks.name,
}
_NAMES = ("inputs", "outputs", "categories")


def check_data(block: Any) -> dict[str, Any]:
    """The data block with every key and value checked. No file is opened, so a source needs no `path` yet."""
    keys = {**dict.fromkeys(_NAMES, checks.names), "sources": checks.by_name(_source), "test": _test, **_OPTIONS}
    data = checks.block(block, "data", keys)
    if not data.get("sources"):
        raise MfkitError("The recipe names no source. Add data.sources, such as `cfd: {path: cfd.csv, fidelity: 1}`.")
    if both := set(data.get("inputs", ())) & set(data.get("outputs", ())):
        raise MfkitError(f"In the recipe, '{min(both)}' is both an input and an output. Remove it from one list.")
    return data


def read_data(block: Any, base: Path) -> RecipeData:
    """Read the files of a recipe's data block. Their paths are relative to `base`."""
    data = check_data(block)
    names = {key: data.get(key, []) for key in _NAMES}
    reading: dict[str, Any] = {**names, "sources": {}}
    sources, notes = [], []
    for name, spec in data["sources"].items():
        if "path" not in spec:
            raise MfkitError(f"Source '{name}' has no `path`, so there are no runs to read. Give it its file.")
        reading["sources"][name] = {key: spec[key] for key in spec if key in KEYS}
        source, said = read_source(name, spec, base, Reading(**names, **reading["sources"][name]))
        sources.append(source)
        notes += said
    test = None
    if "test" in data:
        test, said = read_source("test", data["test"], base, Reading(**names))
    return RecipeData(sources, test, {key: data[key] for key in _OPTIONS if key in data}, reading, notes)
