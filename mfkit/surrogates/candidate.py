"""What a surrogate needs in order to stand in a selection pool."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mfkit.core.contract import Predictor
from mfkit.core.level import Level
from mfkit.core.reuse import fitted_once
from mfkit.gp.fitting import independent_columns
from mfkit.surrogates import Surrogate
from mfkit.surrogates.gpr import Gpr


class Candidate(Surrogate):
    """A surrogate whose leave-one-out residuals need no refit."""

    @property
    def label(self) -> str:
        """Its name in the summary."""
        return self.option

    def eligible(self, levels: Sequence[Level]) -> bool:
        """Whether the target has enough runs, and varied enough, for leaving one out to mean something."""
        raise NotImplementedError


@dataclass(frozen=True)
class Linking(Candidate):
    """A candidate whose trend holds an emulator of each cheap source. The sources need no order and no shared runs.

    emulator: the surrogate of each cheap source. By default it is kriging, or inside `select` the best of its pool.
    """

    emulator: Surrogate | None = None

    def emulate(self, levels: Sequence[Level]) -> tuple[Predictor, ...]:
        """An emulator for each cheap level."""
        emulator = self.emulator or Gpr()
        return tuple(fitted_once(emulator, level, lambda each: emulator.fit([each])) for level in levels[1:])

    def determines(self, levels: Sequence[Level], terms: np.ndarray) -> bool:
        """Whether the target's runs determine a trend of the emulators and the polynomial `terms` (n, p)."""
        means = [model.mean(levels[0].u) for model in self.emulate(levels)]
        columns = range(levels[0].y.shape[1])
        return all(well_posed(np.column_stack([terms, *(mean[:, j] for mean in means)])) for j in columns)


def well_posed(trend: np.ndarray) -> bool:
    """Whether `trend` (n, p) has full column rank and two rows to spare."""
    return trend.shape[1] <= len(trend) - 2 and len(independent_columns(trend)) == trend.shape[1]
