"""The `aligner` group: moving the cheap sources' latents into the target's frame before a surrogate is fitted."""

from mfkit.data.contract import Option
from mfkit.data.level import Level


class Aligner(Option):
    """An option of the `aligner` group."""

    def align(self, level: Level, target: Level) -> Level:
        """`level` with its latents in the frame of `target`'s."""
        raise NotImplementedError
