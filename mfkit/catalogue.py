"""The closed table of classes that a recipe may name and a bundle may hold: the frozen dataclasses of a few packages.

Adding a file to one of them is all it takes to register its classes. No name from outside is ever imported.
"""

from functools import cache
from importlib import import_module
from pathlib import Path

PACKAGES = ("data", "gp", "dr", "aligners", "surrogates", "residuals", "fusion", "decomposition", "validation")


@cache
def classes() -> dict[str, type]:
    """Each class by its bare name, which must be unique."""
    table: dict[str, type] = {}
    root = Path(__file__).parent
    for path in sorted(path for package in PACKAGES for path in (root / package).rglob("*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        module = import_module(".".join(["mfkit", *parts]).removesuffix(".__init__"))
        for name, value in vars(module).items():
            own = isinstance(value, type) and value.__module__ == module.__name__ and not name.startswith("_")
            if own and hasattr(value, "__dataclass_fields__") and table.setdefault(name, value) is not value:
                raise TypeError(f"{module.__name__} and {table[name].__module__} both define {name}")
    return table


def shipped(name: str) -> Path:
    """The folder `conf` or `recipes`: inside the package when installed from a wheel, else beside it."""
    here = Path(__file__).resolve().parent
    return here / "_data" / name if (here / "_data" / name).is_dir() else here.parent / name
