"""Fuse a few expensive simulations or experiments with many cheap ones into a fast model of the expensive one."""

from typing import TYPE_CHECKING, Any

from mfkit.data.source import Source
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.fitting import fit
from mfkit.model import Model, load

if TYPE_CHECKING:
    from mfkit.regressor import Regressor

__all__ = ["MfkitError", "MfkitWarning", "Model", "Regressor", "Source", "fit", "load"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """scikit-learn takes a second to import, so `Regressor` is loaded on first use."""
    if name != "Regressor":
        raise AttributeError(f"module 'mfkit' has no attribute '{name}'")
    from mfkit.regressor import Regressor

    return Regressor
