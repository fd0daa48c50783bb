"""Planned runs as a table."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from mfkit.analysis.fitted import Names
from mfkit.data.inputs import Inputs
from mfkit.data.relations import texts_of
from mfkit.errors import MfkitError, unknown

if TYPE_CHECKING:
    from pandas import DataFrame


def check_amount(value: object, what: str) -> None:
    """Refuse a cost or budget that is not a positive number."""
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise MfkitError(f"{what} must be a number above 0, not {value!r}.")


def run_table(space: Inputs, runs: Sequence[tuple[str, np.ndarray]], costs: Mapping[str, float]) -> "DataFrame":
    """A row per source and codes (c,) in `runs`: first `source`, then the inputs, last `cost`.

    Those two get an underscore after them if an input has their name.
    """
    from pandas import DataFrame

    names, codes = zip(*runs, strict=True)
    source, cost = (f"{word}_" if word in space.names else word for word in ("source", "cost"))
    return DataFrame({source: names, **space.decode(np.array(codes)), cost: [float(costs[name]) for name in names]})


def priced(stated: Mapping[str, float | None], given: Mapping[str, float], allowed: Names) -> dict[str, float]:
    """The cost of each source that may be run: as `given`, else as `stated`, else 1 if it is the only one."""
    names = texts_of(allowed, "sources") or list(stated)
    for name in (*given, *names):
        if name not in stated:
            raise unknown("source", name, stated)
    for name, cost in given.items():
        check_amount(cost, f"The cost of '{name}'")
    costs = {name: given.get(name, stated[name]) for name in names}
    counted = len(costs) == 1 and not given and not any(stated.values())
    if not counted and (lacking := [name for name, cost in costs.items() if cost is None]):
        raise MfkitError(
            f"The cost of a run is not known for {', '.join(lacking)}. Give each source a `cost` in the recipe, or use "
            f"--cost {' '.join(f'{name}=COST' for name in lacking)} (`costs` in Python). If a source cannot be run "
            "again, name the others with --sources."
        )
    return {name: float(cost or 1) for name, cost in costs.items()}
