"""The tokenizer. Its hot calls are inherited from the native class, with no wrapper between."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from pairloom import _core, _learning
from pairloom._core import at_least
from pairloom.batch import Batch
from pairloom.counting import Countable, in_order

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import tiktoken
    from typing_extensions import Self, Unpack

    from pairloom.corpus import CorpusLike
    from pairloom.store import TokenStore

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_core.stop_threads)


class Tokenizer(_core.Tokenizer):
    """Turns text into ids and back. `pairloom.train` and `pairloom.load` make one.

    It is immutable, safe to share between threads, picklable, and usable after `fork`.
    """

    __slots__ = ("__weakref__", "_config")
    _config: Mapping[str, Any]

    def __new__(cls, model: _core.Model, config: Mapping[str, Any] | None = None) -> Self:
        if not isinstance(model, _core.Model):
            raise TypeError("a Tokenizer comes from pairloom.load(path) or pairloom.train(corpus)")
        self = super().__new__(cls, model)
        self._config = config or {}
        return self

    def __repr__(self) -> str:
        return f"<Tokenizer of {self.vocab_size:,} tokens>"

    def __reduce__(self) -> tuple[object, ...]:
        model = self._model
        return _unpickle, (_core.to_json(model), _core.skips_unknown(model), dict(self._config))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `tokenizer.json`, or a rank file if `path` ends in `.tiktoken`, atomically."""
        from pairloom import _export

        _export.save(self._model, path)

    def save_pretrained(
        self,
        folder: str | os.PathLike[str],
        *,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
    ) -> None:
        """Write a folder for `AutoTokenizer`, with a loaded folder's roles and chat template."""
        from pairloom import _export

        roles = {"bos_token": bos_token, "eos_token": eos_token, "pad_token": pad_token}
        _export.save_pretrained(self._model, self._config, folder, roles)

    def to_tiktoken(self) -> tiktoken.Encoding:
        """The same tokenizer in tiktoken, or a `ValueError` that says why its ids would differ."""
        from pairloom import _export

        return _export.to_tiktoken(self._model)

    def encode_batch(
        self,
        texts: Iterable[str | bytes],
        *,
        threads: int | None = None,
        **options: Unpack[_core.EncodeOptions],
    ) -> Batch:
        """The ids of each text, with `encode`'s options, on all cores or at most `threads`."""
        return Batch(*self._encode_batch(texts, threads, **options))

    def encode_files(
        self,
        corpus: CorpusLike,
        output: str | os.PathLike[str],
        *,
        eos: str | int | None = None,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = False,
        shard_bytes: int | None = None,
        executor: Executor | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> TokenStore:
        """Stream a corpus to a folder of shards, with the token `eos` after each document.

        The same call finishes a run that was cut short. A shard holds about `shard_bytes` of text.
        The workers of an `executor` must see the files and `output` under the same paths.
        """
        from pairloom._encode_files import encode_files

        return encode_files(
            self,
            corpus,
            output,
            eos,
            allowed_special,
            add_special_tokens,
            shard_bytes,
            executor,
            threads,
            progress,
        )

    def truncate(
        self,
        text: str,
        max_tokens: int,
        *,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = True,
    ) -> str:
        """The start of `text`, in whole characters, that encodes to at most `max_tokens` ids."""
        end = self._truncate(
            text, max_tokens, allowed_special=allowed_special, add_special_tokens=add_special_tokens
        )
        return text[:end]

    def chunk(
        self,
        text: str,
        max_tokens: int,
        overlap: int = 0,
        *,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = True,
    ) -> list[str]:
        """Parts of `text`, in whole characters, that each encode to at most `max_tokens` ids.

        Each repeats up to `overlap` tokens of the one before; with none, they rejoin to the text.
        """
        parts = self._chunk(
            text,
            max_tokens,
            overlap,
            allowed_special=allowed_special,
            add_special_tokens=add_special_tokens,
        )
        return [text[start:end] for start, end in parts]

    def extend(
        self,
        corpus: Countable,
        new_tokens: int,
        *,
        min_frequency: int = 1,
        max_token_length: int | None = None,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Tokenizer:
        """A tokenizer with `new_tokens` more tokens, learned from how this one encodes `corpus`.

        Every old id keeps its meaning, and the new ids follow them. The options are `train`'s.
        """
        new_tokens = at_least(0, "new_tokens", new_tokens)
        limits = _core.Limits(min_frequency, max_token_length)
        counter = _learning.count_for(self._model, corpus, threads, progress)
        training = _core.extend(self._model, counter, new_tokens, limits, threads)
        del counter
        extended = Tokenizer(_learning.run(training, progress), self._config)
        wanted = self.vocab_size + new_tokens
        _learning.warn_if_smaller(extended.vocab_size, wanted, _learning.NO_MORE_PAIRS)
        return extended

    def prune(
        self,
        corpus: Countable,
        vocab_size: int,
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> Tokenizer:
        """A tokenizer of `vocab_size` tokens, without those that `corpus` uses least.

        The alphabet, the added tokens and the parts of kept tokens stay. Ids are numbered anew.
        """
        vocab_size = at_least(1, "vocab_size", vocab_size)
        counter = _learning.count_for(self._model, corpus, threads, progress)
        pruned = Tokenizer(_core.prune(self._model, counter, vocab_size, threads), self._config)
        _learning.warn_if_smaller(pruned.vocab_size, vocab_size, "there is nothing to prune")
        return pruned

    def with_special_tokens(self, tokens: Iterable[str]) -> Tokenizer:
        """A tokenizer that also has these special tokens, after the highest id. No id moves."""
        return Tokenizer(_core.with_special_tokens(self._model, in_order(tokens)), self._config)

    def _with_first_merges(self, count: int) -> Tokenizer:
        return Tokenizer(_core.with_first_merges(self._model, count))


def _unpickle(data: bytes, skip_unknown: bool, config: Mapping[str, Any]) -> Tokenizer:
    return Tokenizer(_core.from_json(data, skip_unknown), config)
