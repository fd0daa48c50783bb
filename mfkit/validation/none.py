"""No validation."""

from collections.abc import Callable
from dataclasses import dataclass

from mfkit.core.level import Level
from mfkit.validation import SCORES, Assessment, Fit, Validation


@dataclass(frozen=True)
class NoValidation(Validation):
    """Skip cross-validation. The summary then has no errors and no verdict."""

    option = "none"

    def steps(self, level: Level) -> int:
        return 0

    def assess(self, fit: Fit, advance: Callable[[], object]) -> Assessment:
        return Assessment(dict.fromkeys(SCORES))
