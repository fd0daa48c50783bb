"""The `aligner` group: moving the cheap sources' latents into the target's frame before a surrogate is fitted."""

from mfkit.data.contract import Option
from mfkit.data.level import Level


class Aligner(Option):
    """An option of the `aligner` group."""

    @property
    def resizes(self) -> bool:
        """Whether it accepts levels whose number of latents is not the target's."""
        return False

    def check(self, level: Level, target: Level) -> None:
        """Refuse, from their inputs alone, levels that it cannot align."""

    def align(self, level: Level, target: Level) -> Level:
        """`level` with its latents in the frame of `target`'s."""
        raise NotImplementedError
