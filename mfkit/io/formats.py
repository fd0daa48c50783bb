"""Which reader a file goes to: binary formats by suffix, text by what it holds."""

import re
from pathlib import Path

from mfkit.errors import MfkitError
from mfkit.io import arrays, meshes, plots, records
from mfkit.io.delimited import read_delimited
from mfkit.io.guards import opening, read_text
from mfkit.io.reading import Reading
from mfkit.io.table import Table

_ARRAY_LOADERS = {
    ".npz": arrays.load_numpy,
    ".npy": arrays.load_numpy,
    ".mat": arrays.load_matlab,
    ".h5": arrays.load_hdf5,
    ".hdf5": arrays.load_hdf5,
    ".zarr": arrays.load_zarr,
    ".zip": arrays.load_zarr,
}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')


def read_table(path: Path, reading: Reading) -> Table:
    """A file as it is, before any renaming, scaling or filter."""
    suffix = path.suffix.lower()
    if suffix in _ARRAY_LOADERS:
        return arrays.tabulate_arrays(path, _ARRAY_LOADERS[suffix](path), reading)
    if suffix in WORKBOOKS:
        return records.read_workbook(path, reading)
    if suffix in (".parquet", ".pq"):
        return records.read_parquet(path)
    if suffix in meshes.VTK_SUFFIXES + meshes.MESHIO_SUFFIXES or meshes.is_foam_case(path):
        return meshes.read_mesh(path, reading)
    if suffix == ".szplt" or (suffix == ".plt" and _starts_with(path, b"#!TDV")):
        raise MfkitError(f"{path} is binary Tecplot, which is not read. Export it as Tecplot ASCII or VTK.")
    text = read_text(path)
    head = text[:20_000]
    if _JSON.match(head):
        return records.read_json(path, text)
    if plots.TECPLOT.search(head):
        return plots.read_tecplot(str(path), text, reading)
    if plots.FLUENT.search(head):
        return plots.read_fluent(str(path), text, reading)
    return read_delimited(str(path), text, reading)


def _starts_with(path: Path, mark: bytes) -> bool:
    with opening(path, "Tecplot"), path.open("rb") as file:
        return file.read(len(mark)) == mark
