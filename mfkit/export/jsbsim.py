"""Look-up tables as a system file of the JSBSim flight dynamics model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from mfkit.errors import MfkitError, unknown
from mfkit.export.results import Predictions

_LOOKUPS = ("row", "column", "table")
_PROPERTY = re.compile(r"/?[A-Za-z_][\w.-]*(\[\d+\])?(/[A-Za-z_][\w.-]*(\[\d+\])?)*", re.ASCII)
_ANGLES = {"alpha": "aero/alpha", "aoa": "aero/alpha", "beta": "aero/beta"}
_ANGLE_UNITS = {"rad": "rad", "radian": "rad", "radians": "rad"} | dict.fromkeys(
    ("deg", "°", "degree", "degrees"), "deg"
)


@dataclass(frozen=True, eq=False)
class Layout:
    """A system `name`, the `axes` of its tables, and the JSBSim property of each axis and quantity.

    `own` are the inputs that JSBSim does not compute, so the file declares them and the aircraft must set them.
    """

    name: str
    axes: dict[str, np.ndarray]
    fixed: dict[str, object]
    properties: dict[str, str]
    own: tuple[str, ...]
    units: Mapping[str, str]


def lay_out(
    name: str,
    grid: Mapping[str, np.ndarray],
    sizes: Mapping[str, int],
    units: Mapping[str, str],
    given: Mapping[str, str],
) -> Layout:
    """Check that quantities of these `sizes` on this `grid` fit JSBSim's tables. `given` are users' properties."""
    axes = {key: values for key, values in grid.items() if len(values) > 1}
    if fields := [key for key, size in sizes.items() if size > 1]:
        raise MfkitError(f"JSBSim tables hold scalars, but '{fields[0]}' is a field. Use --only, or export a .csv.")
    if labelled := [key for key, values in axes.items() if values.dtype.kind == "U"]:
        raise MfkitError(f"JSBSim tables cannot look up the category '{labelled[0]}'. Export one file for each value.")
    if not 1 <= len(axes) <= len(_LOOKUPS):
        raise MfkitError(
            f"A JSBSim table takes one to three inputs, but this grid varies {len(axes)}. "
            "Give the others a single value, or export a .csv."
        )
    for key, path in given.items():
        if key not in (*axes, *sizes):
            raise unknown("input or quantity for a property:", key, [*axes, *sizes])
        if not _PROPERTY.fullmatch(path):
            raise MfkitError(f"'{path}' is no JSBSim property. Give a name such as aero/alpha-deg.")
    name = _word(name)
    known = {key: usual for key in axes if (usual := _standard(key, units.get(key)))} | dict(given)
    properties = {key: known.get(key) or f"{name}/{_word(key)}" for key in (*axes, *sizes)}
    every = [*properties.values(), *(f"{properties[key]}-std" for key in sizes), f"{name}/support"]
    if twice := [path for path in every if every.count(path) > 1]:
        raise MfkitError(f"Two values would share the property {twice[0]}. Rename one with --property NAME=PROPERTY.")
    fixed = {key: values[0] for key, values in grid.items() if key not in axes}
    return Layout(name, axes, fixed, properties, tuple(key for key in axes if key not in known), units)


def write(path: Path, layout: Layout, predictions: Predictions, sources: Sequence[str]) -> None:
    """A function for each quantity, its standard deviation, and the support. `sources` come most trusted first."""
    root = Element("system", name=layout.name)
    for key in layout.own:
        SubElement(root, "property", value=repr(float(layout.axes[key][0]))).text = layout.properties[key]
    held = "".join(f", at {_label(layout, key)} = {value}" for key, value in layout.fixed.items())
    where = f" by {', '.join(_label(layout, key) for key in layout.axes)}{held}"
    for key, result in predictions.results.items():
        assert result.std is not None
        label, target = _label(layout, key), layout.properties[key]
        _function(root, layout, target, label + where, result.mean)
        _function(root, layout, f"{target}-std", f"Standard deviation of {label}", result.std)
    ranks = {None: 0} | {source: rank for rank, source in enumerate(reversed(sources), 1)}
    legend = ", ".join(f"{rank} {source or 'none'}" for source, rank in ranks.items())
    support = np.array([ranks[source] for source in predictions.support])
    _function(root, layout, f"{layout.name}/support", f"Best source that covers the inputs: {legend}", support)
    indent(root)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _standard(name: str, unit: str | None) -> str | None:
    """JSBSim's own property for an input, where its name and unit are unambiguous."""
    if name.lower() in _ANGLES and (angle := _ANGLE_UNITS.get((unit or "").lower())):
        return f"{_ANGLES[name.lower()]}-{angle}"
    return "velocities/mach" if name.lower() == "mach" else None


def _word(name: str) -> str:
    return re.sub(r"^(?![A-Za-z_])|[^\w.-]+", "_", name, flags=re.ASCII)


def _label(layout: Layout, name: str) -> str:
    return f"{name} [{layout.units[name]}]" if name in layout.units else name


def _function(root: Element, layout: Layout, name: str, description: str, values: np.ndarray) -> None:
    function = SubElement(root, "function", name=name)
    SubElement(function, "description").text = "".join(filter(str.isprintable, description))
    table, axes = SubElement(function, "table"), list(layout.axes.values())
    for lookup, key in zip(_LOOKUPS, layout.axes, strict=False):
        SubElement(table, "independentVar", lookup=lookup).text = layout.properties[key]
    values = values.reshape([len(axis) for axis in axes])
    if len(axes) < 3:
        SubElement(table, "tableData").text = _rows(axes, values)
    for index, key in enumerate(axes[2].tolist() if len(axes) == 3 else ()):
        SubElement(table, "tableData", breakPoint=repr(key)).text = _rows(axes[:2], values[:, :, index])


def _rows(axes: Sequence[np.ndarray], values: np.ndarray) -> str:
    """A row per key of the first axis, under a row with the keys of the second. Numbers keep every digit."""
    rows = [["", *map(repr, axis.tolist())] for axis in axes[1:]]
    rows += [list(map(repr, row)) for row in np.column_stack([axes[0], values]).tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
    return "".join(f"\n{' ' * 8}{line}" for line in lines) + f"\n{' ' * 6}"
