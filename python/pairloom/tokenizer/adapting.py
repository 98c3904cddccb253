"""The methods that make a new tokenizer from this one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pairloom
from pairloom import _core
from pairloom._core import at_least, checked_threads
from pairloom._lazy import LazyModule
from pairloom._progress import progress_bar
from pairloom.tokenizer.base import TokenizerBase

if TYPE_CHECKING:
    from pairloom.training import counting, learning, settings
else:
    counting = LazyModule("pairloom.training.counting")
    learning = LazyModule("pairloom.training.learning")
    settings = LazyModule("pairloom.training.settings")


class Adapting(TokenizerBase):
    __slots__ = ()

    def extend(
        self,
        corpus: counting.Countable,
        new_tokens: int,
        *,
        preserve: counting.Countable | None = None,
        min_frequency: int = 1,
        max_token_length: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pairloom.Tokenizer:
        """A tokenizer with `new_tokens` more tokens, learned from how this one encodes `corpus`.

        Every old id keeps its meaning, and the new ids follow them. Each document of the corpus
        `preserve` encodes to the same ids as before. The other options are `train`'s.

        >>> tok = pairloom.train("data/english.txt", 400)
        >>> tok.extend("data/chinese.txt", 100, preserve="data/code.txt").vocab_size
        500
        """
        new_tokens, threads = at_least(0, "new_tokens", new_tokens), checked_threads(threads)
        limits = _core.training.Limits(min_frequency, max_token_length)
        counter, preserved = _core.training.Counter.for_model(self._model, "extending"), None
        if preserve is not None:
            preserved = _core.training.Counter.for_preserving(self._model)
            counting.count_into(preserved, preserve, threads=threads, progress=progress)
        counting.count_into(counter, corpus, threads=threads, progress=progress)
        with progress_bar(progress, "merging", new_tokens, "token") as advance:
            model = _core.training.extend(
                self._model, counter, preserved, new_tokens, limits, threads, advance
            )
        extended, wanted = self._with_model(model), self.vocab_size + new_tokens
        learning.warn_if_smaller(extended.vocab_size, wanted, learning.NO_MORE_PAIRS)
        return extended

    def prune(
        self,
        corpus: counting.Countable,
        vocab_size: int,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pairloom.Tokenizer:
        """A tokenizer of `vocab_size` tokens, without those that `corpus` uses least.

        The alphabet, the added tokens and the parts of kept tokens stay. Ids are numbered anew.

        >>> pairloom.train("data/english.txt", 400).prune("data/code.txt", 300).vocab_size
        300
        """
        vocab_size, threads = at_least(1, "vocab_size", vocab_size), checked_threads(threads)
        counter = _core.training.Counter.for_model(self._model, "pruning")
        counting.count_into(counter, corpus, threads=threads, progress=progress)
        pruned = self._with_model(_core.training.prune(self._model, counter, vocab_size, threads))
        learning.warn_if_smaller(pruned.vocab_size, vocab_size, "there is nothing to prune")
        return pruned

    def retrain(
        self,
        corpus: counting.Countable | Sequence[counting.Countable],
        vocab_size: int,
        *,
        weights: Iterable[float] | None = None,
        min_frequency: int = 1,
        max_token_length: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> pairloom.Tokenizer:
        """A new vocabulary from `corpus`, with this tokenizer's steps, roles and templates.

        The added tokens stay and take the first ids. The options are `train`'s.

        >>> tok = pairloom.train("data/english.txt", 400, eos_token="</s>")
        >>> tok.retrain("data/chinese.txt", 500).tokenize("")
        ['</s>']
        """
        limits = _core.training.Limits(min_frequency, max_token_length)
        vocab_size = at_least(0, "vocab_size", vocab_size)
        design = _core.training.Design.like(self._model, vocab_size, limits)
        corpora = learning.weighted(corpus, weights)
        count = partial(counting.count_into, threads=threads, progress=progress)
        retrained = self._with_model(learning.learn(design, corpora, count, threads, progress))
        learning.warn_if_smaller(retrained.vocab_size, vocab_size, learning.NO_MORE_PAIRS)
        return retrained

    def with_special_tokens(self, tokens: Iterable[str]) -> pairloom.Tokenizer:
        """A tokenizer that also has these special tokens, after the highest id. No id moves.

        >>> pairloom.train("data/english.txt", 400).with_special_tokens(["<user>"]).special_tokens
        {'<user>': 400}
        """
        return self._with_model(
            _core.training.with_special_tokens(self._model, settings.in_order(tokens))
        )

    def with_added_tokens(self, tokens: Iterable[str]) -> pairloom.Tokenizer:
        """A tokenizer in which each of these words is one token wherever it occurs. No id moves.

        >>> pairloom.train("data/english.txt", 400).with_added_tokens(["zorb"]).tokenize("zorbs")
        ['zorb', 's']
        """
        return self._with_model(
            _core.training.with_added_tokens(self._model, settings.in_order(tokens))
        )

    def _with_first_merges(self, count: int) -> pairloom.Tokenizer:
        return self._with_model(_core.training.with_first_merges(self._model, count))

    def _with_model(self, model: _core.Model) -> pairloom.Tokenizer:
        return pairloom.Tokenizer(model, self._config)
