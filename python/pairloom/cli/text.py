"""`encode`, `decode`, `count` and `encode-files`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

import pairloom
from pairloom import _core
from pairloom.cli import options
from pairloom.cli.output import printable

Texts = Iterable[tuple[str, str | bytes]]
_IDS_PER_WRITE = 1 << 16


@click.command()
@options.tokenizer
@options.texts
@options.positive("--max-length", help="Keep at most this many ids of each text.")
@click.option("--dropout", type=float, default=0.0, help="The chance of skipping each merge.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Makes dropout repeatable.")
def encode(tokenizer: pairloom.Tokenizer, texts: Texts, **settings: Any) -> None:
    """Print a text's ids. Each file, or standard input, gives one line."""
    write = sys.stdout.buffer.write
    for _, text in texts:
        ids = tokenizer.encode_to_numpy(text, **settings)
        for start in range(0, len(ids), _IDS_PER_WRITE):
            write(b" " if start else b"")
            write(_core.format_ids(ids[start : start + _IDS_PER_WRITE]))
        write(b"\n")


@click.command(context_settings={"ignore_unknown_options": True})  # so that -100 is an id
@options.tokenizer
@click.argument("inputs", nargs=-1, metavar="[IDS | FILES]...")
@click.option("--skip-special-tokens", is_flag=True, help="Leave special tokens out of the text.")
def decode(tokenizer: pairloom.Tokenizer, inputs: Sequence[str], skip_special_tokens: bool) -> None:
    """Write the exact bytes of ids. They come from arguments, files or standard input."""
    contents: Iterable[bytes]
    if inputs and all(re.fullmatch(r"(-?\d|[\s,\[\]])*", item) for item in inputs):
        contents = [os.fsencode(" ".join(inputs))]
    else:
        contents = map(options.read_bytes, inputs or [options.STDIN])
    for ids in map(_core.parse_ids, contents):
        unwritten = memoryview(tokenizer.decode_bytes(ids, skip_special_tokens=skip_special_tokens))
        while unwritten:  # under `python -u`, a write may take only a part
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]


@click.command()
@options.tokenizer
@options.texts
def count(tokenizer: pairloom.Tokenizer, texts: Texts, **settings: Any) -> None:
    """Count tokens, as wc counts words. Reads files or standard input."""
    counts = [(tokenizer.count(text, **settings), name) for name, text in texts]
    total = sum(number for number, _ in counts)
    if len(counts) > 1:
        counts.append((total, "total"))
    for number, name in counts:
        label = "" if name == options.STDIN else f" {printable(name)}"
        click.echo(f"{number:>{len(str(total))}}{label}")


@click.command("encode-files")
@options.tokenizer
@click.argument("paths", nargs=-1, required=True, metavar="CORPUS...")
@click.option("--output", "-o", required=True, metavar="FOLDER", help="Where the shards go.")
@click.option("--eos", metavar="TOKEN", help="The token that follows each document.")
@options.positive("--shard-bytes", help="About how much text goes into a shard.")
@options.corpus_reading(rereads=False)
@options.special_handling(add_by_default=False)
@options.threads
@options.progress
@options.dask
def encode_files(
    tokenizer: pairloom.Tokenizer,
    corpus: pairloom.Corpus,
    output: str,
    dask: str | None,
    **settings: Any,
) -> None:
    """Encode a corpus into a folder of shards. Run it again to finish a stopped job."""
    with options.dask_executor(dask) as executor:
        store = tokenizer.encode_files(corpus, output, executor=executor, **settings)
    click.echo(f"{printable(output)}: {len(store):,} documents, {store.token_count:,} tokens")
