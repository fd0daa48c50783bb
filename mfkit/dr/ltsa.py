"""Local tangent space alignment (Zhang and Zha)."""

from dataclasses import dataclass

import numpy as np

from mfkit.dr.linear import signed
from mfkit.dr.neighbours import LocalMap, Manifold, Unrolled


@dataclass(frozen=True)
class Ltsa(Manifold):
    """Latents that join up the tangent planes of each source's snapshots, with the most even stretch."""

    option = "ltsa"

    def links(self, neighbour: np.ndarray) -> np.ndarray:
        return neighbour.T @ neighbour

    def unroll(self, snapshots: np.ndarray, distances: np.ndarray, near: np.ndarray, count: int) -> Unrolled:
        from sklearn.manifold import locally_linear_embedding

        q = near.shape[1]
        latents, _ = locally_linear_embedding(
            snapshots, n_neighbors=q, n_components=count, method="ltsa", eigen_solver="dense"
        )
        latents = latents * signed(latents)
        stretch = np.linalg.norm(latents[:, None] - latents[near], axis=2) / np.take_along_axis(distances, near, 1)
        return Unrolled(float((stretch / stretch.mean()).var()), latents, LocalMap(snapshots, latents, q), q)
