"""`train`, `retrain`, `extend` and `prune`: the commands that make a tokenizer from a corpus."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import click

import pairloom
from pairloom.cli.compare import print_comparison
from pairloom.cli.options import common
from pairloom.cli.options import corpus as corpus_options
from pairloom.cli.options import tokenizer as tokenizer_options
from pairloom.cli.options.corpus import ReadCorpus
from pairloom.cli.output import save

_BETWEEN_TOKENS = re.compile(r"(?<=[>\]])[,\s]+(?=[<\[])")
_ONE_TOKEN = re.compile(r"[^,]*|,|<[^<>]*>")


def _special_tokens(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[str]:
    """`<a>,<b>` is two tokens. What `a,b` is cannot be told."""
    tokens = [token for value in given for token in _BETWEEN_TOKENS.split(value)]
    for token in tokens:
        if not _ONE_TOKEN.fullmatch(token):
            raise click.BadParameter(
                f"{token!r} looks like a list: repeat --special-tokens for each token"
            )
    return tokens


def _weights(_: click.Context, __: click.Parameter, given: Sequence[str]) -> list[float] | None:
    try:
        return [float(weight) for value in given for weight in value.split(",")] or None
    except ValueError:
        raise click.BadParameter("expected a number for each CORPUS, such as 3,1") from None


def _corpora(
    read_corpus: ReadCorpus, paths: Sequence[str], weights: list[float] | None
) -> pairloom.Corpus | list[pairloom.Corpus]:
    if weights is None:
        return read_corpus(paths)
    if len(weights) != len(paths):
        raise click.UsageError(
            f"--weights has {len(weights)} numbers for {len(paths)} corpora: give one for each, "
            "as in --weights 3,1, and put a glob in quotes"
        )
    return [read_corpus([path]) for path in paths]


_paths = click.argument("paths", nargs=-1, metavar="[CORPUS]...")
_new_vocabulary = common.combined(
    _paths,
    corpus_options.reader(rereads=False),
    common.positive("--vocab-size", required=True, help="With the alphabet and special tokens."),
    tokenizer_options.output,
    click.option(
        "--weights",
        multiple=True,
        callback=_weights,
        metavar="N,N...",
        help="The share of influence of each CORPUS, whatever its size.",
    ),
)
_merging = common.combined(
    click.option(
        "--min-frequency",
        type=click.IntRange(min=0),
        default=1,
        metavar="N",
        help="Merge no pair that is rarer.",
    ),
    common.positive("--max-token-length", help="In symbols of the alphabet."),
    common.threads,
    common.progress,
)


@click.command()
@_new_vocabulary
@click.option(
    "--superwords",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.0,
    metavar="SHARE",
    help="The share of the vocabulary that may span words, such as 0.2.",
)
@tokenizer_options.split("How text becomes words, o200k by default")
@click.option(
    "--normalizer",
    multiple=True,
    metavar="NAME",
    help="NFC, NFD, NFKC, NFKD or lowercase. Repeat for more.",
)
@click.option("--alphabet", type=click.Choice(["bytes", "chars"]), default="bytes")
@click.option(
    "--special-tokens",
    "--special-token",
    multiple=True,
    callback=_special_tokens,
    metavar="TOKEN",
    help="Repeat for more.",
)
@click.option("--unk-token", metavar="TOKEN", help="Stands for characters outside the alphabet.")
@click.option("--bos-token", metavar="TOKEN", help="Goes before each text.")
@click.option("--eos-token", metavar="TOKEN", help="Goes after each text.")
@click.option("--pad-token", metavar="TOKEN", help="Pads a batch.")
@_merging
@common.dask
def train(
    paths: Sequence[str],
    read_corpus: ReadCorpus,
    output: str,
    splitting: dict[str, Any],
    dask: str | None,
    **settings: Any,
) -> None:
    """Train a tokenizer. A CORPUS is a file, a folder or a glob; the default is standard input."""
    corpus = _corpora(read_corpus, paths, settings["weights"])
    with common.dask_executor(dask) as executor:
        tokenizer = pairloom.train(corpus, executor=executor, **splitting, **settings)
    save(tokenizer, output)


@click.command()
@tokenizer_options.tokenizer
@_new_vocabulary
@_merging
def retrain(
    tokenizer: pairloom.Tokenizer,
    paths: Sequence[str],
    read_corpus: ReadCorpus,
    output: str,
    **settings: Any,
) -> None:
    """Train a new vocabulary with a tokenizer's steps, special tokens and templates."""
    corpus = _corpora(read_corpus, paths, settings["weights"])
    save(tokenizer.retrain(corpus, **settings), output)


@click.command()
@tokenizer_options.tokenizer
@_paths
@corpus_options.reader(rereads=True)
@common.positive("--new-tokens", required=True, help="How many tokens to add.")
@tokenizer_options.output
@click.option(
    "--preserve",
    multiple=True,
    metavar="PATH",
    help="A corpus whose ids must not change. Repeat for more.",
)
@_merging
def extend(
    tokenizer: pairloom.Tokenizer,
    paths: Sequence[str],
    read_corpus: ReadCorpus,
    preserve: Sequence[str],
    output: str,
    **settings: Any,
) -> None:
    """Go on training a tokenizer on a new corpus. Every old id keeps its meaning."""
    corpus = read_corpus(paths)
    preserved = read_corpus(preserve, max_bytes=None) if preserve else None
    extended = tokenizer.extend(corpus, preserve=preserved, **settings)
    extended.save(output)
    print_comparison(
        [("before", tokenizer), ("after", extended)], {"": corpus}, settings["threads"]
    )


@click.command()
@tokenizer_options.tokenizer
@corpus_options.corpus(rereads=True)
@common.positive("--vocab-size", required=True, help="How many tokens to keep.")
@tokenizer_options.output
@common.threads
@common.progress
def prune(
    tokenizer: pairloom.Tokenizer, corpus: pairloom.Corpus, output: str, **settings: Any
) -> None:
    """Shrink a tokenizer to the tokens that a corpus needs most."""
    pruned = tokenizer.prune(corpus, **settings)
    pruned.save(output)
    print_comparison([("before", tokenizer), ("after", pruned)], {"": corpus}, settings["threads"])


COMMANDS = [train, retrain, extend, prune]
