"""Putting users' text and figures on a terminal."""

from __future__ import annotations

from collections.abc import Sequence

import click

import pairloom
from pairloom.display.terminal import columns, printable

__all__ = ["print_table", "printable", "save"]


def save(tokenizer: pairloom.Tokenizer, output: str) -> None:
    """Write a tokenizer, and say so."""
    tokenizer.save(output)
    click.echo(f"{printable(output)}: {tokenizer.vocab_size:,} tokens")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Names on the left, and figures aligned on the right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(columns, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        gaps = [" " * (width - columns(cell)) for cell, width in zip(row, widths, strict=True)]
        figures = [gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True)]
        click.echo("  ".join([row[0] + gaps[0], *figures]))
