"""The methods that encode many texts. Those for one text are native."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Literal

from pairloom import _core
from pairloom.batch import Batch
from pairloom.tokenizer.base import TokenizerBase

_Texts = Iterable[str | bytes] | Iterable[Iterable[str | bytes]]


class Encoding(TokenizerBase):
    __slots__ = ()

    def encode_batch(
        self,
        texts: _Texts,
        pairs: _Texts | None = None,
        *,
        max_length: int | None = None,
        stride: int | None = None,
        truncation: Literal["longest_first", "only_first", "only_second"] = "longest_first",
        truncation_side: Literal["left", "right"] = "right",
        details: bool = False,
        is_split_into_words: bool = False,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = True,
        dropout: float = 0.0,
        seed: int | None = None,
        threads: int | None = None,
    ) -> Batch:
        """One row of ids for each text, or for each text and its second in `pairs`.

        A row longer than `max_length` loses tokens on `truncation_side`, from the text that
        `truncation` names. With a `stride`, those go into further rows, each of which repeats that
        many tokens of the one before. `details` adds type ids, sequence ids, spans and word ids.
        With `is_split_into_words`, each text is a list of words. The other options are `encode`'s.

        >>> tok.encode_batch(["in the", "a"]).tolist() == [tok.encode("in the"), tok.encode("a")]
        True
        >>> tok.encode_batch(["in the"], ["a"], details=True).type_ids.tolist()
        [0, 0, 1]
        """
        columns = _core.encoding.encode_batch(
            self,
            texts,
            pairs,
            is_split_into_words=is_split_into_words,
            allowed_special=allowed_special,
            add_special_tokens=add_special_tokens,
            max_length=max_length,
            truncation=truncation,
            truncation_side=truncation_side,
            stride=stride,
            detail=_core.encoding.Detail.ALL if details else _core.encoding.Detail.IDS,
            dropout=dropout,
            seed=seed,
            threads=threads,
        )
        return Batch(
            columns.ids,
            columns.offsets,
            sources=columns.sources,
            type_ids=columns.type_ids,
            sequence_ids=columns.sequence_ids,
            spans=columns.spans,
            word_ids=columns.word_ids,
            pad_id=self.pad_token_id,
        )
