"""Putting users' text and figures on a terminal."""

import unicodedata
from collections.abc import Sequence

import click


def printable(text: str) -> str:
    """With escapes such as `\\n` and `\\x1b` for all that a terminal would obey or hide."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def columns(text: str) -> int:
    """The width of printable text on a terminal."""
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me")]
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, and figures aligned on the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - columns(cell)) for cell, width in zip(row, widths, strict=True)]
        figures = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        click.echo("  ".join([row[0] + gaps[0], *figures]))
