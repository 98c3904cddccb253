"""The methods that decode many rows, or a stream. Those for one row are native."""

from __future__ import annotations

from collections.abc import Iterable
from typing import SupportsIndex

from pairloom import _core
from pairloom.batch import Batch
from pairloom.tokenizer.base import TokenizerBase


class Decoding(TokenizerBase):
    __slots__ = ()

    def decode_batch(
        self,
        rows: Iterable[Iterable[SupportsIndex]],
        *,
        skip_special_tokens: bool = False,
        threads: int | None = None,
    ) -> list[str]:
        """`decode` of each row: lists, arrays or a `Batch`.

        A list of lists, or a `Batch`, is decoded on all cores, or on at most `threads`.

        >>> tok.decode_batch(tok.encode_batch(["red wool", "a loom"]))
        ['red wool', 'a loom']
        """
        if isinstance(rows, Batch):
            return _core.decoding.decode_flat(
                self, rows.ids, rows.offsets, skip_special_tokens, threads
            )
        return _core.decoding.decode_rows(self, rows, skip_special_tokens, threads)

    def decode_stream(
        self, prompt_ids: Iterable[SupportsIndex] = (), *, skip_special_tokens: bool = False
    ) -> _core.decoding.DecodeStream:
        """A decoder for ids that arrive one at a time.

        It goes on after `prompt_ids` without returning their text, so the first new token keeps
        the space before it.

        >>> stream = tok.decode_stream(tok.encode("The red"))
        >>> "".join(map(stream.step, tok.encode(" thread")))
        ' thread'
        """
        return _core.decoding.DecodeStream(self, prompt_ids, skip_special_tokens)
