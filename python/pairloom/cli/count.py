"""`count`: the number of tokens in files, folders and datasets."""

from __future__ import annotations

from collections.abc import Collection, Sequence

import click

import pairloom
from pairloom import _core
from pairloom._progress import progress_bar
from pairloom.cli.options import common
from pairloom.cli.options import corpus as corpus_options
from pairloom.cli.options import tokenizer as tokenizer_options
from pairloom.cli.output import printable
from pairloom.corpus.files import Contents, name_of
from pairloom.corpus.sources import size_of, sources

_WORTH_A_BAR = 100 << 20


@click.command()
@tokenizer_options.tokenizer
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@corpus_options.reader(rereads=False)
@corpus_options.literal_text
@corpus_options.as_bytes
@tokenizer_options.special_handling(add_by_default=True)
@common.threads
@common.progress
def count(
    tokenizer: pairloom.Tokenizer,
    paths: Sequence[str],
    read_corpus: corpus_options.ReadCorpus,
    text: str | None,
    as_bytes: bool,
    allowed_special: Collection[str],
    add_special_tokens: bool,
    threads: int | None,
    progress: bool | None,
) -> None:
    """Count tokens, as wc counts words: a row for each PATH, and a total.

    A PATH is a file, a folder, a glob or a URL; the default is standard input.
    """

    def tokens_in(contents: Contents) -> int:
        size = size_of(contents)
        wants_bar = False if progress is None and (size or 0) < _WORTH_A_BAR else progress
        with progress_bar(wants_bar, "counting", size, "B") as advance:
            return sum(
                _core.corpus.count_tokens(
                    tokenizer, source, allowed_special, add_special_tokens, threads, report
                )
                for source, report in sources(contents, advance, in_order=False)
            )

    if text is not None or as_bytes:
        _refuse_reading_options("--bytes" if as_bytes else "--text")
        texts = corpus_options.whole_texts(paths, text, None, as_bytes)
        counts = [tokens_in([whole]) for whole in texts]
    else:
        corpora = _corpus(read_corpus, paths)._each_named()
        counts = [tokens_in(corpus._contents()) for corpus in corpora]
    _print_rows(list(zip(counts, paths or [common.STDIN], strict=True)))


def _refuse_reading_options(flag: str) -> None:
    context = click.get_current_context()
    for name in corpus_options.READING_OPTIONS:
        if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"give {flag} or --{name.replace('_', '-')}, not both")


def _corpus(read_corpus: corpus_options.ReadCorpus, paths: Sequence[str]) -> pairloom.Corpus:
    try:
        return read_corpus(paths, streams=True)
    except FileNotFoundError as error:
        if "from_texts" not in str(error.strerror):
            raise
        problem = f"no file, folder or match is named {error.filename!r}"
        raise click.ClickException(f"{problem}; for literal text use --text") from None


def _print_rows(rows: list[tuple[int, str]]) -> None:
    total = sum(number for number, _ in rows)
    for number, name in [*rows, (total, "total")] if len(rows) > 1 else rows:
        label = "" if name == common.STDIN else f" {printable(name_of(name))}"
        click.echo(f"{number:>{len(str(total))}}{label}")


COMMANDS = [count]
