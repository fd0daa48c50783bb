"""Carrying fields from one mesh to another."""

from dataclasses import dataclass

import numpy as np

from mfkit.data.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Transfer:
    """Each target node is a weighted sum of source nodes: `index` and `weight` are (m_target, terms).

    `distance` is the farthest that a target node lies from the source mesh. `warning` is set if they do not overlap.
    """

    index: np.ndarray
    weight: np.ndarray
    distance: float
    warning: str | None = None

    def apply(self, fields: np.ndarray) -> np.ndarray:
        """Fields (n, m_source) as (n, m_target), in the same precision."""
        out = np.zeros((len(fields), len(self.index)), fields.dtype)
        for index, weight in zip(self.index.T, self.weight.T, strict=True):
            out += fields[:, index] * weight.astype(fields.dtype)
        return out


def build_transfer(source: Mesh, target: Mesh, kind: str = "nearest") -> Transfer:
    """The transfer between two meshes that both have nodes."""
    from scipy.spatial import cKDTree

    distance, index = cKDTree(source.nodes).query(target.nodes)
    return Transfer(index[:, None], np.ones((target.size, 1)), float(distance.max()))
