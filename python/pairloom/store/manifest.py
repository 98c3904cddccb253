"""A token store's manifest: what it was made from, and once it is finished, what it holds."""

from __future__ import annotations

import json
import os
import zlib
from typing import Any, NamedTuple

import pairloom
from pairloom import _core
from pairloom._progress import progress_bar

MANIFEST_FILE = "manifest.json"
TOKENIZER_FILE = "store-tokenizer.json"  # users save a tokenizer.json of their own beside shards
SHARD_PREFIX = "shard-"

_FORMAT = "pairloom token store"
_VERSION = 2
_MOST_BYTES = 2 << 30  # room for some ten million input files


class Shard(NamedTuple):
    name: str
    documents: int
    tokens: int
    crc32: int | None = None
    """Of the shard's files, one after another. Version 1 has none."""

    @classmethod
    def of(cls, name: str, summary: _core.store.Summary) -> Shard:
        return cls(name, summary.documents, summary.tokens, summary.crc32)

    def vouches_for(self, found: Shard | None) -> bool:
        """Whether a shard that was read from disk is the one that this entry describes."""
        return found is not None and self in (found, found._replace(crc32=None))


def shard_name(number: int) -> str:
    return f"{SHARD_PREFIX}{number:06}"


class SavedTokenizer(NamedTuple):
    """What goes with the store's tokenizer file, which is in Hugging Face's format."""

    settings: dict[str, Any]
    """The token roles, the chat template and `on_unknown`."""
    pad_token_id: int | None
    """Repeated here so that packing need not load the tokenizer."""
    crc32: int
    """Of the file, and then of the two values above as JSON."""

    @classmethod
    def write(cls, folder: str, tokenizer: pairloom.Tokenizer) -> SavedTokenizer:
        file_crc32 = _core.store.save_tokenizer(
            os.path.join(folder, TOKENIZER_FILE), tokenizer._model
        )
        saved = cls(tokenizer._settings_beside_file(), tokenizer.pad_token_id, 0)
        return saved._replace(crc32=saved._checksum(file_crc32))

    def __hash__(self) -> int:
        return self.crc32

    def load(self, folder: str) -> pairloom.Tokenizer | None:
        """The tokenizer, or None if its file is missing or damaged."""
        file = self.read_file(folder)
        return None if file is None else pairloom.Tokenizer._from_snapshot(file, self.settings)

    def read_file(self, folder: str) -> bytes | None:
        """The file, or None if it is missing or damaged."""
        try:
            with open(os.path.join(folder, TOKENIZER_FILE), "rb") as stream:
                file = stream.read()
        except FileNotFoundError:
            return None
        return file if self._checksum(zlib.crc32(file)) == self.crc32 else None

    def _checksum(self, file_crc32: int) -> int:
        beside = json.dumps([self.settings, self.pad_token_id], sort_keys=True)
        return zlib.crc32(beside.encode(), file_crc32)


class Manifest(NamedTuple):
    fingerprint: str
    """Of the tokenizer's steps, tokens and merges."""
    vocab_size: int
    dtype: str
    options: dict[str, Any]
    inputs: dict[str, Any]
    shards: list[Shard] | None = None
    """None until the store is finished."""
    saved_tokenizer: SavedTokenizer | None = None
    """None until the store is finished, and in version 1."""
    version: int = _VERSION

    @property
    def has_mask(self) -> bool:
        return bool(self.options.get("chat"))

    @property
    def shard_format(self) -> _core.store.ShardFormat:
        return _core.store.ShardFormat(self.dtype, self.vocab_size, self.has_mask)

    def inspect(
        self, folder: str, names: list[str], threads: int | None, progress: bool | None
    ) -> list[Shard | None]:
        """Read these shards whole. None stands for one that is missing or unsound."""
        stems = [os.path.join(folder, name) for name in names]
        with progress_bar(progress, "checking", len(names), "shard") as advance:
            summaries = self.shard_format.inspect(stems, threads, advance)
        return [
            None if summary is None else Shard.of(name, summary)
            for name, summary in zip(names, summaries, strict=True)
        ]

    def write(self, folder: str) -> None:
        fields = {"format": _FORMAT, "version": _VERSION, "finished": self.shards is not None}
        if self.shards is not None:
            fields |= _totals(self.shards)
        tokenizer = {"fingerprint": self.fingerprint, "vocab_size": self.vocab_size}
        if self.saved_tokenizer is not None:
            tokenizer |= self.saved_tokenizer._asdict()
        fields |= {
            "tokenizer": tokenizer,
            "dtype": self.dtype,
            "options": self.options,
            "inputs": self.inputs,
            "shards": [shard._asdict() for shard in self.shards or ()],
        }
        # One key a line. Python's own indenting is slow over a million input files.
        lines = ",\n".join(f' "{key}": {json.dumps(value)}' for key, value in fields.items())
        text = f"{{\n{lines}\n}}\n"
        _core.formats.write_atomically(os.path.join(folder, MANIFEST_FILE), text.encode())

    @classmethod
    def read(cls, folder: str) -> Manifest:
        path = os.path.join(folder, MANIFEST_FILE)
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > _MOST_BYTES:
                raise ValueError(f"{path} is past the limit of {_MOST_BYTES} bytes")
            text = file.read()
        try:
            fields = json.loads(text)
            if fields["format"] != _FORMAT:
                raise ValueError("it has another format")
            if fields["version"] in range(1, _VERSION + 1):
                return _parsed(fields)
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            problem = f"{path} is damaged, or no token store's manifest: {error!r}"
            raise ValueError(problem) from None
        raise ValueError(f"{path} has version {fields['version']!r}, which needs a later pairloom")


def _totals(shards: list[Shard]) -> dict[str, int]:
    return {
        "documents": sum(shard.documents for shard in shards),
        "tokens": sum(shard.tokens for shard in shards),
    }


def _is_count(value: object, limit: int = 2**62) -> bool:
    return type(value) is int and 0 <= value < limit


def _parsed(fields: dict[str, Any]) -> Manifest:
    """Check everything here, once, so that no later code meets a value of another type."""
    tokenizer, version = dict(fields["tokenizer"]), fields["version"]
    manifest = Manifest(
        fingerprint=str(tokenizer.pop("fingerprint")),
        vocab_size=tokenizer.pop("vocab_size"),
        dtype=fields["dtype"],
        options=dict(fields["options"]),
        inputs=dict(fields["inputs"]),
        version=version,
    )
    if manifest.dtype not in ("uint16", "int32") or not _is_count(manifest.vocab_size):
        raise ValueError("the dtype or the vocabulary's size is wrong")
    if fields["finished"] is not True:
        return manifest

    shards = [Shard(**shard) for shard in fields["shards"]]
    for number, (name, documents, tokens, crc32) in enumerate(shards):
        has_checksum = crc32 is None if version == 1 else _is_count(crc32, 2**32)
        has_counts = _is_count(documents) and _is_count(tokens)
        if name != shard_name(number) or not has_counts or not has_checksum:
            raise ValueError(f"shard {number} is listed wrongly")
    for name, total in _totals(shards).items():
        if fields[name] != total:
            raise ValueError(f"the shards' {name} do not add up")
    for token_id in manifest.options.get("eos"), tokenizer.get("pad_token_id"):
        if token_id is not None and not _is_count(token_id, manifest.vocab_size):
            raise ValueError(f"{token_id!r} is no token's id")
    saved = None if version == 1 else SavedTokenizer(**tokenizer)
    return manifest._replace(shards=shards, saved_tokenizer=saved)
