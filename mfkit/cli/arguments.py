"""Arguments that several commands take."""

import re
from argparse import ArgumentParser
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mfkit.errors import MfkitError

SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}

#: A name may hold a "=", and so may the arguments of a call such as norm(3, scale=1).
_NAMED = re.compile(r"(.+?)\s*=\s*(\w+\s*\(.*\)|[^=]+)")


def by_name(items: Iterable[str], example: str) -> dict[str, str]:
    """The values of NAME=VALUE `items`. `example` shows the option as it should be typed."""
    values = {}
    for item in items:
        if not (found := _NAMED.fullmatch(item.strip())):
            raise MfkitError(f"Cannot read '{item}'. Give a name and a value with no space between, as in {example}.")
        name, value = found.groups()
        if name in values:
            raise MfkitError(f"{example.split()[0]} gives '{name}' twice. Keep one.")
        values[name] = value
    return values


def numbers_by_name(items: Iterable[str], example: str) -> dict[str, list[float]]:
    """As `by_name`, for values that are numbers with colons between them."""
    try:
        return {name: list(map(float, text.split(":"))) for name, text in by_name(items, example).items()}
    except ValueError as error:
        raise MfkitError(f"{example.split()[0]} takes numbers, as in {example}: {error}.") from None


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace a file that is not mfkit's own, untouched result")


def add_config_dir(parser: ArgumentParser) -> None:
    """`--config-dir`. Its value is a list of overrides, since one of those sets Hydra's search path."""
    purpose = "your own methods and options, laid out as in conf/"
    parser.add_argument("-cd", "--config-dir", type=_search_path, default=[], metavar="FOLDER", help=purpose)


def _search_path(folder: str) -> list[str]:
    from mfkit.config.overrides import search_path

    return [search_path([Path(folder)])]
