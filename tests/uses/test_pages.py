"""The commands and Python blocks of the manual, run as they are written."""

import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from mfkit.cli.main import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# (\S+\.(?:py|yaml))\n")
LEFT_OUT = re.compile(r"(git clone|cd|uv (sync|venv|tool|add)|(uv )?pip|pytest|ruff|mypy|\.ci/run|mfkit ui)\b")


def run_command(line, monkeypatch):
    words = shlex.split(line.strip().removeprefix("uv run "), comments=True)
    if not words or LEFT_OUT.match(" ".join(words)):
        return 0
    if words[0] == "python":
        with monkeypatch.context() as patch:
            patch.setattr(sys, "argv", words[1:])
            runpy.run_path(words[1], run_name="__main__")
    else:
        assert words[0] == "mfkit" and main(words[1:]) == 0, line
    return 1


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/tutorial.md", "docs/using.md", "docs/errors.md", "docs/deciding.md", "docs/handing-over.md"],
)
def test_a_page_runs(page, tmp_path, monkeypatch, brief_training):
    """A block whose first line is a comment with a file's name is saved under that name."""
    shutil.copytree(ROOT / "recipes", tmp_path / "recipes")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    names, commands = {}, 0
    for language, text in BLOCK.findall((ROOT / page).read_text(encoding="utf-8")):
        if named := FILE_NAME.match(text):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page, "exec"), names)
        elif language in ("sh", "bash", "shell"):
            commands += sum(run_command(line, monkeypatch) for line in text.replace("\\\n", " ").splitlines())
    assert commands or names, f"{page} has no example."
