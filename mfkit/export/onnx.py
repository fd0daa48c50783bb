"""A model as an ONNX graph in float64, for any number of queries."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mfkit.export.interface import Interface
from mfkit.files.guard import guarded
from mfkit.graph.evaluator import in_order
from mfkit.graph.tensor import Tensor, Values
from mfkit.readers.guards import require

_OPSET = 17
_MOST_CONSTANTS = 250_000_000  # the format holds 2 GiB
_DOUBLE, _INT64 = 11, 7  # ONNX's numbers for these types
_ELEMENTWISE = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "minimum": "Min",
    "maximum": "Max",
    "exp": "Exp",
    "log": "Log",
    "sqrt": "Sqrt",
    "sin": "Sin",
    "tanh": "Tanh",
}


def write_onnx(interface: Interface, path: Path, force: bool) -> list[Path]:
    """The metadata `inputs` and `outputs` describe the columns, as JSON, and `constraints` lists any."""
    interface.check_size(_MOST_CONSTANTS, "ONNX", "hand over the bundle")
    model = onnx_model({name: interface.graph[name] for name in ("mean", "std")}, len(interface.inputs))
    model.doc_string = interface.origin
    for key, columns in (("inputs", interface.inputs), ("outputs", interface.outputs)):
        model.metadata_props.add(key=key, value=json.dumps([asdict(each) for each in columns]))
    if interface.constraints:
        model.metadata_props.add(key="constraints", value=json.dumps(interface.constraints))
    with guarded(path, "an ONNX model", force) as draft:
        draft.write_bytes(model.SerializeToString())
    return [path]


def onnx_model(outputs: Mapping[str, Tensor], inputs: int) -> Any:
    """The `ModelProto` of lowered `outputs`, whose input has `inputs` columns."""
    writer = _Writer()
    for each in in_order(outputs.values()):
        if each.op != "constant":
            writer.names[each] = _OPERATIONS[each.op](writer, each, *each.operands, **each.settings)
    helper = writer.onnx.helper
    for name, output in outputs.items():
        writer.nodes.append(helper.make_node("Identity", [writer.with_rows_of("inputs", output)], [name]))
    graph = helper.make_graph(
        writer.nodes,
        "mfkit",
        [helper.make_tensor_value_info("inputs", _DOUBLE, ["n", inputs])],
        [helper.make_tensor_value_info(name, _DOUBLE, ["n", each.width]) for name, each in outputs.items()],
        writer.constants,
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model_gen_version(graph, opset_imports=opsets, producer_name="mfkit")


class _Writer:
    """Each method adds ONNX nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self.onnx = require("onnx", "onnx", "Writing an .onnx file")
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.names: dict[Tensor, str] = {}

    def add(self, kind: str, *operands: Values, **attributes: Any) -> str:
        """`operands` are names, nodes of the graph, or arrays."""
        names, result = [self.name(each) for each in operands], f"v{len(self.nodes)}"
        self.nodes.append(self.onnx.helper.make_node(kind, names, [result], name=f"{kind}_{result}", **attributes))
        return result

    def name(self, value: Values) -> str:
        if isinstance(value, str):
            return value
        if isinstance(value, Tensor):
            if value not in self.names:
                self.names[value] = self.name(np.asarray(value.value, float))
            return self.names[value]
        array = np.asarray(value)
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        self.constants.append(self.onnx.numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def with_rows_of(self, other: Values, x: Tensor) -> str:
        """`x`, where a constant's one row is repeated for each row of `other`."""
        if x.rows is None:
            return self.name(x)
        return self.add("Expand", x, self.add("Concat", self.add("Shape", other, end=1), [1], axis=0))

    def elementwise(self, node: Tensor, *operands: Tensor, function: str) -> str:
        if function == "less":
            return self.add("Cast", self.add("Less", *operands), to=_DOUBLE)
        if function == "where":
            return self.add("Where", self.add("Equal", operands[0], 0.0), operands[2], operands[1])
        return self.add(_ELEMENTWISE[function], *operands)

    def reduce(self, node: Tensor, x: Tensor, function: str) -> str:
        if function == "sum":
            return self.add("ReduceSum", x, [1])
        nans = self.add("Where", self.add("Equal", x, x), 0.0, x)  # onnxruntime's extremes would skip these
        return self.add("Add", self.add(f"Reduce{function.title()}", x, axes=[1]), self.add("ReduceSum", nans, [1]))

    def concatenate(self, node: Tensor, *parts: Tensor) -> str:
        varying = next(part for part in parts if part.rows is None)
        return self.add("Concat", *(self.with_rows_of(varying, part) for part in parts), axis=1)

    def reshape(self, node: Tensor, x: Tensor, count: int) -> str:
        return self.add("Reshape", x, [-1, node.width])

    def matmul(self, node: Tensor, x: Tensor, matrix: Tensor, outer: int = 1, inner: int = 1) -> str:
        """By Gemm, since onnxruntime merges a MatMul with a factor beside it, and rounds that factor to float32."""
        if outer == inner == 1:
            return self.add("Gemm", x, matrix)
        blocks = self.add("Transpose", self.add("Reshape", x, [-1, matrix.rows, inner]), perm=[0, 2, 1])
        product = self.add("Gemm", self.add("Reshape", blocks, [-1, matrix.rows]), matrix)
        blocks = self.add("Transpose", self.add("Reshape", product, [-1, inner, matrix.width]), perm=[0, 2, 1])
        return self.add("Reshape", blocks, [-1, node.width])

    def interpolate(self, node: Tensor, image: Tensor, *points: Tensor, side: int) -> str:
        varying = next(each for each in node.operands if each.rows is None)
        strides = [side**axis for axis in reversed(range(len(points)))]
        origin, shares = self.name(np.zeros((1, 1), int)), []
        for point, stride in zip(points, strides, strict=True):
            scaled = self.add("Mul", self.with_rows_of(varying, point), side - 1.0)
            clipped = self.add("Min", self.add("Where", self.add("Less", 0.0, scaled), scaled, 0.0), side - 1.0)
            corner = self.add("Cast", self.add("Min", clipped, side - 2.0), to=_INT64)
            shares.append(self.add("Sub", clipped, self.add("Cast", corner, to=_DOUBLE)))
            origin = self.add("Add", origin, self.add("Mul", corner, stride))
        images = self.with_rows_of(varying, image)

        def blend(axis: int, offset: int) -> str:
            if axis == len(points):
                return self.add("GatherElements", images, self.add("Add", origin, offset), axis=1)
            lower, upper = blend(axis + 1, offset), blend(axis + 1, offset + strides[axis])
            return self.add("Add", lower, self.add("Mul", shares[axis], self.add("Sub", upper, lower)))

        return blend(0, 0)


_OPERATIONS: dict[str, Callable[..., str]] = {
    "input": lambda writer, node, name: "inputs",
    "elementwise": _Writer.elementwise,
    "reduce": _Writer.reduce,
    "concatenate": _Writer.concatenate,
    "take": lambda writer, node, x, index: writer.add("Gather", x, index.value[0], axis=1),
    "split": _Writer.reshape,
    "join": _Writer.reshape,
    "matmul": _Writer.matmul,
    "interpolate": _Writer.interpolate,
}
