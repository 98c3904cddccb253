"""The project's own sample texts, and tokenizers made from them."""

import warnings
from functools import cache
from pathlib import Path

import pairloom

DATA = Path(__file__).parent.parent / "data"
KINDS = ["english", "chinese", "code"]
SPLITS = ["o200k", "cl100k", "llama3", "qwen2", "gpt2", "whitespace", "none"]


def sample(kind):
    return (DATA / f"{kind}.txt").read_text(encoding="utf-8")


def train_on(texts, vocab_size, **options):
    """Train on a list of texts, whether or not the pairs last."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the corpus ran out")
        return pairloom.train(pairloom.Corpus.from_texts(texts), vocab_size, **options)


@cache
def trained(split="o200k"):
    lines = [line for kind in KINDS for line in sample(kind).splitlines(keepends=True)]
    return train_on(lines, 1500, split=split, special_tokens=["<|stop|>", "<|pad|>"])


@cache
def unmerged():
    return train_on(["q"], 256)


def reference_of(tokenizer, split="o200k", **fields):
    """The same tables in the plain Python tokenizer."""
    from pairloom import reference

    vocab = {token: id for id, token, kind in tokenizer._tokens() if kind == "ordinary"}
    special = tokenizer.special_tokens
    return reference.Tokenizer(vocab, tokenizer.merges, split, special_tokens=special, **fields)
