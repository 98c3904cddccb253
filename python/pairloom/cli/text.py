"""`encode` and `decode`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

import pairloom
from pairloom import _core
from pairloom.cli.options import common
from pairloom.cli.options import corpus as corpus_options
from pairloom.cli.options import tokenizer as tokenizer_options

_IDS_PER_WRITE = 1 << 16


@click.command()
@tokenizer_options.tokenizer
@corpus_options.texts
@common.positive("--max-length", help="Keep at most this many ids of each text.")
@click.option("--dropout", type=float, default=0.0, help="The chance of skipping each merge.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Makes dropout repeatable.")
def encode(tokenizer: pairloom.Tokenizer, texts: Iterable[bytes], **settings: Any) -> None:
    """Print a text's ids. Each file, or standard input, gives one line."""
    write = sys.stdout.buffer.write
    for text in texts:
        ids = tokenizer.encode_to_numpy(text, **settings)
        for start in range(0, len(ids), _IDS_PER_WRITE):
            write(b" " if start else b"")
            write(_core.decoding.format_ids(ids[start : start + _IDS_PER_WRITE]))
        write(b"\n")


@click.command(context_settings={"ignore_unknown_options": True})  # so that -100 is an id
@tokenizer_options.tokenizer
@click.argument("inputs", nargs=-1, metavar="[IDS | FILES]...")
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
def decode(tokenizer: pairloom.Tokenizer, inputs: Sequence[str], skip_special_tokens: bool) -> None:
    """Write the exact bytes of ids. They come from arguments, files or standard input."""
    contents: Iterable[bytes]
    if inputs and all(re.fullmatch(r"(-?\d|[\s,\[\]])*", item) for item in inputs):
        contents = [os.fsencode(" ".join(inputs))]
    else:
        contents = map(corpus_options.read_bytes, inputs or [common.STDIN])
    for ids in map(_core.decoding.parse_ids, contents):
        unwritten = memoryview(tokenizer.decode_bytes(ids, skip_special_tokens=skip_special_tokens))
        while unwritten:  # under `python -u`, a write may take only a part
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]


COMMANDS = [encode, decode]
