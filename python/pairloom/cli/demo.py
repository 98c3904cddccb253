"""`demo`: the whole path from text to tokens with similar vectors, with nothing to download."""

from __future__ import annotations

import sysconfig
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import click

import pairloom
from pairloom._lazy import np, npt
from pairloom.cli.options import common
from pairloom.cli.output import print_table, printable

_SENTENCE = "Tokenizers turn text into numbers, and embeddings turn numbers into vectors."
_PYTHON_WORDS = (" True", " min", " +=", " if", " float", " width")
_STEPS = 2000
_MOST_BYTES_TO_LEARN_FROM = 16 << 20


def _standard_library() -> list[Path]:
    """Not its tests, which hold files in other encodings, nor what users have installed."""
    root = Path(sysconfig.get_path("stdlib"))
    packages = [path.parent for path in root.glob("*/__init__.py") if path.parent.name != "test"]
    return sorted(path for folder in [root, *packages] for path in folder.glob("*.py"))


def _ids_of(tokenizer: pairloom.Tokenizer, corpus: pairloom.Corpus) -> npt.NDArray[np.uint32]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        store = tokenizer.encode_files(corpus, folder, progress=False)
        if not store.token_count:
            raise ValueError("the files have no text to learn from")
        return np.concatenate(list(store), dtype=np.uint32)


def _frequent_words(tokenizer: pairloom.Tokenizer, ids: npt.NDArray[np.uint32]) -> list[int]:
    counts = np.bincount(ids)
    by_frequency = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    words = (id for id in by_frequency if len(tokenizer.token_bytes(id).strip()) >= 4)
    return list(islice(words, len(_PYTHON_WORDS))) or by_frequency[:1]


def _print_neighbours(
    tokenizer: pairloom.Tokenizer, embedding: pairloom.Embedding, ids: list[int]
) -> None:
    def spelled(id: int) -> str:
        return f"'{printable(tokenizer.token_bytes(id).decode(errors='backslashreplace'))}'"

    click.echo("\nTokens that are used alike now have similar vectors:")
    for id in ids:
        neighbours, _ = embedding.nearest(id, k=5)
        click.echo(f"{spelled(id):>14} is near {', '.join(map(spelled, neighbours))}")


@click.command()
@click.argument("files", nargs=-1)
@common.positive("--vocab-size", default=8000)
@common.positive("--embedding-dim", default=64)
@click.option("--text", "-t", default=_SENTENCE, show_default=False, help="The sentence to show.")
def demo(files: Sequence[str], vocab_size: int, embedding_dim: int, text: str) -> None:
    """Train, tokenize, embed and learn. The text is FILES, or Python's standard library."""
    from pairloom.embedding import word_vectors

    if not text:
        raise click.BadParameter("there is nothing to embed", param_hint="--text")
    times = [("Stage", "Time")]

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        times.append((name, f"{(time.perf_counter() - start) * 1000:,.2f} ms"))

    paths = list(files) or _standard_library()
    with stage("train"):
        tokenizer = pairloom.train(pairloom.Corpus(paths), vocab_size)
    source = "your files" if files else "Python's standard library"
    click.echo(f"Trained {tokenizer.vocab_size:,} tokens on {source}.\n")

    with stage("encode"):
        ids = tokenizer.encode(text)
    click.echo(f"The sentence is {len(ids)} tokens:")
    click.echo(tokenizer.show(text))

    with stage("make the embedding"):
        embedding = pairloom.Embedding(tokenizer.vocab_size, embedding_dim, dtype=np.float32)
    with stage("embed"):
        vectors = embedding.forward(ids)
    first = np.array2string(vectors[0], precision=4, threshold=6)
    click.echo(f"\nIts vectors have shape {vectors.shape}. The first is {first}")

    with stage("learn"):
        sample = pairloom.Corpus(paths, max_bytes=_MOST_BYTES_TO_LEARN_FROM)
        text_ids = _ids_of(tokenizer, sample)
        losses = word_vectors.learn(embedding, text_ids, min(_STEPS, len(text_ids) // 16 + 2))
    click.echo(
        f"\n{len(losses):,} gradient steps at telling a token by those around it "
        f"took the loss from {losses[0]:.2f} to {losses[-1]:.2f}.\n"
    )
    print_table(times)

    known = [] if files else [id for id in map(tokenizer.token_to_id, _PYTHON_WORDS) if id]
    _print_neighbours(tokenizer, embedding, known or _frequent_words(tokenizer, text_ids))


COMMANDS = [demo]
