"""A model of scalars as an FMI 2.0 unit for co-simulation and model exchange: its C, and a binary of that."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import uuid
import warnings
import zipfile
from dataclasses import dataclass
from pathlib import Path

from mfkit.errors import MfkitError, MfkitWarning
from mfkit.export.c import MOST_CONSTANTS, CProgram
from mfkit.export.interface import Interface, Namer, printable
from mfkit.export.templates import filled
from mfkit.files.guard import guarded
from mfkit.readers.guards import require


@dataclass(frozen=True)
class Variable:
    """Its value reference is its place among all variables. `kind` is Real or Integer. Only an input has a `start`."""

    name: str
    description: str
    unit: str = ""
    kind: str = "Real"
    start: float | None = None


def write_fmu(interface: Interface, path: Path, force: bool) -> list[Path]:
    """FMPy supplies the standard's headers, and the names that it gives to platforms."""
    if fields := [output.name for output in interface.outputs if output.size > 1]:
        raise MfkitError(
            f"An FMU holds scalars, and '{fields[0]}' is a field. Choose scalars with --only (in Python, only=), or "
            "export it as .c or .onnx."
        )
    interface.check_size(MOST_CONSTANTS, "an FMU", "export it as .onnx")
    fmpy = require("fmpy", "fmu", "Writing an FMU")
    program = CProgram.of(interface.graph, path.stem)
    with guarded(path, "an FMU", force) as draft, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "sources").mkdir()
        for name, text in _texts(interface, program).items():
            (folder / name).write_text(text, "utf-8")
        binary = folder / "binaries" / fmpy.platform / f"{program.prefix}{fmpy.sharedLibraryExtension}"
        _compile(sorted(folder.glob("sources/*.c")), Path(fmpy.__path__[0], "c-code"), binary)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for file in sorted(each for each in folder.rglob("*") if each.is_file()):
                archive.write(file, file.relative_to(folder))
    return [path]


def _texts(interface: Interface, program: CProgram) -> dict[str, str]:
    """The description and the sources, by their paths in the FMU."""
    stem, variables = f"{program.prefix}_model", _variables(interface)
    header, source = program.header(interface), program.source(f"{stem}.h")
    guid = uuid.UUID(bytes=hashlib.sha256((header + source).encode()).digest()[:16])
    shared = {"prefix": program.prefix, "guid": f"{{{guid}}}", "variables": variables}
    return {
        "modelDescription.xml": filled("fmu.xml", origin=printable(interface.origin), **shared),
        f"sources/{stem}.h": header,
        f"sources/{stem}.c": source,
        f"sources/{program.prefix}_fmi.c": filled("fmu.c", **shared),
    }


def _variables(interface: Interface) -> list[Variable]:
    """The inputs, the means, their standard deviations and the support. The user's names come first in a clash."""
    namer, variables = Namer(), []

    def add(
        name: str, description: str, unit: str | None = None, kind: str = "Real", start: float | None = None
    ) -> None:
        unique = namer(printable(name).strip() or "unnamed")
        variables.append(Variable(unique, printable(description), printable(unit or "").strip(), kind, start))

    for each in interface.inputs:
        if each.range:
            low, high = each.range
            middle = (low + high) / 2
            add(each.name, f"From {low:.10g} to {high:.10g}", each.unit, start=middle // 1 if each.integer else middle)
        else:
            add(each.name, _numbered(each.categories or []), kind="Integer", start=0)
    for output in interface.outputs:
        add(output.name, "The prediction", output.unit)
    for output in interface.outputs:
        add(f"{output.name}_std", f"The standard deviation of {output.name}", output.unit)
    add("support", f"The most trusted source with data nearby: {_numbered(['none', *interface.sources])}")
    return variables


def _numbered(words: list[str]) -> str:
    return ", ".join(f"{number} = {word}" for number, word in enumerate(words))


def _compile(sources: list[Path], headers: Path, binary: Path) -> None:
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        message = f"There is no C compiler '{compiler[0]}', so the FMU holds sources only. Name one in the variable CC."
        warnings.warn(message, MfkitWarning, 5)
        return
    binary.parent.mkdir(parents=True)
    flags = ["-std=c99", "-O2", "-shared", "-fPIC", "-fvisibility=hidden", f"-I{headers}"]
    done = subprocess.run(
        [*compiler, *flags, *sources, "-o", binary, "-lm"], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise MfkitError(
            f"'{compiler[0]}' could not compile the FMU. Name gcc or clang in the variable CC. It said: "
            f"{done.stderr.strip()[-1000:]}"
        )
