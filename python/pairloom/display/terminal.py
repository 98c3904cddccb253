"""Putting users' text on a terminal."""

import os
import sys
import unicodedata

TOKEN_COLOURS = (153, 223)  # pale blue and pale orange, of the terminal's 256


def printable(text: str) -> str:
    """With escapes such as `\\n` and `\\x1b` for all that a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def columns(text: str) -> int:
    """The width of printable text on a terminal."""
    if text.isascii():
        return len(text)
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def wants_colour() -> bool:
    return sys.stdout is not None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def on_colour(text: str, background: int) -> str:
    """In black, whatever the terminal's own colours are."""
    return f"\x1b[38;5;16m\x1b[48;5;{background}m{text}\x1b[0m"
