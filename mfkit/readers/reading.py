"""How one source is read."""

from dataclasses import dataclass, field, fields, replace
from typing import Any


@dataclass(frozen=True)
class Reading:
    """The names to look for, and a source's reading keys as `mfkit.recipe.schema.ReadingKeys` checks them.

    All names but the keys of `rename` are those after renaming. `known_coordinates` are the names that a model has
    for the coordinates of each of its fields.
    """

    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    rename: dict[str, str] = field(default_factory=dict)
    scale: dict[str, float] = field(default_factory=dict)
    offset: dict[str, float] = field(default_factory=dict)
    where: dict[str, Any] = field(default_factory=dict)
    constants: dict[str, float | str] = field(default_factory=dict)
    independent_of: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    coordinates: list[str] = field(default_factory=list)
    zones: str | dict[str, float | str] | None = None
    reduce: str | dict[str, Any] | None = None
    time: float | str | None = None
    sheet: str | None = None
    columns: list[str] = field(default_factory=list)
    delimiter: str | None = None
    decimal: str | None = None
    group: str | None = None
    std: Any = None
    gradients: Any = None
    weights: Any = None
    known_coordinates: list[tuple[str, ...]] = field(default_factory=list)

    def in_file(self, names: list[str]) -> list[str]:
        """What the file calls these names."""
        before = {new: old for old, new in self.rename.items()}
        return [before.get(name, name) for name in names]

    def of_table_of_runs(self) -> "Reading":
        """Without the keys that, with `files`, describe each run's file."""
        return replace(self, columns=[], delimiter=None, decimal=None, zones=None) if self.files else self

    @property
    def wanted(self) -> list[str]:
        """Names that mark a file's header."""
        return self.in_file([*self.inputs, *self.outputs, *self.files, *self.coordinates])


#: The fields that a source sets. The others hold for the whole recipe.
KEYS = tuple(
    each.name for each in fields(Reading) if each.name not in ("inputs", "outputs", "categories", "known_coordinates")
)
