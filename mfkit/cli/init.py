"""`mfkit init`: a commented recipe from data files."""

import os
import textwrap
import warnings
from argparse import ArgumentParser
from io import StringIO
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, CommentedMap, CommentedSeq

from mfkit.cli.arguments import add_force
from mfkit.data.dataset import build_dataset
from mfkit.data.declarations import maybe_whole
from mfkit.errors import MfkitError, MfkitWarning
from mfkit.files.guard import guarded
from mfkit.recipe.guess import Guess, guess_recipe
from mfkit.recipe.recipe import read_data, read_recipe

_HEADER = "`mfkit inspect` shows what this recipe reads, and `mfkit fit` fits it. Paths are relative to this file."
_HINTS = """\
      # cost: 1200                  # of one run, in any unit that all sources share
      # scale: {alpha: 57.29578}    # also rename, offset, where, constants, std, group
  # integers: [blades]             # also periodic: {heading: 360}, constraints: [a + b <= 1]
  # test: {path: spare.csv}         # runs that no fit sees
"""


def run(argv: list[str]) -> None:
    parser = ArgumentParser("mfkit init", description="Write a recipe from data files, and say what was guessed.")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE", help="a table or array file for each source")
    parser.add_argument("--out", type=Path, default=Path("recipe.yaml"), help="where to write (default: recipe.yaml)")
    add_force(parser)
    args = parser.parse_args(argv)
    guess = guess_recipe(args.files)
    with guarded(args.out, "a recipe", args.force) as draft:
        draft.write_text(recipe_text(guess, args.out.resolve().parent), "utf-8")

    print(f"Wrote {args.out}. Check these guesses:" if guess.reasons else f"Wrote {args.out}.")
    values = {"inputs": guess.inputs, "outputs": guess.outputs, "sources": list(guess.sources)}
    for key, reason in guess.reasons.items():
        print(f"  {key}: {', '.join(values[key])} ({reason})" if key in values else f"  {key}: {reason}")
    try:
        data = read_data(read_recipe(args.out)["data"], args.out.parent)
        dataset = build_dataset(data.sources, **data.options)
    except MfkitError as error:
        warnings.warn(f"The recipe needs an edit before it runs. {error}", MfkitWarning, stacklevel=1)
    else:
        if whole := ", ".join(maybe_whole(dataset.inputs, dataset.sources)):
            print(
                f"All runs have whole numbers for {whole}. If new runs must too, add `integers: [{whole}]` to `data`."
            )
    print(f"Next: mfkit inspect {args.out}, then mfkit fit {args.out}")


def recipe_text(guess: Guess, folder: Path) -> str:
    """YAML whose paths are relative to `folder`, with the reason for each guess as a comment."""
    names = {"inputs": guess.inputs, "outputs": guess.outputs}
    data = CommentedMap({key: _on_one_line(value, folder) for key, value in names.items() if value})
    data["sources"] = {name: _source(keys, folder) for name, keys in guess.sources.items()}
    for key, reason in guess.reasons.items():
        comment = textwrap.fill(f"Guessed {key}: {reason}.", 110)
        data.yaml_set_comment_before_after_key(key if key in data else "sources", comment, indent=2)

    yaml, text = YAML(), StringIO()
    yaml.indent(sequence=4, offset=2)
    yaml.width = 1000
    yaml.dump({"method": "auto", "data": data}, text)
    return f"# {_HEADER}\n{text.getvalue()}{_HINTS}"


def _source(keys: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A line for each key, and for each of several files."""
    source = {key: _on_one_line(value, folder) for key, value in keys.items()}
    if isinstance(source["path"], CommentedSeq):
        source["path"].fa.set_block_style()
    return source


def _on_one_line(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        whole = value.parent.resolve() / value.name
        shares_folder = len(set(whole.parents) & {folder, *folder.parents}) > 1
        return Path(os.path.relpath(whole, folder) if shares_folder else whole).as_posix()
    if isinstance(value, dict):
        value = CommentedMap({key: _on_one_line(item, folder) for key, item in value.items()})
        value.fa.set_flow_style()
    elif isinstance(value, list):
        value = CommentedSeq(_on_one_line(item, folder) for item in value)
        value.fa.set_flow_style()
    return value
