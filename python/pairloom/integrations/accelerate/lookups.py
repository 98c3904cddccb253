"""A `BatchEncoding` that answers `word_ids` and its kin without `tokenizers.Encoding` objects."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, NamedTuple

import transformers

from pairloom._core import encoding as native
from pairloom._lazy import np
from pairloom.integrations.accelerate.call import Call
from pairloom.integrations.accelerate.engine import Engine

_Span = tuple[int, int]
_Stock: Any = transformers.BatchEncoding


class Rows:
    """Stands in for a list of `Encoding`s. Spans and word ids are found when first asked for."""

    def __init__(
        self, engine: Engine, call: Call, columns: native.Columns, padding: native.Padding
    ) -> None:
        self.engine, self.call, self.columns, self.padding = engine, call, columns, padding
        self._latest: tuple[int, Row] | None = None

    @cached_property
    def details(self) -> native.Columns:
        if self.columns.spans is not None:
            return self.columns
        try:
            return self.engine.encode(self.call, native.Detail.ALL)
        except ValueError as error:  # spans that pairloom cannot trim
            raise LookupError from error

    @cached_property
    def encodings(self) -> list[Any]:
        return self.engine.encodings(self.call)

    def __getitem__(self, index: int) -> Row:
        latest = self._latest
        if latest is None or latest[0] != index:
            start = range(len(self.columns.offsets) - 1)[index]
            offsets = self.columns.offsets[start : start + 2]
            latest = self._latest = index, Row(self.details, offsets, self.padding)
        return latest[1]


class _Text(NamedTuple):
    """The tokens in a row that come from one text, and arrays of where each starts and ends."""

    tokens: range
    starts: Any
    ends: Any


class Row:
    """The lookups of one `Encoding`. They raise `LookupError` for what only that can answer."""

    def __init__(self, details: native.Columns, offsets: Any, padding: native.Padding) -> None:
        self._details, self._offsets, self._padding = details, offsets, padding
        self._texts: dict[int, _Text] = {}

    def _list(self, column: Any) -> list[Any]:
        return native.rows_to_lists(column, self._offsets, self._padding)[0]

    @property
    def word_ids(self) -> list[int | None]:
        return self._list(self._details.word_ids)

    @property
    def sequence_ids(self) -> list[int | None]:
        return self._list(self._details.sequence_ids)

    @cached_property
    def _words(self) -> list[Any]:
        return self.word_ids

    @cached_property
    def _sequences(self) -> list[int | None]:
        return self.sequence_ids

    @cached_property
    def _spans(self) -> list[_Span]:
        return self._list(self._details.spans)

    def _text(self, sequence: int) -> _Text:
        if _checked(sequence) not in self._texts:
            details, row = self._details, slice(*self._offsets)
            is_in_text = np.asarray(details.sequence_ids)[row] == sequence
            starts, ends = np.asarray(details.spans)[row][is_in_text].T.copy()
            if not len(starts):
                raise LookupError(sequence)
            first = self._sequences.index(sequence)
            self._texts[sequence] = _Text(range(first, first + len(starts)), starts, ends)
        return self._texts[sequence]

    def token_to_sequence(self, token: int) -> int | None:
        return self._sequences[_checked(token)]

    def token_to_word(self, token: int) -> int | None:
        word: int | None = self._words[_checked(token)]
        return word

    def token_to_chars(self, token: int) -> _Span | None:
        return None if self.token_to_sequence(token) is None else self._spans[token]

    def word_to_tokens(self, word: int, sequence: int) -> _Span | None:
        tokens = self._text(sequence).tokens
        start = bisect_left(self._words, _checked(word), tokens.start, tokens.stop)
        end = bisect_right(self._words, word, start, tokens.stop)
        return (start, end) if start < end else None

    def word_to_chars(self, word: int, sequence: int) -> _Span | None:
        tokens = self.word_to_tokens(word, sequence)
        return tokens and (self._spans[tokens[0]][0], self._spans[tokens[1] - 1][1])

    def char_to_token(self, position: int, sequence: int) -> int | None:
        tokens, starts, ends = self._text(sequence)
        holds = (starts <= _checked(position)) & (position < ends)
        first = holds.argmax()
        return tokens[first] if holds[first] else None

    def char_to_word(self, position: int, sequence: int) -> int | None:
        token = self.char_to_token(position, sequence)
        return None if token is None else self.token_to_word(token)


def _checked(index: int) -> int:
    if type(index) is not int or not 0 <= index < 2**32:
        raise LookupError(index)
    return index


def _from_rows(lookup: Callable[..., Any]) -> Callable[..., Any]:
    """transformers' own `lookup`, run on `Rows` for as long as there are no `Encoding`s."""

    @wraps(lookup)
    def quick_lookup(self: BatchEncoding, *args: Any, **kwargs: Any) -> Any:
        if "_encodings" not in self.__dict__ and self._rows.engine.answers_lookups:
            view = _Stock.__new__(_Stock)
            view.data, view._encodings = self.data, self._rows
            try:
                return lookup(view, *args, **kwargs)
            except LookupError:
                pass
        return lookup(self, *args, **kwargs)

    return quick_lookup


class BatchEncoding(_Stock):  # type: ignore[misc]
    """transformers' class, whose `Encoding`s are made when someone asks for one."""

    _rows: Rows

    @classmethod
    def of(cls, data: dict[str, Any], rows: Rows) -> BatchEncoding:
        self: BatchEncoding = cls.__new__(cls)
        self.data, self._rows = data, rows
        return self

    @cached_property
    def _encodings(self) -> list[Any]:
        return self._rows.encodings

    @cached_property
    def _n_sequences(self) -> int:
        if self._rows.engine.answers_lookups:
            return 1 if self._rows.call.texts.second is None else 2
        return int(self._encodings[0].n_sequences)

    @property
    def is_fast(self) -> bool:
        return self.__dict__.get("_encodings", ()) is not None

    def tokens(self, batch_index: int = 0) -> list[str]:
        """The tokens of one row, as the tokenizer's file spells them."""
        names = None
        if "_encodings" not in self.__dict__ and not self._rows.call.plan.settings.padding:
            columns = self._rows.columns
            row = range(len(columns.offsets) - 1)[batch_index]
            ids = native.rows_to_lists(columns.ids, columns.offsets[row : row + 2])[0]
            names = self._rows.engine.names(ids)
        return super().tokens(batch_index) if names is None else names

    def __reduce__(self) -> tuple[object, ...]:
        """As transformers' own class, which opens without pairloom."""
        return _Stock, (self.data, self._encodings)

    word_ids = _from_rows(_Stock.word_ids)
    sequence_ids = _from_rows(_Stock.sequence_ids)
    token_to_sequence = _from_rows(_Stock.token_to_sequence)
    token_to_word = _from_rows(_Stock.token_to_word)
    token_to_chars = _from_rows(_Stock.token_to_chars)
    word_to_tokens = _from_rows(_Stock.word_to_tokens)
    word_to_chars = _from_rows(_Stock.word_to_chars)
    char_to_token = _from_rows(_Stock.char_to_token)
    char_to_word = _from_rows(_Stock.char_to_word)
