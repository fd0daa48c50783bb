"""What a bundle holds."""

from dataclasses import dataclass
from typing import Any

from mfkit.bundle.summary_types import Summary
from mfkit.core.quantity import Quantity
from mfkit.data.geometry.geometry import Geometry
from mfkit.data.inputs import Inputs
from mfkit.data.records import SourceFacts
from mfkit.errors import MfkitError
from mfkit.validation import HeldOut


@dataclass(frozen=True, eq=False, repr=False)
class Contents:
    """The data of a `Model`. `sources` are most trusted first, and `reading` says how their files were read.

    `geometry` has an entry for each field, but not for the quantities that only say how a mesh moves.
    """

    space: Inputs
    sources: tuple[SourceFacts, ...]
    quantities: dict[str, Quantity]
    held_out: dict[str, HeldOut]
    reading: dict[str, Any]
    summary: Summary
    geometry: dict[str, Geometry]

    @property
    def has_runs(self) -> bool:
        """False once it was saved with `data=False`, which leaves out the outputs of its runs."""
        return self.summary.get("has_runs", True)

    def require_runs(self, purpose: str) -> None:
        """Refuse a model without the outputs of its runs."""
        if not self.has_runs:
            raise MfkitError(
                f"{purpose} needs the outputs of the runs, and this model was saved without them (data=False). "
                "Use a bundle that has them."
            )
