"""Write docs/reference.md, docs/python.md and each option's file in conf/: python docs/write_reference.py"""

import inspect
import io
import os
import re
import textwrap
from contextlib import redirect_stdout, suppress
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, is_typeddict

from omegaconf import OmegaConf

import mfkit
from mfkit.cli.choices import choices_text, option_classes, settings, summary
from mfkit.cli.main import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
GENERATED = "# Written by docs/write_reference.py from the option's dataclass. Change the defaults there."

INTRODUCTION = """# Reference

Every command, config group, option and setting, as `--help` prints them. `python docs/write_reference.py` writes this
page. [Data files](data.md) has the keys of a recipe's `data` block. Python has [its own page](python.md).

Results go to stdout, and progress and warnings to stderr. A mistake gives one message and the exit status 2."""

OVERRIDES = """## Groups, options and settings

`GROUP=OPTION` chooses an option and `GROUP.SETTING=VALUE` sets it, on the command line or in `overrides=[...]`.
A recipe takes the same keys: `dr: kpca` or `dr: {name: kpca, rank: 4}`. Overrides beat the recipe, which beats the
method. A setting that is itself an option takes a name or further settings: `fusion.emulator.dr=kpca`.
`mfkit fit RECIPE --cfg job` prints the result with every default, and `conf/GROUP/OPTION.yaml` shows one option's.

Overrides are [Hydra's](https://hydra.cc/docs/1.3/advanced/override_grammar/basic/). `~data.sources.panel` removes a
key, `dr.gammas.0=0.1` sets one entry of a list, and `'bundle=rank${dr.rank}.zarr.zip'` refers to another value. A new
key needs no `+`, and `~validation` means `validation=none`. In a recipe, `${...}` is only text, and `hydra` is no key,
so a recipe can neither run code nor read the environment. [Your own methods](extending.md) come from `--config-dir`.

Choosing a group and no method varies the plain pipeline, `F-SFPCA-MA-AR1` for fields and `ar1` for scalars."""

PYTHON_INTRODUCTION = """# Python reference

Every public name, with its docstring. `python docs/write_reference.py` writes this page. [Using a model](using.md) has
examples. In shapes, n counts runs or queries, d inputs, and m the values of one run."""

PUBLIC = (
    "mfkit.Source",
    "mfkit.fit",
    "mfkit.load",
    "mfkit.Model",
    *(f"mfkit.bundle.summary_types.{kind}Summary" for kind in ("", "Input", "Source", "Quantity")),
    "mfkit.Regressor",
    "mfkit.studies.design.first_design",
    "mfkit.studies.design.Planned",
    "mfkit.report.render",
    "mfkit.MfkitError",
    "mfkit.MfkitWarning",
)


def python_reference() -> str:
    sections = [PYTHON_INTRODUCTION]
    for name in PUBLIC:
        item = resolve_name(name)
        sections.append(entry(f"## {item.__name__ if is_typeddict(item) else name}", name, item))
        members = vars(item).items() if inspect.isclass(item) else ()
        for key, member in members:
            is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
            if is_code and not key.startswith("_") and member.__doc__:
                sections.append(entry(f"### {item.__name__}.{key}", f"{item.__name__.lower()}.{key}", member))
    return "\n\n".join(sections) + "\n"


def entry(title: str, name: str, item: Any) -> str:
    """A heading, how the item is called if users call it, and its docstring with the arguments as a list."""
    text = re.sub(r"^(\w+(?:, \w+)*): ", r"- `\1`: ", inspect.getdoc(item) or "", flags=re.MULTILINE)
    if not callable(item) or is_typeddict(item) or item in (mfkit.Model, mfkit.MfkitError, mfkit.MfkitWarning):
        return f"{title}\n\n{text}"
    parameters = [each for each in inspect.signature(item).parameters.values() if each.name != "self"]
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    call = textwrap.fill(f"{name}{signature}".replace("<factory>", "{}"), 116, subsequent_indent="    ")
    return f"{title}\n\n```text\n{call}\n```\n\n{text}"


def usage(command: str) -> str:
    with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
        main([command, "--help"])
    return printed.getvalue().partition("\nRecipes to try")[0].strip()


def option_files() -> dict[Path, str]:
    """The text of conf/GROUP/NAME.yaml for each of mfkit's own options."""
    return {
        ROOT / "conf" / group / f"{name}.yaml": option_file(group, name, kind)
        for group, kinds in option_classes().items()
        for name, kind in kinds.items()
        if kind.__module__.startswith("mfkit.")
    }


def option_file(group: str, name: str, kind: type) -> str:
    blocks = [f"{GENERATED}\n", f"{comment(summary(kind))}name: {name}\n"]
    blocks += [comment(each.purpose) + OmegaConf.to_yaml({each.key: each.default}) for each in settings(kind, group)]
    return "\n".join(blocks)


def comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in textwrap.wrap(text[:1].upper() + text[1:], 118))


def written_files() -> dict[Path, str]:
    """The files in conf/ that an earlier run wrote."""
    texts = {path: path.read_text("utf-8") for path in ROOT.glob("conf/*/*.yaml")}
    return {path: text for path, text in texts.items() if text.startswith(GENERATED)}


if __name__ == "__main__":
    current = option_files()
    for path in written_files().keys() - current.keys():
        path.unlink()
    for path, text in current.items():
        path.write_text(text, "utf-8")

    os.environ["COLUMNS"] = "120"
    sections = [f"## mfkit {command}\n\n```text\n{usage(command)}\n```" for command in COMMANDS]
    page = "\n\n".join([INTRODUCTION, *sections, OVERRIDES, f"```text\n{choices_text()}\n```\n"])
    (ROOT / "docs" / "reference.md").write_text(page, "utf-8")
    (ROOT / "docs" / "python.md").write_text(python_reference(), "utf-8")
