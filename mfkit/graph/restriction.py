"""A graph's outputs at a few of their columns, computed without the others where the operations allow it."""

from functools import cache

import numpy as np

from mfkit.graph.evaluator import Graph, in_order, rewritten, with_operands
from mfkit.graph.tensor import Tensor, node, placeholder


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


def narrowed(graph: Graph, name: str) -> Graph:
    """`graph` with only those columns of its input `name` that it reads."""
    roots = list(graph.outputs.values())
    readers = [each for each in in_order(roots) if any(part.settings.get("name") == name for part in each.operands)]
    if not readers or any(each.op != "take" for each in readers):
        return graph
    indices = {each: np.ravel(np.asarray(each.operands[1].value)) for each in readers}
    read = np.unique(np.concatenate(list(indices.values())))
    narrow = placeholder(name, len(read))

    def replaced(old: Tensor, operands: list[Tensor]) -> Tensor:
        return narrow[:, np.searchsorted(read, indices[old])] if old in indices else with_operands(old, operands)

    return Graph(dict(zip(graph.outputs, rewritten(roots, replaced), strict=True)))
