"""A finished store's folder, opened. A store, its slices and its datasets share one reader."""

from __future__ import annotations

import errno
import functools
import json
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import pairloom
from pairloom import _core
from pairloom._core.store import IGNORED_LABEL
from pairloom._lazy import np, npt
from pairloom.store.manifest import MANIFEST_FILE, TOKENIZER_FILE, Manifest

_DOCUMENTS_AT_ONCE = 2048
_DAMAGED_TO_NAME = 10


class Reader:
    def __init__(self, folder: str, identity: bytes | None = None) -> None:
        """With an `identity`, the folder has to hold the store that it was taken from."""
        if not os.path.exists(os.path.join(folder, MANIFEST_FILE)):
            raise FileNotFoundError(
                errno.ENOENT, f"No token store, since {MANIFEST_FILE} is missing", folder
            )
        self.folder, self.manifest = folder, Manifest.read(folder)
        if self.manifest.shards is None:
            raise ValueError(
                f"{folder} is unfinished: encode the same corpus into it again to finish it"
            )
        self._shards = self.manifest.shards
        if identity is not None and identity != self._identity:
            raise ValueError(
                f"{folder} was rebuilt, with another tokenizer or other documents, after this "
                "store was pickled. Open it again with pairloom.TokenStore"
            )
        self.native = _core.store.Store(folder, self.manifest.shard_format, self._shards)
        self.document_count = sum(shard.documents for shard in self._shards)
        self.token_count = sum(shard.tokens for shard in self._shards)

    def __reduce__(self) -> tuple[type[Reader], tuple[str, bytes]]:
        return Reader, (self.folder, self._identity)

    @functools.cached_property
    def _identity(self) -> bytes:
        import hashlib

        manifest = self.manifest
        # Version 1 has no checksums, so what it was made from stands in for them.
        origin = [manifest.options, manifest.inputs] if manifest.version == 1 else None
        described = json.dumps([manifest.fingerprint, self._shards, origin], sort_keys=True)
        return hashlib.sha256(described.encode()).digest()

    @functools.cached_property
    def tokenizer(self) -> pairloom.Tokenizer | None:
        saved = self.manifest.saved_tokenizer
        if saved is None:
            return None
        tokenizer = saved.load(self.folder)
        if tokenizer is None:
            raise self._damaged([TOKENIZER_FILE])
        return tokenizer

    def first_token(self, document: int) -> int:
        if document >= self.document_count:
            return self.token_count
        return self.native.bounds(document, document + 1)[0]

    def ids(self, start: int, stop: int) -> npt.NDArray[np.integer[Any]]:
        """The tokens from `start` to `stop`, which lie in one shard."""
        return np.asarray(self.native.ids(start, stop))

    def documents(self, numbers: range) -> Iterator[npt.NDArray[np.integer[Any]]]:
        next_number = numbers.start
        while next_number < numbers.stop:
            stop = min(numbers.stop, next_number + _DOCUMENTS_AT_ONCE)
            bounds = self.native.bounds(next_number, stop)
            first = bounds[0]
            ids = self.ids(first, bounds[-1])
            for start, end in pairwise(bounds):
                yield ids[start - first : end - first]
            next_number += len(bounds) - 1

    def windows(
        self, starts: npt.NDArray[np.uint64], length: int
    ) -> tuple[npt.NDArray[np.integer[Any]], npt.NDArray[np.integer[Any]]]:
        """The inputs and the targets of the windows at `starts`, a row of `length` for each."""
        stored, mask = self.native.windows(starts, length + 1)
        id_type = np.dtype(self.manifest.dtype).newbyteorder("<")
        ids = labels = stored.view(id_type).reshape(-1, length + 1)
        if mask is not None:
            labels = np.where(mask.reshape(ids.shape), ids.astype(np.int32), IGNORED_LABEL)
        return ids[:, :-1], labels[:, 1:]

    def verify(self, threads: int | None, progress: bool | None) -> None:
        names = [shard.name for shard in self._shards]
        found = self.manifest.inspect(self.folder, names, threads, progress)
        pairs = zip(self._shards, found, strict=True)
        damaged = [listed.name for listed, on_disk in pairs if not listed.vouches_for(on_disk)]
        saved = self.manifest.saved_tokenizer
        if saved is not None and saved.read_file(self.folder) is None:
            damaged.append(TOKENIZER_FILE)
        if damaged:
            raise self._damaged(damaged)

    def _damaged(self, names: list[str]) -> ValueError:
        listed = ", ".join(names[:_DAMAGED_TO_NAME])
        if names[_DAMAGED_TO_NAME:]:
            listed += f" and {len(names) - _DAMAGED_TO_NAME:,} more"
        verb = "are" if names[1:] else "is"
        return ValueError(
            f"in {self.folder}, {listed} {verb} missing or damaged. "
            "Encoding the same corpus into the folder again repairs it"
        )
