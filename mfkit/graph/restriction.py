"""A graph's outputs at a few of their columns, computed without the others where the operations allow it."""

from functools import cache

import numpy as np

from mfkit.graph.evaluator import Graph, rewritten
from mfkit.graph.tensor import Tensor, node


def restricted(graph: Graph, outputs: tuple[str, ...], columns: np.ndarray) -> Graph:
    """The named `outputs` of `graph` at these `columns` only."""

    @cache
    def at_columns(old: Tensor) -> Tensor:
        if old.op == "elementwise":
            operands = [each if each.width == 1 else at_columns(each) for each in old.operands]
        elif old.op == "interpolate":
            operands = [old.operands[0], *map(at_columns, old.operands[1:])]
        elif old.op == "join" and old.operands[0].width == 1:
            return node("join", rewritten(old.operands, at_rows)[0], count=len(columns))
        elif old.op == "matmul" and not old.settings:
            operands = [old.operands[0], at_columns(old.operands[1])]
        elif old.op == "take" and (index := old.operands[1].value) is not None:
            return restricted(Graph({"whole": old.operands[0]}), ("whole",), index[0, columns]).outputs["whole"]
        else:
            return old[:, columns]
        return node(old.op, *operands, **old.settings)

    def at_rows(old: Tensor, operands: list[Tensor]) -> Tensor:
        """Where each column of a result is computed as a row of its own, only those rows."""
        if old.op == "split":
            index = columns[:, None] * old.width + np.arange(old.width)
            return node("split", operands[0][:, index.ravel()], count=len(columns))
        return node(old.op, *operands, **old.settings) if old.copies > 1 else old

    def output(old: Tensor) -> Tensor:
        return old[:, columns] if old.width == 1 else at_columns(old)

    return Graph({name: output(graph.outputs[name]) for name in outputs})
