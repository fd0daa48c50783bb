"""A benchmark's results on disk. Each process appends to a file of its own, so several may fill one folder."""

import json
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mfkit.errors import MfkitError
from mfkit.export.write import write_table
from mfkit.files.guard import guarded

Row = dict[str, Any]

BENCHMARK = "a benchmark's result"
DESIGN = ("case", "quantity", "per_input", "ratio", "repeat")
_SIZES = ("n_hf", "n_lf", "n_test")
RESULTS = (*DESIGN, *_SIZES, "method", "cheap_field", "rms", "e_norm", "e_dr", "e_ism", "latents", "seconds", "failure")
DECAY = (*DESIGN, *_SIZES, "snapshots", "modes", "left_out")


class Ledger:
    """An entry is a design, a method (None for the decay of the modes), the data's digest, and the rows they gave."""

    def __init__(self, folder: Path, release: str, force: bool = False) -> None:
        self.folder, self.release, self.force = folder, release, force
        self._own = folder / "ledger" / f"{secrets.token_hex(6)}.jsonl"
        self._entries = self._read()

    def check(self, case: str, digest: str) -> None:
        """Refuse to mix results on different data."""
        if any(entry["case"] == case and entry["digest"] != digest for entry in self._entries.values()):
            raise MfkitError(
                f"{self.folder} holds results for '{case}' on other data. Choose another folder with --out."
            )

    def has(self, design: Row, method: str | None) -> bool:
        """An entry of another release does not count, since the method may have changed."""
        return self._entries.get(_key({**design, "method": method}), {}).get("release") == self.release

    def add(self, design: Row, method: str | None, rows: Sequence[Row]) -> None:
        """It replaces any earlier entry for them."""
        entry = {**design, "method": method, "release": self.release, "time": time.time(), "rows": rows}
        try:
            self._own.parent.mkdir(parents=True, exist_ok=True)
            with self._own.open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")
        except OSError as error:
            raise MfkitError(f"Cannot write in {self.folder}: {error.strerror}. Choose another with --out.") from None
        self._entries[_key(entry)] = entry

    def tables(self) -> tuple[list[Row], list[Row]]:
        """The rows of `RESULTS` and of `DECAY` from all processes, which are also written as CSV files."""
        entries = sorted(self._read().items(), key=lambda item: (*item[0][:-1], item[0][-1] or ""))
        rows = [entry | row for _, entry in entries for row in entry["rows"]]
        results = [{name: row.get(name) for name in RESULTS} for row in rows if row["method"]]
        decay = [{name: row[name] for name in DECAY} for row in rows if not row["method"]]
        for name, table in (("results", results), ("decay", decay)):
            if table:
                with guarded(self.folder / f"{name}.csv", BENCHMARK, self.force) as draft:
                    write_table(draft, {key: [row[key] for row in table] for key in table[0]})
        return results, decay

    def _read(self) -> dict[tuple[Any, ...], Row]:
        entries = []
        for path in self._own.parent.glob("*.jsonl"):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):  # the last line of a process that was killed
                    entries.append(json.loads(line))
        return {_key(entry): entry for entry in sorted(entries, key=lambda entry: entry["time"])}


def _key(entry: Row) -> tuple[Any, ...]:
    return tuple(entry[name] for name in (*DESIGN, "method"))
