"""From a source's files to a `Source`."""

from pathlib import Path
from typing import Any

from mfkit.data.source import Source
from mfkit.io.formats import read_table
from mfkit.io.reading import Reading


def read_source(name: str, spec: dict[str, Any], base: Path, reading: Reading) -> tuple[Source, list[str]]:
    table = read_table(base / spec["path"][0]["path"], reading)
    inputs = {key: table.input(key) for key in reading.inputs or table.arrays["input_names"] if table.find(key)}
    outputs = {key: table.numbers(key) for key in reading.outputs or ["outputs"] if table.find(key)}
    source = Source(
        inputs,
        outputs,
        name=name,
        nodes=table.arrays.get("nodes"),
        cells=table.arrays.get("cells"),
        group=table.labels(reading.group) if reading.group else None,
        **{key: spec[key] for key in ("fidelity", "cost", "bounds", "constants", "independent_of") if key in spec},
    )
    return source, list(table.notes)
