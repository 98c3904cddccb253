from collections.abc import Collection, Sequence
from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from pairloom._core import Model
from pairloom._core.encoding import Tokenizer
from pairloom._progress import Advance
from pairloom.corpus.files import Source
from pairloom.store.manifest import Shard

DRAFT_PREFIX: str
IGNORED_LABEL: int

@final
class Summary:
    @property
    def documents(self) -> int: ...
    @property
    def tokens(self) -> int: ...
    @property
    def crc32(self) -> int | None: ...

@final
class ShardFormat:
    def __new__(cls, dtype: str, vocab_size: int, has_mask: bool) -> Self: ...
    def inspect(
        self, stems: Sequence[str], threads: int | None, progress: Advance | None
    ) -> list[Summary | None]:
        """Read whole shards. None stands for one that is missing or unsound."""
    def rename(self, draft: str, stem: str) -> None: ...

@final
class ShardWriter:
    def __new__(cls, stem: str, format: ShardFormat, eos: int | None) -> Self: ...
    def encode(
        self,
        tokenizer: Tokenizer,
        source: Source,
        allowed_special: Collection[str],
        add_special_tokens: bool,
        threads: int | None,
        progress: Advance | None,
    ) -> None: ...
    def add_chats(
        self, ids: NDArray[np.uint32], mask: NDArray[np.uint8], ends: Sequence[int]
    ) -> None: ...
    def finish(self) -> Summary: ...

@final
class FileLock:
    def __new__(cls, path: str) -> Self: ...
    def acquire(self) -> bool: ...
    def close(self) -> None: ...

@final
class View:
    @property
    def __array_interface__(self) -> dict[str, Any]: ...

@final
class Store:
    def __new__(cls, folder: str, format: ShardFormat, shards: Sequence[Shard]) -> Self: ...
    def bounds(self, start: int, stop: int) -> list[int]:
        """Each document's first token, then the last one's end. It stops where a shard ends."""
    def ids(self, start: int, stop: int) -> View:
        """These tokens, which lie in one shard."""
    def mask(self, start: int, stop: int) -> View: ...
    def windows(
        self, starts: NDArray[np.uint64], length: int
    ) -> tuple[NDArray[np.uint8], NDArray[np.uint8] | None]:
        """The stored ids of `length` tokens from each of `starts` on, and their mask if any."""
    def example(self, start: int, stop: int) -> dict[str, NDArray[np.int64]]: ...

@final
class Packing:
    def __new__(cls, store: Store, start: int, stop: int, length: int) -> Self: ...
    def __len__(self) -> int: ...
    def example(self, row: int, pad_id: int) -> dict[str, NDArray[np.int64]]: ...

@final
class Mixture:
    def __new__(cls, lengths: Sequence[int], draws: Sequence[int], seed: int) -> Self: ...
    def get(self, position: int) -> tuple[int, int]:
        """The number of the dataset, and of the item in it."""

def save_tokenizer(path: str, model: Model) -> int:
    """Write a `tokenizer.json`, and return its CRC-32."""

def fingerprint(model: Model) -> str: ...
def shuffled(count: int, seed: int, positions: NDArray[np.uint64]) -> NDArray[np.uint64]: ...
