"""A store as sequences of examples for a trainer. Nothing here needs PyTorch."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import SupportsIndex, TypeAlias

from pairloom import _core
from pairloom._lazy import np, npt
from pairloom.store.collating import correct_the_calling_loader
from pairloom.store.reader import Reader

Example: TypeAlias = "dict[str, npt.NDArray[np.int64]]"

LONGEST_ROW = 1 << 24


def position_of(index: SupportsIndex, count: int, what: str) -> int:
    """A Python index, which may count from the end, as a position among `count` things."""
    position = operator.index(index)
    if not -count <= position < count:
        raise IndexError(f"{what} {position} is not among the {count:,} that there are")
    return position % count


class Dataset(ABC):
    """Examples of one length, each a dict of new `int64` arrays under transformers' names.

    It goes as it is into a `DataLoader` or a `Trainer`, and pickles as its store's path.
    """

    length: int
    """The number of ids in each example."""

    _reader: Reader
    """The store that the examples come from; in a mixture, the first."""
    _has_positions: bool

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _example(self, position: int) -> Example: ...

    def __getitem__(self, index: SupportsIndex) -> Example:
        if self._has_positions:
            correct_the_calling_loader()
        return self._example(position_of(index, len(self), "example"))

    def __iter__(self) -> Iterator[Example]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} examples of {self.length:,} ids>"


class WindowDataset(Dataset):
    """What `TokenStore.dataset` returns."""

    _has_positions = False

    def __init__(self, reader: Reader, tokens: range, length: int) -> None:
        if len(tokens) < length:
            raise ValueError(
                f"the store's {len(tokens):,} tokens are too few for one window of {length:,}"
            )
        self._reader, self._tokens, self.length = reader, tokens, length

    def __len__(self) -> int:
        return len(self._tokens) // self.length

    def _example(self, position: int) -> Example:
        start = self._tokens[position * self.length]
        return self._reader.native.example(start, start + self.length)


class PackedDataset(Dataset):
    """What `TokenStore.packed` returns."""

    _has_positions = True

    def __init__(self, reader: Reader, documents: range, length: int, pad_id: int) -> None:
        if length > LONGEST_ROW:
            raise ValueError(f"length={length} is past the limit of {LONGEST_ROW:,}")
        self._reader, self._documents = reader, documents
        self.length, self._pad_id = length, pad_id
        self._packing = _core.store.Packing(reader.native, documents.start, documents.stop, length)
        if not self._packing:
            raise ValueError(f"the store's {len(documents):,} documents have no tokens to pack")

    def __reduce__(self) -> tuple[type[PackedDataset], tuple[Reader, range, int, int]]:
        """Packing again is quick, and gives the same rows."""
        return PackedDataset, (self._reader, self._documents, self.length, self._pad_id)

    def __len__(self) -> int:
        return len(self._packing)

    def _example(self, position: int) -> Example:
        return self._packing.example(position, self._pad_id)
