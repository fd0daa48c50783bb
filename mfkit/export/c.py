"""A model as C99: one source file and its header."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mfkit.errors import MfkitError, MfkitWarning
from mfkit.export.interface import Interface, Namer, identifier, printable
from mfkit.export.loops import OPERATORS, Language, LoopWriter, Routine
from mfkit.export.templates import filled
from mfkit.files.guard import guarded
from mfkit.graph.tensor import Tensor

C = Language(
    real="double",
    integer="int",
    infinity="INFINITY",
    nan="NAN",
    truncate="(int)({0})",
    dot="dot({0} + {1}, {2} + {3}, {4})",
    ordered_dot="ordered_dot({0} + {1}, {2} + {3}, {4})",
    elementwise={
        **OPERATORS,
        **{name: f"{name}({{0}})" for name in ("exp", "log", "sqrt", "sin", "tanh")},
        "power": "pow({0}, {1})",
        "minimum": "minimum({0}, {1})",
        "maximum": "maximum({0}, {1})",
    },
)
MOST_CONSTANTS = 10_000_000  # gcc takes about 5 s and 300 MB for each million
_SMALL_STACK = 2**19  # bytes; a thread has this much on macOS, and twice as much on Windows
_LARGEST_STACK = 2**22  # half of what it has on Linux
_PER_LINE = 6


@dataclass(frozen=True, eq=False)
class CProgram:
    """The `routines` for `predict`, `predict_std` and `support`, whose names start with `prefix`, and their tables."""

    prefix: str
    routines: dict[str, Routine]
    tables: dict[str, np.ndarray]

    @staticmethod
    def of(graph: Mapping[str, Tensor], name: str) -> "CProgram":
        """The program of a `portable` graph, for a file with this `name` before its suffix."""
        prefix = identifier(name)
        if not prefix[:1].isalpha():
            prefix = identifier(f"model {prefix}")
        writer = LoopWriter(C, hurried=[graph["mean"]])
        routines = {
            "predict": writer.routine({"y": graph["mean"]}),
            "predict_std": writer.routine({"y": graph["mean"], "std": graph["std"]}),
            "support": writer.routine({"y": graph["support"]}),
        }
        return CProgram(prefix, routines, writer.tables)

    @property
    def work(self) -> int:
        """The doubles that the largest routine needs."""
        return max(routine.size for routine in self.routines.values())

    @property
    def on_stack(self) -> list[str]:
        """The routines that can do without the caller's memory."""
        return [name for name, routine in self.routines.items() if 8 * routine.size <= _LARGEST_STACK]

    def source(self, header: str) -> str:
        """The text of the .c file, which includes the file `header`."""
        tables = [("int" if v.dtype.kind == "i" else "double", name, _lines(v)) for name, v in self.tables.items()]
        code = "".join(body for routine in self.routines.values() for body in routine.bodies)
        calls = [name for name in ("dot", "ordered_dot", "minimum", "maximum") if f" {name}(" in code]
        return filled("model.c", program=self, header=header, tables=tables, calls=calls)

    def header(self, interface: Interface) -> str:
        """The text of the .h file."""
        upper, namer = self.prefix.upper(), Namer()

        def macro(*words: str) -> str:
            return namer("_".join([upper, *(identifier(word) or "X" for word in words)]))

        return filled("model.h", program=self, model=interface, PREFIX=upper, macro=macro, quoted=_quoted)


def write_c(interface: Interface, path: Path, force: bool) -> list[Path]:
    """Write `path` and the header beside it, or neither."""
    header = path.with_suffix(".h")
    if re.search(r"""["'\\?]""", path.name) or not path.name.isprintable():
        raise MfkitError(f"C cannot include a file named {header.name!r}. Use letters, digits and _.")
    interface.check_size(MOST_CONSTANTS, "C", "export it as .onnx")
    program = CProgram.of(interface.graph, path.stem)
    with guarded(header, "a C header", force) as header_draft, guarded(path, "a C file", force) as draft:
        header_draft.write_text(program.header(interface), "utf-8")
        draft.write_text(program.source(header.name), "utf-8")
    if 8 * program.work > _SMALL_STACK:
        message = (
            f"This model needs {8 * program.work / 2**20:.1f} MiB to work in, which may not fit a thread's stack. Call "
            f"{program.prefix}_predict_with and {program.prefix}_predict_std_with, which take that memory from you."
        )
        warnings.warn(message, MfkitWarning, 4)
    return [path, header]


def _lines(values: np.ndarray) -> Iterator[str]:
    for start in range(0, len(values), _PER_LINE):
        yield ", ".join(map(C.number, values[start : start + _PER_LINE].tolist()))


def _quoted(text: str) -> str:
    """A user's words for a comment. They cannot end it, open another, or form a trigraph."""
    return '"' + re.sub(r"(\*(?=/)|/(?=\*)|\?(?=\?))", r"\1 ", printable(text)) + '"'
