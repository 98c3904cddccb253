"""The steps that training, retraining, extending and pruning share."""

import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from numbers import Real
from typing import Any, NamedTuple

from pairloom import _core
from pairloom._core import checked_threads
from pairloom._progress import progress_bar
from pairloom.training import word_counts
from pairloom.training.counting import Countable

NO_MORE_PAIRS = "the corpus ran out of pairs to merge"


class Weighted(NamedTuple):
    corpus: Countable
    share: float
    """Of the influence on the vocabulary. The shares add up to 1."""


def weighted(corpus: Any, weights: Iterable[float] | None) -> list[Weighted]:
    """The corpora that have any influence. Without `weights`, a list is one corpus."""
    if weights is None:
        if isinstance(corpus, list | tuple) and set(map(type, corpus)) == {word_counts.WordCounts}:
            corpus = word_counts.total(corpus)
        return [Weighted(corpus, 1.0)]
    if not isinstance(corpus, list | tuple):
        raise TypeError("with weights, the corpus must be a list with one corpus for each weight")
    if isinstance(weights, Mapping | Set) or not isinstance(weights, Iterable):
        raise TypeError(f"weights must be a list, in the order of the corpora, not {weights!r}")
    weights = list(weights)
    if len(weights) != len(corpus):
        raise ValueError(f"there are {len(weights)} weights for {len(corpus)} corpora")
    if not all(isinstance(weight, Real) for weight in weights):
        raise TypeError(f"weights must be a list of numbers, not {weights!r}")
    total = sum(weights)
    if not (0 < total < math.inf and min(weights) >= 0):
        raise ValueError(f"weights must be finite, at least 0 and not all 0, unlike {weights!r}")
    pairs = zip(corpus, weights, strict=True)
    return [Weighted(each, float(weight / total)) for each, weight in pairs if weight]


def learn(
    design: _core.training.Design,
    corpora: Sequence[Weighted],
    count: Callable[[_core.training.Counter, Countable], None],
    threads: int | None,
    progress: bool | None,
) -> _core.Model:
    """Have `count` fill a counter for each corpus, and train on them."""
    shares = [share for _, share in corpora]
    counters = list(map(design.counter, shares))
    for counter, (corpus, _) in zip(counters, corpora, strict=True):
        count(counter, corpus)
    with progress_bar(progress, "merging", design.vocab_size, "token") as advance:
        return design.train(counters, shares, checked_threads(threads), advance)


def warn_if_smaller(size: int, wanted: int, reason: str) -> None:
    if size < wanted:
        warnings.warn(f"{reason}: the tokenizer has {size} tokens, not {wanted}", stacklevel=3)
