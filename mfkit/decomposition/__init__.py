"""The `decomposition` group: splitting the input space by which sources cover it.

The setting `pipeline` is filled from the `fusion` group.
"""

from dataclasses import dataclass, field

from mfkit.auto.options import Auto
from mfkit.core.contract import Learner
from mfkit.fusion import Pipeline


@dataclass(frozen=True)
class Decomposition(Learner):
    """An option of the `decomposition` group."""

    pipeline: Pipeline = field(default_factory=Auto)

    @property
    def common_mesh(self) -> bool:
        return self.pipeline.common_mesh
