"""Linear relations that users write as text, such as "a + 2 * b <= 1". They are parsed and never run."""

import ast
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from mfkit.errors import MfkitError, unknown

_LONGEST = 5000  # characters
_SIGNS = {ast.Lt: 1.0, ast.LtE: 1.0, ast.Eq: 1.0, ast.Gt: -1.0, ast.GtE: -1.0}
_SPELLINGS = {"≤": "<=", "≥": ">=", "=<": "<=", "=>": ">=", "\N{MINUS SIGN}": "-"}
_CONSTANT = ""  # in a sum, the key of the term without a name


@dataclass(frozen=True)
class Relation:
    """The sum of `factors`[name] * name is at most `bound`, or equals it. `text` is what the user wrote."""

    text: str
    factors: dict[str, float]
    bound: float
    is_equation: bool = False


def texts_of(given: Any, what: str) -> tuple[str, ...]:
    """One text or several, as a tuple."""
    if given is None:
        return ()
    texts = tuple(given) if isinstance(given, Iterable) and not isinstance(given, str | Mapping) else (given,)
    if not all(isinstance(text, str) for text in texts):
        raise MfkitError(f"`{what}` must be text or a list of texts, not {given!r}.")
    return texts


def parse_relations(text: str, names: Iterable[str]) -> list[Relation]:
    """The relation between `names` in `text`, or two for a chain such as "0 <= a - b <= 1"."""
    names = sorted(names, key=len, reverse=True)
    try:
        tree = _tree(text, names)
        if not isinstance(tree, ast.Compare):
            raise SyntaxError
        sides = [_linear_sum(side, names) for side in (tree.left, *tree.comparators)]
        relations = []
        for operator, (left, right) in zip(tree.ops, pairwise(sides), strict=True):
            gap = _scaled(_added(left, _scaled(right, -1)), _SIGNS[type(operator)])
            factors = {name: factor for name, factor in gap.items() if name != _CONSTANT and factor}
            if not factors or not all(map(math.isfinite, gap.values())):
                raise SyntaxError
            relations.append(Relation(text, factors, 0.0 - gap.get(_CONSTANT, 0.0), isinstance(operator, ast.Eq)))
        return relations
    except (SyntaxError, KeyError, ValueError, ArithmeticError, RecursionError, MemoryError):
        raise MfkitError(
            f"Cannot read '{text[:200]}'. Compare sums of numbers times names with <=, >= or ==, as in "
            "'a + 2 * b <= 1'. Products, powers and functions of names are not linear."
        ) from None


def _tree(text: str, names: list[str]) -> ast.expr:
    """A name may hold spaces or brackets, so each is first replaced by `_` and its place among the `names`."""
    if len(text) > _LONGEST:
        raise SyntaxError
    known = "|".join(map(re.escape, names))
    numbered = re.sub(rf"(?<![\w.])({known})(?![\w.])", lambda found: f" _{names.index(found[0])} ", text)
    for spelling, symbol in _SPELLINGS.items():
        numbered = numbered.replace(spelling, symbol)
    return ast.parse(re.sub(r"(?<![<>=!])=(?!=)", "==", numbered).strip(), mode="eval").body


def _linear_sum(node: ast.expr, names: list[str]) -> dict[str, float]:
    """The factor of each name in an expression."""
    match node:
        case ast.Constant(value=int() | float() as number):
            return {_CONSTANT: float(number)}
        case ast.Name(id=word):
            by_word = {f"_{place}": name for place, name in enumerate(names)}
            if word not in by_word:
                raise unknown("name in a constraint:", word, sorted(names))
            return {by_word[word]: 1.0}
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return _scaled(_linear_sum(node.operand, names), -1 if isinstance(node.op, ast.USub) else 1)
        case ast.BinOp():
            left, right = _linear_sum(node.left, names), _linear_sum(node.right, names)
            if isinstance(node.op, ast.Add | ast.Sub):
                return _added(left, _scaled(right, -1 if isinstance(node.op, ast.Sub) else 1))
            if isinstance(node.op, ast.Mult) and left.keys() == {_CONSTANT}:
                return _scaled(right, left[_CONSTANT])
            if isinstance(node.op, ast.Mult | ast.Div) and right.keys() == {_CONSTANT}:
                return _scaled(left, right[_CONSTANT] if isinstance(node.op, ast.Mult) else 1 / right[_CONSTANT])
    raise SyntaxError


def _added(left: dict[str, float], right: dict[str, float]) -> dict[str, float]:
    return {name: left.get(name, 0.0) + right.get(name, 0.0) for name in left | right}


def _scaled(terms: dict[str, float], factor: float) -> dict[str, float]:
    return {name: factor * each for name, each in terms.items()}
