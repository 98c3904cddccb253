"""Counts the words of a corpus."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from pairloom import _core


def count_into(
    counter: _core.Counter, corpus: Any, *, threads: int | None, progress: bool | None
) -> _core.Counter:
    """Add the words of `corpus` to `counter`, and return it."""
    if isinstance(corpus, Mapping):
        counter.add_weighted(corpus.keys(), _checked_counts(corpus.items()))
    else:
        counter.add_texts(corpus, threads)
    return counter


def _checked_counts(items: Iterable[tuple[str | bytes, int]]) -> list[int]:
    counts = []
    for text, count in items:
        if not 0 <= operator.index(count) < 2**64:
            raise ValueError(f"the count of {text[:60]!r} is {count}; it must fit 64 bits unsigned")
        counts.append(count)
    return counts
