"""No surrogate."""

from dataclasses import dataclass

from mfkit.surrogates import Surrogate


@dataclass(frozen=True)
class NoSurrogate(Surrogate):
    """For fusion=mapping with dr=gpca, which fills in the field by least squares and needs no regression."""

    option = "none"
