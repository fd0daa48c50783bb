"""The exception and the warning that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class MfkitError(Exception):
    """Something the user can mend. The message names the cause and the remedy."""


class MfkitWarning(UserWarning):
    """Something about the data that the user should check. The model's summary keeps it."""


def unknown(kind: str, name: object, known: Iterable[str]) -> MfkitError:
    """The error for a misspelt name, with the nearest right one."""
    by_lower = {choice.lower(): choice for choice in known}
    near = get_close_matches(str(name).lower(), by_lower, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_lower[near[0]]}'?" if near else ""
    choices = list(by_lower.values())
    listed = ", ".join(choices[:40]) + (", ..." if len(choices) > 40 else "")
    return MfkitError(f"Unknown {kind} '{name}'.{hint} Choose from: {listed or '(there are none)'}.")
