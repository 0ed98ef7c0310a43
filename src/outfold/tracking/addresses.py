"""Keeps a server's password out of what is printed and saved."""

import re

_PASSWORD = re.compile(r"(\w://[^\s/:@]*:)\S+(@)")


def without_password(text: str) -> str:
    return _PASSWORD.sub(r"\1***\2", text)


def reason_of(error: BaseException) -> str:
    """The first line of its message. Of a long one, the start and the end, where the cause is."""
    line = without_password(str(error).strip().partition("\n")[0]) or type(error).__name__
    return line if len(line) <= 300 else f"{line[:150]} ... {line[-150:]}"
