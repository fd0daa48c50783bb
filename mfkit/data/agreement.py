"""How a cheap source compares with the most trusted one before anything is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from mfkit.core.level import Level
from mfkit.core.rows import SAME_INPUT
from mfkit.data.dataset import Dataset
from mfkit.data.records import Record
from mfkit.errors import MfkitError
from mfkit.mesh.mesh import Mesh
from mfkit.mesh.transfer import build_transfer, extent

_MOST_NODES = 2000
_FACTORS = {
    180 / np.pi: "degrees and radians",
    25.4: "millimetres and inches",
    100: "per cent and fractions, or cm and m",
    1e3: "mm and m, or Pa and kPa",
    1e4: "counts and coefficients",
    1e5: "Pa and bar",
    1e6: "Pa and MPa, or a number given in millions",
}


@dataclass(frozen=True)
class Agreement:
    """`correlation` is that of the changes from run to run, over `compared` runs of the trusted source.

    Those are the `shared` runs or, with fewer than five of them, all in the cheap source's range, `interpolated`.
    """

    shared: int
    compared: int
    interpolated: bool
    correlation: float | None
    warnings: list[str]


def agreement(name: str, trusted: Record, cheap: Record, log: bool = False) -> Agreement:
    """`log` says that the records hold logarithms."""
    level = Level(cheap.source.name, 1, cheap.u, cheap.u, ignores=_unvaried(cheap, cheap.source.independent_of))
    match = level.find(trusted.u)
    shared, pair = int((match >= 0).sum()), f"'{trusted.source.name}' and '{cheap.source.name}'"
    try:
        ours, theirs, warnings = _on_same_nodes(trusted, cheap)
    except MfkitError as error:
        return Agreement(shared, 0, False, None, [f"'{name}' of {pair}: {error}"])
    warnings = [f"'{name}' of {pair}: {warning}" for warning in warnings]
    if ours is None or theirs is None:
        return Agreement(shared, 0, False, None, warnings)
    interpolated = shared < min(5, len(ours))
    rows, paired = _interpolated(level, theirs, trusted.u) if interpolated else (match >= 0, theirs[match[match >= 0]])
    a, b = (ours[rows], paired) if rows.sum() >= 3 else (ours, theirs)
    warnings += _unit_warnings(f"'{name}'", np.exp(a) if log else a, np.exp(b) if log else b, pair, 8)
    if rows.sum() < 3:
        return Agreement(shared, int(rows.sum()), interpolated, None, warnings)
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    size = np.linalg.norm(a) * np.linalg.norm(b)
    correlation = float((a * b).sum() / size) if size else None
    if correlation is not None and correlation < -0.8:
        warnings.append(f"'{name}' moves in opposite directions in {pair}. If their signs differ, `scale` one by -1.")
    return Agreement(shared, int(rows.sum()), interpolated, correlation, warnings)


def input_warnings(dataset: Dataset) -> list[str]:
    """Inputs whose size differs so much between sources that their units probably do."""
    trusted, warnings = dataset.sources[0], []
    for source in dataset.sources[1:]:
        for name, part in dataset.inputs.slices.items():
            if name not in (*dataset.inputs.categories, *source.independent_of, *trusted.independent_of):
                pair = f"'{trusted.name}' and '{source.name}'"
                ours, theirs = trusted.codes[:, part], source.codes[:, part]
                warnings += _unit_warnings(f"The input '{name}'", ours, theirs, pair, 15)
    return warnings


def _unvaried(record: Record, ignored: tuple[str, ...]) -> tuple[int, ...]:
    """The unit columns of inputs that a source ignores, which sit at 0.5."""
    return tuple(np.flatnonzero(np.isclose(record.u, 0.5).all(axis=0)).tolist()) if ignored else ()


def _on_same_nodes(trusted: Record, cheap: Record) -> tuple[np.ndarray | None, np.ndarray | None, list[str]]:
    """Both sources' values (n, m) at an even sample of the trusted one's nodes."""
    nodes = slice(None, None, -(-trusted.mesh.size // _MOST_NODES))
    ours = trusted.snapshots.block(nodes).astype(float)
    if trusted.mesh.matches(cheap.mesh):
        return ours, cheap.snapshots.block(nodes).astype(float), []
    if trusted.mesh.nodes is None or cheap.mesh.nodes is None:
        return None, None, []
    transfer = build_transfer(cheap.mesh, trusted.mesh)
    warnings = [transfer.warning] if transfer.warning else _mesh_warnings(trusted.mesh, cheap.mesh)
    return ours, replace(cheap.snapshots, transfer=transfer).block(nodes).astype(float), warnings


def _mesh_warnings(a: Mesh, b: Mesh) -> list[str]:
    assert a.nodes is not None and b.nodes is not None
    ours, theirs = extent(a.nodes), extent(b.nodes)
    close = any(abs(theirs - factor * ours) < 0.02 * theirs for factor in (25.4, 100, 1 / 0.3048, 1 / 0.0254))
    return [f"the meshes span {ours:.3g} and {theirs:.3g}, so their units may differ."] if close else []


def _interpolated(level: Level, values: np.ndarray, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which rows of `u` lie in the level's range, and its values there."""
    from scipy.interpolate import RBFInterpolator

    used = list(level.columns)
    rows = ((u >= level.box[:, 0] - SAME_INPUT) & (u <= level.box[:, 1] + SAME_INPUT)).all(axis=1)
    if not used or not rows.any():
        return np.zeros(len(u), bool), values[:0]
    through = RBFInterpolator(level.u[:, used], values, neighbors=min(len(values), 100), kernel="linear")
    return rows, through(u[rows][:, used])


def _unit_warnings(what: str, a: np.ndarray, b: np.ndarray, pair: str, least: float) -> list[str]:
    sizes = sorted(float(np.abs(values).max()) for values in (a, b))
    spans = sorted(float(np.ptp(values)) for values in (a, b))
    ranges = f"{what} spans {a.min():.4g} to {a.max():.4g} and {b.min():.4g} to {b.max():.4g} in {pair}"
    if abs(abs(a.mean() - b.mean()) - 273.15) < 15 and spans[1] < min(200, 2 * spans[0]):
        return [f"{ranges}: likely a unit mismatch, as between kelvin and Celsius. `offset` mends that."]
    if sizes[0] == 0 or sizes[1] < least * sizes[0]:
        return []
    factor = min(_FACTORS, key=lambda known: abs(np.log(sizes[1] / sizes[0] / known)))
    like = f", as between {_FACTORS[factor]}" if abs(np.log(sizes[1] / sizes[0] / factor)) < 0.5 else ""
    return [f"{ranges}: likely a unit mismatch{like}. `scale` mends that."]
