"""Units that files state in a header or a units row, as far as needed to notice that two of them differ."""

import math

from mfkit.errors import MfkitError

_SIZES = [
    {"rad": 1, "radian": 1, "radians": 1, **dict.fromkeys(("deg", "°", "degree", "degrees"), math.pi / 180)},
    {"m": 1, "cm": 0.01, "mm": 0.001, "km": 1000, "in": 0.0254, "ft": 0.3048},
    {"Pa": 1, "hPa": 100, "kPa": 1e3, "MPa": 1e6, "GPa": 1e9, "bar": 1e5, "mbar": 100, "psi": 6894.757293168},
    {"N": 1, "kN": 1000, "lbf": 4.4482216152605},
    {"m/s": 1, "km/h": 1 / 3.6, "kt": 1852 / 3600, "ft/s": 0.3048},
    {"s": 1, "seconds": 1, "ms": 0.001, "min": 60, "minutes": 60, "h": 3600, "hours": 3600, "days": 86400},
    {"kg": 1, "g": 0.001, "lb": 0.45359237},
]
_ZEROS = {"K": 0, "°C": 273.15, "degC": 273.15}


def check_units(name: str, unit: str | None, where: str, expected: str | None, reference: str) -> None:
    """Refuse a column in `unit` where `reference` has it in another unit of the same kind."""
    remedy = None
    if unit in _ZEROS and expected in _ZEROS and _ZEROS[unit] != _ZEROS[expected]:
        remedy = f"offset: {{{name}: {_ZEROS[unit] - _ZEROS[expected]:g}}}"
    for sizes in _SIZES:
        if unit in sizes and expected in sizes and sizes[unit] != sizes[expected]:
            remedy = f"scale: {{{name}: {sizes[unit] / sizes[expected]:.15g}}}"
    if remedy:
        raise MfkitError(
            f"{where} gives '{name}' in {unit}, but {reference} has it in {expected}. "
            f"Convert it; in a recipe, `{remedy}` on that source or file does so."
        )
