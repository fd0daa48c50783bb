"""One source's runs of one quantity, as every method sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from mfkit.core.frame import Frame, Snapshots, build_frame
from mfkit.core.rows import SAME_INPUT, same_rows
from mfkit.core.subset import some_rows
from mfkit.errors import MfkitError
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import Transfer


@dataclass(frozen=True, eq=False)
class Level:
    """Distinct, finite runs in a fixed order: unit inputs `u` (n, d) and outputs `y` (n, r).

    Methods get a list of levels, most trusted first; the first is the *target*, which they predict.

    frame: turns `y` into nodal values. None once `y` is something else, such as latent coordinates.
    common: the same runs in the target's frame, after `transfer` to its mesh. None unless the pipeline asks for a
        common mesh and the meshes can be related.
    declared: the stated valid range (d, 2), NaN where none was stated.
    ignores: the input columns that this source does not depend on. `u` is 0.5 there.
    noise: variance (n,) of each output value, stated or seen in repeated runs. `exact` forbids estimating one.
    groups: a number per run; runs with one number are held out together.
    apart: why its fields cannot be carried to the target's mesh, although it has nodes.
    source_rows: the row of each run in its source.
    kept: which of the source's nodes are in `frame`, if others are masked.
    filled: which nodal values (n, m) the runs lack. `y` holds estimates there, which are no truth to judge by.
    gradients: the derivatives (n, d) of a scalar by `u`, NaN where unknown. A learner gets them as further runs.
    """

    name: str
    fidelity: float
    u: np.ndarray
    y: np.ndarray
    frame: Frame | None = None
    common: np.ndarray | None = None
    transfer: Transfer | None = None
    declared: np.ndarray | None = None
    ignores: tuple[int, ...] = ()
    noise: np.ndarray | None = None
    exact: bool = False
    groups: np.ndarray | None = None
    apart: str | None = None
    source_rows: np.ndarray | None = None
    kept: np.ndarray | None = None
    filled: np.ndarray | None = None
    gradients: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.u)

    @property
    def nodal_frame(self) -> Frame:
        """`frame`, for a level whose outputs are known to be fields."""
        assert self.frame is not None
        return self.frame

    @property
    def mesh(self) -> Mesh:
        """The nodes of its fields."""
        return self.nodal_frame.mesh

    @cached_property
    def columns(self) -> tuple[int, ...]:
        """The input columns that vary over these runs."""
        return tuple(np.flatnonzero(np.ptp(self.u, axis=0) > SAME_INPUT).tolist())

    @property
    def relevant(self) -> tuple[int, ...]:
        """The input columns that this source depends on, whether or not its runs vary them."""
        return tuple(column for column in range(self.u.shape[1]) if column not in self.ignores)

    @cached_property
    def box(self) -> np.ndarray:
        """The range (d, 2) that this source covers: as declared, else that of its runs; [0, 1] where it is ignored."""
        box = np.column_stack([self.u.min(0), self.u.max(0)])
        box[list(self.ignores)] = 0, 1
        return box if self.declared is None else np.where(np.isnan(self.declared), box, self.declared)

    def rows(self, keep: np.ndarray) -> "Level":
        """The runs at the indices, or under the mask, `keep`."""
        names = ("u", "y", "common", "noise", "groups", "source_rows", "filled", "gradients")
        per_run = {name: getattr(self, name) for name in names}
        return replace(self, **{name: values[keep] for name, values in per_run.items() if values is not None})

    def observed(self, rows: Any = slice(None), nodes: Any = slice(None)) -> np.ndarray:
        """The nodal values (rows, nodes) that the runs really have, with NaN for those that were filled in."""
        values = self.nodal_frame.at_nodes(self.y[rows], nodes)
        return values if self.filled is None else np.where(self.filled[rows][:, nodes], np.nan, values)

    def some(self, count: int) -> "Level":
        """At most `count` of the runs, drawn with a fixed seed and kept in their order."""
        return self.rows(np.sort(some_rows(len(self), count)))

    def with_outputs(self, y: np.ndarray) -> "Level":
        """The same runs with other outputs (n, any), such as latent coordinates or residuals."""
        return replace(self, y=y, frame=None, common=None, transfer=None, gradients=None)

    def compact(self) -> "Level":
        """The same runs in small coordinates. A level from a bundle has its values on the nodes instead."""
        if self.frame is None or self.frame.modes is not None:
            return self
        frame, (y,) = build_frame(self.mesh, [Snapshots(self.frame.directions(self.y), np.arange(len(self)))])
        return replace(self, y=y, frame=frame, common=None)

    def on_common_mesh(self) -> "Level":
        """The same runs with `y` in the target's frame."""
        if self.common is None:
            raise MfkitError(
                f"This method needs all sources on one mesh, but '{self.name}' cannot be carried to the most trusted "
                f"one's. {self.apart or 'Give both sources `nodes` in the same coordinates.'} "
                "Or use method=F-SFPCA-MA-AR1 or method=auto."
            )
        return replace(self.with_outputs(self.common), common=self.common)

    def find(self, u: np.ndarray) -> np.ndarray:
        """For each row of `u`, the index of the run with those inputs, or -1."""
        used = list(self.relevant)
        return same_rows(self.u[:, used], u[:, used])


def pairs(levels: Sequence[Level]) -> list[np.ndarray]:
    """For each level, the indices of the first level's runs that all the others have too."""
    found = [np.arange(len(levels[0])), *(level.find(levels[0].u) for level in levels[1:])]
    shared = np.all([index >= 0 for index in found], axis=0)
    return [index[shared] for index in found]


def run_noise(level: Level) -> np.ndarray:
    """The stated noise variance (n,) of each run, summed over its nodes."""
    return np.zeros(len(level)) if level.noise is None else level.noise * (level.mesh.size if level.frame else 1)


def thinned(level: Level, count: int, target: Level) -> Level:
    """At most `count` of the level's runs, drawn at random with a fixed seed; those that `target` shares come first."""
    if len(level) <= count:
        return level
    priority, shared = np.random.default_rng(0).random(len(level)), level.find(target.u)
    priority[shared[shared >= 0]] -= 1
    return level.rows(np.sort(np.argsort(priority)[:count]))


def unshared(level: Level, target: Level) -> Level:
    """The level's runs that `target` lacks, which no fold takes away. If those are few, all of its runs."""
    apart = level.rows(np.setdiff1d(np.arange(len(level)), level.find(target.u)))
    enough = len(apart) >= max(0.7 * len(level), 40) and apart.columns == level.columns and np.ptp(apart.y, 0).any()
    return apart if enough else level


def tiers(levels: Sequence[Level]) -> list[list[Level]]:
    """The target alone, then the other levels grouped by equal fidelity, most trusted first."""
    return [[levels[0]], *(list(tier) for _, tier in groupby(levels[1:], lambda level: level.fidelity))]


def require_runs(level: Level, count: int, needed_by: str, instead: str = "method=auto") -> None:
    """Refuse a level with fewer than `count` runs, naming a choice that would work."""
    if len(level) < count:
        raise MfkitError(
            f"{needed_by} needs at least {count} distinct runs of '{level.name}', which has {len(level)}. "
            f"Add runs, or use {instead}."
        )
