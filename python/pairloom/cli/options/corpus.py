"""The arguments that name a corpus, or texts."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

import pairloom
from pairloom import _core
from pairloom.cli.advice import COPY_PREFIX
from pairloom.cli.options.common import (
    STDIN,
    Decorator,
    combined,
    gathered,
    positive,
    spare,
)
from pairloom.cli.options.tokenizer import special_handling
from pairloom.corpus.files import STANDARD_INPUT
from pairloom.corpus.options import FORMATS, TABLE_FORMATS, codec_name
from pairloom.corpus.paths import StandardInput


def _copied(name: str) -> Path:
    """A pipe's content in a file that lasts as long as the command."""
    import shutil
    import tempfile

    folder = tempfile.TemporaryDirectory(prefix=COPY_PREFIX)
    copy_name = STANDARD_INPUT if name == STDIN else Path(name).name
    path = Path(click.get_current_context().with_resource(folder), copy_name)
    with click.open_file(name, "rb") as pipe, path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return path


def _corpus(
    paths: Sequence[str], rereads: bool, streams: bool = False, **reading: Any
) -> pairloom.Corpus:
    """A command that `streams` reads standard input once, and in its own process."""
    if not paths and sys.stdin.isatty() and not streams:
        raise click.UsageError("no corpus was named (see --help), and no text is piped in")
    rereads = rereads or reading["max_bytes"] is not None or reading["format"] in TABLE_FORMATS

    def readable(name: str) -> str | os.PathLike[str]:
        if name == STDIN:
            return StandardInput() if streams and not rereads else _copied(name)
        return _copied(name) if rereads and _is_pipe(name) else name

    corpus = pairloom.Corpus(map(readable, paths or [STDIN]), **reading)
    spare(corpus._paths)
    return corpus


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and Path(name).is_fifo()


def _unescaped(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """Line ends are awkward to type in a shell, and NUL is impossible."""
    meanings = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\\": "\\"}
    return text and re.sub(r"\\(.)", lambda escape: meanings.get(escape[1], escape[0]), text)


READING_OPTIONS = (
    "format",
    "by_line",
    "separator",
    "field",
    "on_missing",
    "quoting",
    "encoding",
    "max_bytes",
)
ReadCorpus = Callable[..., "pairloom.Corpus"]


def reader(rereads: bool) -> Decorator:
    """Gives `read_corpus(paths, **overrides)`. A command that `rereads` gets copies of pipes."""
    return combined(
        click.option("--format", type=click.Choice(FORMATS), help="By default from the extension."),
        click.option("--by-line", is_flag=True, help="Each line of a text file is a document."),
        click.option(
            "--separator",
            callback=_unescaped,
            help=r"The text between the documents of a text file, such as '\n\n'.",
        ),
        click.option("--field", help="The key or the column with the text, by default 'text'."),
        click.option(
            "--on-missing",
            type=click.Choice(["error", "skip"]),
            default="error",
            help="What becomes of a record whose field is null or absent.",
        ),
        click.option(
            "--quoting/--no-quoting",
            default=None,
            help="Whether double quotes enclose cells. By default they do in CSV; TSV's rows tell.",
        ),
        click.option("--encoding", default="utf-8", help="Of files that have no byte order mark."),
        positive("--max-bytes", help="Read a sample of this size."),
        gathered(
            "read_corpus",
            lambda **given: partial(_corpus, rereads=rereads, **given),
            *READING_OPTIONS,
        ),
    )


def corpus_reading(rereads: bool) -> Decorator:
    """Gives `corpus`, from `paths`."""
    read = gathered("corpus", lambda read_corpus, paths: read_corpus(paths), "read_corpus", "paths")
    return combined(reader(rereads), read)


def corpus(rereads: bool) -> Decorator:
    paths = click.argument("paths", nargs=-1, metavar="[CORPUS]...")
    return combined(paths, corpus_reading(rereads))


def read_bytes(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == STDIN else Path(name).read_bytes()


def whole_texts(
    files: Sequence[str], text: str | None, encoding: str | None, as_bytes: bool
) -> Iterator[bytes]:
    """Each input as one text in memory."""
    if text is not None:
        if files:
            raise click.UsageError("give --text or files, not both")
        yield text.encode(errors="surrogateescape")
        return
    if as_bytes and encoding:
        raise click.UsageError("give --bytes or --encoding, not both")
    spare(files)
    for name in files or [STDIN]:
        if name != STDIN and not os.path.exists(name):
            raise click.ClickException(f"no file is named {name!r}; for literal text use --text")
        yield read_bytes(name) if as_bytes else _read_text(name, encoding)


def _read_text(name: str, encoding: str | None) -> bytes:
    shown = STANDARD_INPUT if name == STDIN else name
    return _core.corpus.decoded(read_bytes(name), codec_name(encoding or "utf-8"), shown)


literal_text = click.option("--text", "-t", help="The text itself, in place of files.")
as_bytes = click.option(
    "--bytes", "as_bytes", is_flag=True, help="Take the input's bytes as they are."
)
texts = combined(
    click.argument("files", nargs=-1),
    literal_text,
    click.option("--encoding", help="The default is UTF-8, or what a byte order mark says."),
    as_bytes,
    gathered("texts", whole_texts, "files", "text", "encoding", "as_bytes"),
    special_handling(add_by_default=True),
)
