"""Which reader a file goes to."""

from pathlib import Path

from mfkit.io import arrays
from mfkit.io.delimited import read_delimited
from mfkit.io.guards import read_text
from mfkit.io.reading import Reading
from mfkit.io.table import Table


def read_table(path: Path, reading: Reading) -> Table:
    if path.suffix.lower() == ".npz":
        return arrays.tabulate_arrays(path, arrays.load_numpy(path), reading)
    return read_delimited(str(path), read_text(path), reading)
