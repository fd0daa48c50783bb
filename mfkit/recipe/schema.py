"""The keys of a recipe's data block, and the values that each takes. docs/data.md says what they mean."""

from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StringConstraints,
    model_validator,
)

from mfkit.checking import CONFIG, UnknownKey, checked

T = TypeVar("T")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _flag_as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _different(names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"a list that has '{name}' only once")
    return names


def _not_zero(number: float) -> float:
    if number == 0:
        raise ValueError("a number other than 0")
    return number


def _low_and_high(ends: list[float]) -> list[float]:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("[low, high]")
    return ends


def _some_files(files: list[Any]) -> list[Any]:
    if not files or any(file.path is None for file in files):
        raise ValueError("a file, or a list of files such as {path: m03.dat, constants: {mach: 0.3}}")
    return files


def _path_alone(value: Any) -> Any:
    """`cfd.csv` stands for `{path: cfd.csv}`."""
    return {"path": value} if isinstance(value, str) else value


def _zones_as_labels(value: Any) -> Any:
    """`[wing, tail]` stands for `{wing: wing, tail: tail}`."""
    return {str(zone): str(zone) for zone in value} if isinstance(value, list) else value


def _reduction(value: Any) -> Any:
    if not isinstance(value, Mapping) and value not in ("last", "mean"):
        raise ValueError("last, mean, or {mean_from: TIME}")
    return value or "mean"


def _solution_time(value: Any) -> Any:
    if value != "all" and (isinstance(value, bool) or not isinstance(value, int | float)):
        raise ValueError("a number, or all")
    return value if value == "all" else float(value)


def _delimiter_by_name(value: Any) -> Any:
    return {"\t": "tab", " ": "space"}.get(str(value), value)


OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[OneOrMore[Name], AfterValidator(_different)]
Number = Annotated[float, BeforeValidator(_flag_as_text)]
Positive = Annotated[Number, Field(gt=0)]
NumberOrName = Annotated[StrictFloat | Name, BeforeValidator(_flag_as_text)]
Interval = Annotated[OneOrMore[Number], AfterValidator(_low_and_high)]
Bounds = dict[Name, Interval] | list[Interval]


class Block(BaseModel):
    """A mapping with known keys. A key without a value counts as absent."""

    model_config = CONFIG

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        if not isinstance(value, Mapping):
            return value
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value:
            if key not in known:
                raise UnknownKey(key, known)
        return {key: item for key, item in value.items() if item is not None}


class Condition(Block):
    min: Number | None = None
    max: Number | None = None
    excluded: OneOrMore[NumberOrName] | None = Field(None, alias="not")


class Mean(Block):
    mean_from: Number | None = None
    time: Name | None = None


class ReadingKeys(Block):
    """How a file is read. Each key is also a field of `mfkit.readers.reading.Reading`, which the readers get."""

    rename: dict[Name, Name] | None = None
    scale: dict[Name, Annotated[Number, AfterValidator(_not_zero)]] | None = None
    offset: dict[Name, Number] | None = None
    where: dict[Name, Condition | OneOrMore[NumberOrName]] | None = None
    constants: dict[Name, NumberOrName] | None = None
    independent_of: Names | None = None
    files: Names | None = None
    coordinates: Names | None = None
    zones: Annotated[Name | dict[Name, NumberOrName], BeforeValidator(_zones_as_labels)] | None = None
    reduce: Annotated[Mean | str, BeforeValidator(_reduction)] | None = None
    time: Annotated[float | str, BeforeValidator(_solution_time)] | None = None
    sheet: Name | None = None
    columns: Names | None = None
    delimiter: Annotated[Literal[",", ";", "|", "tab", "space"], BeforeValidator(_delimiter_by_name)] | None = None
    decimal: Literal[".", ","] | None = None
    group: Name | None = None
    std: NumberOrName | dict[Name, NumberOrName] | None = None
    gradients: dict[Name, dict[Name, Name] | Names] | Names | None = None
    weights: Name | dict[Name, Name] | None = None


class File(ReadingKeys):
    path: Name | None = None


Files = Annotated[OneOrMore[Annotated[File, BeforeValidator(_path_alone)]], AfterValidator(_some_files)]


class SourceBlock(ReadingKeys):
    path: Files | None = None
    fidelity: Positive | None = None
    cost: Positive | None = None
    bounds: Bounds | None = None
    trusted: StrictBool | OneOrMore[StrictInt | str] | None = None


class TestBlock(ReadingKeys):
    path: Files | None = None
    source: Name | None = None


class DataBlock(Block):
    inputs: Names | None = None
    outputs: Names | None = None
    categories: Names | None = None
    sources: dict[Name, Annotated[SourceBlock, BeforeValidator(_path_alone)]] | None = None
    test: Annotated[TestBlock, BeforeValidator(_path_alone)] | None = None
    bounds: Bounds | None = None
    integers: Names | None = None
    periodic: dict[Name, Positive] | None = None
    constraints: Names | None = None
    units: dict[Name, Name] | None = None
    transform: Name | dict[Name, Name] | None = None
    output_mesh: Name | None = None


def checked_data(block: Any) -> dict[str, Any]:
    """The keys that `block` gives, as plain JSON data."""
    return checked(DataBlock, block, "data").model_dump(by_alias=True, exclude_unset=True)
