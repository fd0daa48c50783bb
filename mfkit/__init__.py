"""Fuse a few expensive simulations or experiments with many cheap ones into a fast model of the expensive one."""

from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.fitting import fit
from mfkit.model import Model, load

__all__ = ["MfkitError", "MfkitWarning", "Model", "Source", "fit", "load"]
__version__ = "0.1.0"
