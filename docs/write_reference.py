"""Write docs/reference.md from the commands' own help: python docs/write_reference.py"""

import io
import os
from contextlib import redirect_stdout, suppress
from pathlib import Path

from mfkit.cli.choices import choices_text
from mfkit.cli.main import COMMANDS, main

INTRODUCTION = """# Reference

Every command, config group, option and setting, as `--help` prints them. `python docs/write_reference.py` writes this
page. [Data files](data.md) has the keys of a recipe's `data` block, [Using a model](using.md) the Python interface.

Results go to stdout, and progress and warnings to stderr. A mistake gives one message and the exit status 2."""

OVERRIDES = """## Groups, options and settings

`GROUP=OPTION` chooses an option and `GROUP.SETTING=VALUE` sets it, on the command line or in `overrides=[...]`.
A recipe takes the same keys: `dr: kpca` or `dr: {name: kpca, rank: 4}`. Overrides beat the recipe, which beats the
method. A setting that is itself an option takes a name or further settings: `fusion.fields.ridges=1`.

Choosing a group and no method varies the plain pipeline, `F-SFPCA-MA-AR1` for fields and `ar1` for scalars."""


def usage(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue().partition("\nRecipes to try")[0].strip()


if __name__ == "__main__":
    os.environ["COLUMNS"] = "120"
    sections = [f"## mfkit {command}\n\n```text\n{usage(command)}\n```" for command in COMMANDS]
    page = "\n\n".join([INTRODUCTION, *sections, OVERRIDES, f"```text\n{choices_text()}\n```\n"])
    Path(__file__).with_name("reference.md").write_text(page, "utf-8")
