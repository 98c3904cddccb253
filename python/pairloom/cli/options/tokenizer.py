"""The arguments that name a tokenizer, and say how it treats special tokens."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import pairloom
from pairloom import splits
from pairloom.cli.options.common import Decorator, check_output_file, combined, gathered
from pairloom.formats import export


def _split(split: str | None, regex: str | None) -> dict[str, Any]:
    if split is not None and regex is not None:
        raise click.UsageError("give --split or --regex, not both")
    if regex is not None:
        return {"split": pairloom.Regex(regex)}
    return {} if split is None else {"split": split}


def split(purpose: str) -> Decorator:
    """Gives `splitting`, the keyword arguments for `train` or `load`."""
    names = ", ".join(splits.NAMES)
    return combined(
        click.option("--split", metavar="NAME", help=f"{purpose}: {names}."),
        click.option("--regex", metavar="PATTERN", help="A pattern in place of --split."),
        gathered("splitting", _split, "split", "regex"),
    )


def _load(
    source: str, splitting: dict[str, Any], special_tokens: Sequence[str], **options: Any
) -> pairloom.Tokenizer:
    entries = [entry.rpartition("=") for entry in special_tokens]
    if not all(token and id.isdecimal() for token, _, id in entries):
        raise click.BadParameter("expected TOKEN=ID", param_hint="--special-tokens")
    special = {token: int(id) for token, _, id in entries} or None
    return pairloom.load(source, **splitting, special_tokens=special, **options)


on_unknown = click.option(
    "--on-unknown",
    type=click.Choice(["error", "skip"]),
    default="error",
    help="What becomes of text that the vocabulary cannot spell.",
)
tokenizer = combined(
    click.argument("source", metavar="TOKENIZER"),
    click.option("--revision", help="A branch, tag or commit of a model on the Hugging Face Hub."),
    click.option("--subfolder", help="Where in the model its tokenizer is."),
    split("For a bare rank file"),
    click.option(
        "--special-tokens",
        "--special-token",
        multiple=True,
        metavar="TOKEN=ID",
        help="For a bare rank file. Repeat for more.",
    ),
    on_unknown,
    gathered(
        "tokenizer",
        _load,
        "source",
        "splitting",
        "special_tokens",
        "revision",
        "subfolder",
        "on_unknown",
    ),
)


def _destination(context: click.Context, _: click.Parameter, path: str) -> str:
    """Checked first, since the work before the writing can take hours."""
    if not export.names_folder(path):
        export.check_file_name(path)
        check_output_file(context, Path(path))
        return path
    folder = Path(path).absolute()
    nearest = next(place for place in (folder, *folder.parents) if place.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise click.BadParameter(f"{nearest} is not a folder that can be written to")
    return path


# A string for `Tokenizer.save`, since a `Path` would lose the slash that asks for a folder.
output = click.option(
    "--output",
    "-o",
    required=True,
    metavar="PATH",
    callback=_destination,
    help="A .json or .tiktoken file to write, or a folder for transformers, such as out/.",
)


def special_handling(add_by_default: bool) -> Decorator:
    return combined(
        click.option(
            "--allowed-special",
            multiple=True,
            metavar="TOKEN",
            callback=lambda _, __, tokens: "all" if "all" in tokens else set(tokens),
            help="A special token to match in the text, or 'all'. Repeat for more.",
        ),
        click.option(
            "--add-special-tokens/--no-add-special-tokens",
            default=add_by_default,
            help="Put the model's template around each text.",
        ),
    )
