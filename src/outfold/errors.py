"""The error that a user can mend, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in the input or the config. Its message names the cause and the fix."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a misspelt `name` to what was probably meant."""
    by_folded = {str(each).casefold(): str(each) for each in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[close[0]]}'?"
    shown = list(by_folded.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else ''}."
