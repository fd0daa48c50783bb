"""A model as one JavaScript function, for a page that works offline."""

import base64
from collections.abc import Mapping, Sequence

import numpy as np

from mfkit.export.loops import OPERATORS, Language, LoopWriter
from mfkit.export.templates import filled
from mfkit.graph.tensor import Tensor

JAVASCRIPT = Language(
    real="let",
    integer="let",
    infinity="Infinity",
    nan="NaN",
    truncate="(({0}) | 0)",
    dot="dot({0}, {1}, {2}, {3}, {4})",
    ordered_dot="dot({0}, {1}, {2}, {3}, {4})",
    elementwise={
        **OPERATORS,
        **{name: f"Math.{name}({{0}})" for name in ("exp", "log", "sqrt", "sin", "tanh")},
        "power": "{0} === 1 ? 1 : Math.pow({0}, {1})",
        "minimum": "Math.min({0}, {1})",
        "maximum": "Math.max({0}, {1})",
    },
)


def javascript_functions(graphs: Sequence[Mapping[str, Tensor]]) -> str:
    """An expression for an array with a function for each graph, from one query to a Float64Array for each output.

    The functions share the constants that they have in common. The text needs nothing but `atob`, and holds none of
    the user's names, so it can stand in a `<script>` as it is.
    """
    writer = LoopWriter(JAVASCRIPT)
    functions = [(writer.routine(graph), {name: each.width for name, each in graph.items()}) for graph in graphs]
    tables = {name: _encoded(values) for name, values in writer.tables.items()}
    return filled("model.js", functions=functions, tables=tables).strip()


def _encoded(values: np.ndarray) -> tuple[str, str]:
    """The smallest typed array that holds `values` exactly, and its bytes in base64."""
    with np.errstate(over="ignore"):
        is_single = np.array_equal(values.astype(np.float32), values, equal_nan=True)
    if values.dtype.kind == "i":
        kind, code = "Int32Array", "<i4"
    elif is_single:
        kind, code = "Float32Array", "<f4"
    else:
        kind, code = "Float64Array", "<f8"
    return kind, base64.b64encode(values.astype(code).tobytes()).decode()
