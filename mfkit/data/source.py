"""A source as the user states it. `mfkit.data.dataset` checks it against the others."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Source:
    """The runs of one solver or experiment.

    inputs: an array (n, d) or (n,), a DataFrame, or a mapping of names to columns. A column of text is a category.
    outputs: an array (n,) or (n, m), which is one quantity, or a DataFrame or mapping of names to such arrays.
        NaN marks a missing value. A run that is mostly NaN, or has inf, has failed and is left out of that quantity.
    fidelity: positive; higher is more trusted, equal means unranked. Only a lone source may go without.
    nodes, cells, weights: coordinates (m, k), connectivity (c, corners; pad short rows with -1) and area or volume (m,)
        of a field's nodes. Each is one array for all fields, or a mapping from quantity names.
    cell_types: VTK's number for the type of all cells or of each (c,), such as 24 for quadratic tetrahedra, or a
        mapping of them. Without it, cells are linear and their type is guessed from their corners.
    zones: a label per node (m,), or a mapping of them. Values are never transferred between zones.
    on_cells: True, or a mapping of that, for a field with a value for each cell. Weights and zones are then the cells'.
    times: the times (t,) of a field that is given at each of them, as (n, t, m), or a mapping of those.
    coordinates: names for the nodes' coordinates and then the time, or a mapping of them. The default is x, y, z and t.
    bounds: the range in which the source is valid, as (d, 2) or a mapping of input names to (low, high).
    cost: of one run, in any unit that all sources share.
    std: stated noise, as one number or one per run, or a mapping of those from quantity names. 0 declares it exact.
    gradients: a scalar's derivatives by the inputs, as (n, d) in the order of `inputs` or as columns named for them; or
        a mapping of those from quantity names. NaN marks a derivative that is not known.
    group: a label per run. Runs with one label (a polar, a specimen) are held out together.
    labels: what messages and reports call each run, such as its file's name. The default is "row 1", "row 2" and so on.
    trusted: runs that are never doubted as outliers: their rows, counted from 0, or their labels; or True for all.
    constants: inputs that this source lacks because it was run at one value of them.
    independent_of: inputs that this source lacks because they do not affect it.

    Where each run has a mesh or a time axis of its own, give the outputs as a list with an array for each run, or None
    for a failed one, and likewise `nodes` and whichever of the other arrays differ. A history's nodes are its times.
    """

    inputs: Any
    outputs: Any
    _: KW_ONLY
    name: str = "source"
    fidelity: float | None = None
    nodes: Any = None
    cells: Any = None
    cell_types: Any = None
    weights: Any = None
    zones: Any = None
    on_cells: Any = False
    times: Any = None
    coordinates: Any = None
    bounds: Any = None
    cost: float | None = None
    std: Any = None
    gradients: Any = None
    group: Any = None
    labels: Any = None
    trusted: Any = None
    constants: Mapping[str, float | str] = field(default_factory=dict)
    independent_of: Sequence[str] = ()

    def __repr__(self) -> str:
        return f"<mfkit.Source {self.name}, fidelity {self.fidelity}>"
