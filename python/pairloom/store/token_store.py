"""Reads what `Tokenizer.encode_files` wrote."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Iterator
from typing import Any, SupportsIndex, overload

import pairloom
from pairloom import _core
from pairloom._core import at_least, checked_threads
from pairloom._lazy import np, npt
from pairloom.store.datasets import Dataset, PackedDataset, WindowDataset, position_of
from pairloom.store.reader import Reader

# `windows` copies this many ids at a time. Each copy first looks at every file that it will read,
# which costs a microsecond a file: too much to repeat for each small batch.
_IDS_AT_ONCE = 1 << 20


class TokenStore:
    """The documents of a finished store as ids, memory-mapped. A slice of it is a store too.

    >>> _ = tok.encode_files(pairloom.Corpus.from_texts(["one", "two", "three"]), "tokens")
    >>> store = pairloom.TokenStore("tokens")
    >>> store.tokenizer.decode(store[1])
    'two'
    >>> training, validation = store[:-1], store[-1:]
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._reader = Reader(os.path.abspath(os.path.expanduser(folder)))
        self._documents = range(self._reader.document_count)
        self._tokens = range(self._reader.token_count)

    @property
    def token_count(self) -> int:
        """The number of ids, each `eos` among them."""
        return len(self._tokens)

    @property
    def tokenizer(self) -> pairloom.Tokenizer | None:
        """The tokenizer that made the store, with its roles and its chat template.

        None in a store of version 1, which did not keep it.
        """
        return self._reader.tokenizer

    def __len__(self) -> int:
        """The number of documents."""
        return len(self._documents)

    def __repr__(self) -> str:
        counts = f"{len(self):,} documents and {self.token_count:,} tokens"
        return f"<TokenStore of {counts} in {self._reader.folder!r}>"

    def __iter__(self) -> Iterator[npt.NDArray[np.integer[Any]]]:
        return self._reader.documents(self._documents)

    @overload
    def __getitem__(self, index: SupportsIndex) -> npt.NDArray[np.integer[Any]]: ...
    @overload
    def __getitem__(self, index: slice) -> TokenStore: ...
    def __getitem__(
        self, index: SupportsIndex | slice
    ) -> npt.NDArray[np.integer[Any]] | TokenStore:
        """A document's ids, read-only and in the stored type; or for a slice, a store."""
        if not isinstance(index, slice):
            return self._reader.ids(*self._bounds(index))
        documents = self._documents[index]
        if documents.step != 1:
            raise ValueError("a slice of a store takes documents in a row, so its step must be 1")
        part = copy.copy(self)
        part._documents = documents
        part._tokens = range(*map(self._reader.first_token, (documents.start, documents.stop)))
        return part

    def _bounds(self, index: SupportsIndex) -> list[int]:
        """Where a document starts and ends among the tokens of the whole store."""
        number = self._documents[position_of(index, len(self._documents), "document")]
        return self._reader.native.bounds(number, number + 1)

    def assistant_mask(self, index: SupportsIndex) -> npt.NDArray[np.bool_]:
        """For each id of a conversation, whether the assistant says it. Read-only.

        >>> chat = [{"role": "user", "content": "Hi!"}, {"role": "assistant", "content": "Yes?"}]
        >>> template = "{% for m in messages %}{{ m.content }}<|endoftext|>{% endfor %}"
        >>> corpus = pairloom.Corpus.from_texts([chat])
        >>> store = tok.encode_files(corpus, "chats", chat=True, chat_template=template)
        >>> tok.decode(store[0][store.assistant_mask(0)])
        'Yes?<|endoftext|>'
        """
        return np.asarray(self._reader.native.mask(*self._bounds(index)))

    def verify(self, *, threads: int | None = None, progress: bool | None = None) -> None:
        """Read every id of the whole store, and raise a `ValueError` that names what is damaged.

        Version 1 has no checksums: there, only a wrong index or an id outside the vocabulary shows.

        >>> tok.encode_files("data/english.txt", "tokens").verify()
        """
        self._reader.verify(checked_threads(threads), progress)

    def dataset(self, length: int) -> Dataset:
        """Windows of `length` ids, across documents, each as `{"input_ids", "labels"}`.

        The labels are the ids, not shifted, as transformers expects. In a store of chats they are
        -100 outside the assistant's mask. The ids after the last whole window are left out.

        >>> dataset = tok.encode_files("data/english.txt", "tokens").dataset(64)
        >>> dataset[0]["input_ids"].shape
        (64,)
        """
        return WindowDataset(self._reader, self._tokens, at_least(1, "length", length))

    def packed(self, length: int, *, pad_id: int | None = None) -> Dataset:
        """Whole documents in rows of `length`, each as `{"input_ids", "labels", "position_ids"}`.

        Rows are filled by best fit, and a document longer than a row is split over several.
        Positions start again at each document. The labels are those of `dataset`, and -100 at each
        document's first token and at the padding. `pad_id` is by default the tokenizer's padding
        token, else the store's `eos`, else 0.

        >>> corpus = pairloom.Corpus.from_texts(["^^^", "~~~~", "||"])  # a token each sign
        >>> tok.encode_files(corpus, "tokens").packed(6)[0]["position_ids"]
        array([0, 1, 2, 3, 0, 1])
        """
        manifest = self._reader.manifest
        if pad_id is None and manifest.saved_tokenizer is not None:
            pad_id = manifest.saved_tokenizer.pad_token_id
        if pad_id is None:
            pad_id = manifest.options.get("eos") or 0
        length, pad_id = at_least(1, "length", length), at_least(0, "pad_id", pad_id)
        return PackedDataset(self._reader, self._documents, length, pad_id)

    def windows(
        self,
        length: int,
        batch_size: int,
        *,
        seed: int | None = None,
        start: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> Iterator[tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]]:
        """One pass of `(inputs, targets)`, each `(batch_size, length)`, for next-token training.

        The windows do not overlap, and run across documents and shards. A `seed` shuffles them.
        Each of `world_size` ranks gets its own batches, and as many as the others; what is left
        over is dropped. `start` resumes after that many of this rank's batches. In a store of
        chats, a target outside the assistant's mask is -100.

        >>> store = tok.encode_files("data/english.txt", "tokens")
        >>> inputs, targets = next(store.windows(64, 4, seed=0))
        >>> inputs.shape
        (4, 64)
        """
        length, batch_size = at_least(1, "length", length), at_least(1, "batch_size", batch_size)
        start, rank = at_least(0, "start", start), at_least(0, "rank", rank)
        world_size = at_least(1, "world_size", world_size)
        if rank >= world_size:
            raise ValueError(f"rank must be below world_size={world_size}, not {rank}")
        key = None if seed is None else operator.index(seed) % 2**64
        window_count = max(self.token_count - 1, 0) // length
        step_count = window_count // (batch_size * world_size)
        if step_count == 0:
            raise ValueError(
                f"the store's {self.token_count:,} tokens are too few for one batch: "
                f"length={length}, batch_size={batch_size} and world_size={world_size} need "
                f"{length * batch_size * world_size + 1:,}"
            )
        batches = range(start * world_size + rank, step_count * world_size, world_size)
        return self._batches(batches, batch_size, length, window_count, key)

    def _batches(
        self, batches: range, batch_size: int, length: int, window_count: int, seed: int | None
    ) -> Iterator[tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]]:
        """Batch `b` has the windows from `b * batch_size` on, in the order that `seed` gives."""
        batches_at_once = max(1, _IDS_AT_ONCE // (batch_size * (length + 1)))
        for at in range(0, len(batches), batches_at_once):
            group = batches[at : at + batches_at_once]
            firsts = np.arange(group.start, group.stop, group.step) * batch_size
            windows = (firsts[:, None] + np.arange(batch_size)).ravel().astype(np.uint64)
            if seed is not None:
                windows = _core.store.shuffled(window_count, seed, windows)
            starts = windows * np.uint64(length) + np.uint64(self._tokens.start)
            inputs, targets = self._reader.windows(starts, length)
            for row in range(0, len(starts), batch_size):
                rows = slice(row, row + batch_size)
                yield inputs[rows].astype(np.int64), targets[rows].astype(np.int64)
