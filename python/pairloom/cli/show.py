"""`show`: a text cut into its tokens, each above its id."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import click

import pairloom
from pairloom.cli.options import common
from pairloom.cli.options import corpus as corpus_options
from pairloom.cli.options import tokenizer as tokenizer_options
from pairloom.display import terminal

_PAGE_START = """<!DOCTYPE html>
<html>
<head>
<meta charset="utf-8">
<title>Tokens</title>
</head>
<body>
"""
_PAGE_END = "</body>\n</html>\n"


@click.command()
@tokenizer_options.tokenizer
@corpus_options.texts
@common.output_file("--html", "page", help="Write a web page; '-' is standard output.")
@click.option("--color/--no-color", default=None, help="The default is colour on a terminal only.")
def show(
    tokenizer: pairloom.Tokenizer,
    texts: Iterable[bytes],
    page: Path | None,
    color: bool | None,
    **settings: Any,
) -> None:
    """Show a text's tokens in colour, above their ids."""
    shown = [tokenizer.show(text, **settings) for text in texts]
    if page is None:
        colour = terminal.wants_colour() if color is None else color
        for line in chain.from_iterable(tokens.lines(colour) for tokens in shown):
            click.echo(line, color=colour)
    else:
        body = chain.from_iterable(tokens.html_parts() for tokens in shown)
        with click.open_file(page, "w", encoding="utf-8") as file:
            file.writelines(chain([_PAGE_START], body, [_PAGE_END]))


COMMANDS = [show]
