"""Arguments and options that several commands share. They carry the names of the Python API."""

from __future__ import annotations

import codecs
import functools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import pairloom

if TYPE_CHECKING:
    from concurrent.futures import Executor

Command = Callable[..., None]
Decorator = Callable[[Command], Command]
STDIN = "-"
_REPLACED = "pairloom.replaced"


def combined(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda f, add: add(f), reversed(decorators), command)


def gathered(name: str, make: Callable[..., object], *keys: str) -> Decorator:
    """Hand the command `make(...)` as `name`, in place of the parameters `keys`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            made = make(**{key: given.pop(key) for key in keys})
            command(**given, **{name: made})

        return run

    return decorate


def _text_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    try:
        if name is not None:
            "".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding") from None
    return name


def encoding(default: str | None, help: str) -> Decorator:
    return click.option("--encoding", default=default, callback=_text_encoding, help=help)


def _output_file(context: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    """Checked first, since the work before the writing can take hours."""
    if path is not None and not os.access(path.parent, os.W_OK):
        raise click.BadParameter(f"{path.parent} is not a folder that can be written to")
    if path is not None and path.is_file():
        context.meta[_REPLACED] = path
    return path


def _spare(inputs: Iterable[str]) -> None:
    """Refuse to write the command's output over the text that it reads."""
    output = click.get_current_context().meta.get(_REPLACED)
    if output and any(os.path.exists(name) and output.samefile(name) for name in inputs):
        raise click.UsageError(f"{output} is among the inputs, and would be overwritten")


def output_file(*names: str, **settings: Any) -> Decorator:
    kind = click.Path(dir_okay=False, path_type=Path)
    return click.option(*names, type=kind, callback=_output_file, **settings)


def positive(*names: str, **settings: Any) -> Decorator:
    return click.option(*names, type=click.IntRange(min=1), metavar="N", **settings)


threads = positive("--threads", help="The default is one a core.")
progress = click.option(
    "--progress/--no-progress", default=None, help="The default is bars on a terminal only."
)


def _split(split: str | None, regex: str | None) -> dict[str, Any]:
    if split is not None and regex is not None:
        raise click.UsageError("give --split or --regex, not both")
    if regex is not None:
        return {"split": pairloom.Regex(regex)}
    return {} if split is None else {"split": split}


def split(purpose: str) -> Decorator:
    """Gives `splitting`, the keyword arguments for `train` or `load`."""
    names = "o200k, cl100k, llama3, qwen2, gpt2, whitespace or none"
    return combined(
        click.option("--split", metavar="NAME", help=f"{purpose}: {names}."),
        click.option("--regex", metavar="PATTERN", help="A pattern in place of --split."),
        gathered("splitting", _split, "split", "regex"),
    )


def _load(
    source: str, splitting: dict[str, Any], special_tokens: Sequence[str], on_unknown: Any
) -> pairloom.Tokenizer:
    entries = [entry.rpartition("=") for entry in special_tokens]
    if not all(token and id.isdecimal() for token, _, id in entries):
        raise click.BadParameter("expected TOKEN=ID", param_hint="--special-tokens")
    special = {token: int(id) for token, _, id in entries} or None
    return pairloom.load(source, **splitting, special_tokens=special, on_unknown=on_unknown)


on_unknown = click.option(
    "--on-unknown",
    type=click.Choice(["error", "skip"]),
    default="error",
    help="What becomes of text that the vocabulary cannot spell.",
)
tokenizer = combined(
    click.argument("source", metavar="TOKENIZER"),
    split("For a bare rank file"),
    click.option(
        "--special-tokens",
        "--special-token",
        multiple=True,
        metavar="TOKEN=ID",
        help="For a bare rank file. Repeat for more.",
    ),
    on_unknown,
    gathered("tokenizer", _load, "source", "splitting", "special_tokens", "on_unknown"),
)


def _copied(name: str) -> Path:
    """A pipe's content in a file that lasts as long as the command."""
    import shutil
    import tempfile

    folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    path = Path(folder, "stdin.txt" if name == STDIN else Path(name).name)
    with click.open_file(name, "rb") as pipe, path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return path


def _corpus(paths: Sequence[str], rereads: bool, **reading: Any) -> pairloom.Corpus:
    if not paths and sys.stdin.isatty():
        raise click.UsageError("no corpus was named (see --help), and no text is piped in")
    files = [
        _copied(name) if name == STDIN or (rereads and _is_pipe(name)) else name
        for name in paths or [STDIN]
    ]
    corpus = pairloom.Corpus(files, **reading)
    _spare(corpus._paths)
    return corpus


def _is_pipe(name: str) -> bool:
    return os.path.exists(name) and Path(name).is_fifo()


def _unescaped(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    """Line ends are awkward to type in a shell, and NUL is impossible."""
    meanings = {"n": "\n", "r": "\r", "t": "\t", "0": "\0", "\\": "\\"}
    return text and re.sub(r"\\(.)", lambda escape: meanings.get(escape[1], escape[0]), text)


def corpus_reading(rereads: bool) -> Decorator:
    """Gives `corpus`, from `paths`. A command that `rereads` it gets a copy of each pipe."""
    keys = "paths", "by_line", "separator", "field", "encoding", "max_bytes"
    return combined(
        click.option("--by-line", is_flag=True, help="Each line of a text file is a document."),
        click.option(
            "--separator",
            callback=_unescaped,
            help=r"The text between the documents of a text file, such as '\n\n'.",
        ),
        click.option("--field", default="text", help="The JSON Lines key or the Parquet column."),
        encoding("utf-8", "Of files that have no byte order mark."),
        positive("--max-bytes", help="Read a sample of this size."),
        gathered("corpus", functools.partial(_corpus, rereads=rereads), *keys),
    )


def corpus(rereads: bool) -> Decorator:
    paths = click.argument("paths", nargs=-1, metavar="[CORPUS]...")
    return combined(paths, corpus_reading(rereads))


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


def read_bytes(name: str) -> bytes:
    return sys.stdin.buffer.read() if name == STDIN else Path(name).read_bytes()


def _texts(
    files: Sequence[str], text: str | None, encoding: str | None, as_bytes: bool
) -> Iterator[tuple[str, str | bytes]]:
    if text is not None:
        if files:
            raise click.UsageError("give --text or files, not both")
        yield STDIN, text.encode(errors="surrogateescape")
        return
    if as_bytes and encoding:
        raise click.UsageError("give --bytes or --encoding, not both")
    _spare(files)
    for name in files or [STDIN]:
        if name != STDIN and not os.path.exists(name):
            raise click.ClickException(f"no file is named {name!r}; for literal text use --text")
        yield name, read_bytes(name) if as_bytes else _read_text(name, encoding)


def _read_text(name: str, encoding: str | None) -> str:
    data = read_bytes(name)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding = json.detect_encoding(data)
    try:
        return data.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        place = f"{'standard input' if name == STDIN else name}, byte {error.start}"
        raise ValueError(f"{place}: not {error.encoding} text; see --encoding") from None


texts = combined(
    click.argument("files", nargs=-1),
    click.option("--text", "-t", help="The text itself, in place of files."),
    encoding(None, "The default is UTF-8, or what a byte order mark says."),
    click.option("--bytes", "as_bytes", is_flag=True, help="Take the input's bytes as they are."),
    gathered("texts", _texts, "files", "text", "encoding", "as_bytes"),
    special_handling(add_by_default=True),
)


dask = click.option("--dask", metavar="ADDRESS", help="Spread the work over this Dask cluster.")


@contextmanager
def dask_executor(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise click.ClickException("--dask needs pairloom's 'dask' extra") from None
    connect: Any = Client
    with connect(address) as client:
        try:
            yield client.get_executor(pure=False)
        except (KilledWorker, CancelledError) as error:
            raise click.ClickException(f"the Dask cluster gave up the job: {error}") from None
