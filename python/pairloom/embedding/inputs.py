"""What users hand to an embedding, checked and put into the kernels' form.

Ids are always copied, since the caller may reuse its array before `backward`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
import numpy.typing as npt

from pairloom import _core
from pairloom.batch import Batch, Padded

Floats: TypeAlias = npt.NDArray[np.floating[Any]]
Ids: TypeAlias = npt.NDArray[np.int64]
Rows: TypeAlias = Batch | Padded | Iterable[npt.ArrayLike]

# Below this size, malloc gives a loop the same memory each time by itself.
_FRESH_BYTES = 32 << 20


@dataclass(frozen=True)
class Lookup:
    """Ids that give one vector each."""

    ids: Ids

    @property
    def shape(self) -> tuple[int, ...]:
        return self.ids.shape

    def native(self) -> Ids:
        return self.ids.reshape(-1)


@dataclass(frozen=True)
class Bags:
    """Bag `i` is `ids[offsets[i]:offsets[i + 1]]`, and gives one vector."""

    ids: npt.NDArray[np.uint32]
    offsets: Ids
    mode: Literal["mean", "sum"] = "mean"
    normalize: bool = False

    def __post_init__(self) -> None:
        if self.mode not in ("mean", "sum"):
            raise ValueError(f'mode must be "mean" or "sum", not {self.mode!r}')

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.offsets) - 1,)

    def native(self) -> _core.embedding.Bags:
        mean = self.mode == "mean"
        return _core.embedding.Bags(self.ids, self.offsets, mean=mean, normalize=self.normalize)


def run(
    weight: Floats, inputs: Lookup | Bags, threads: int | None, padding_idx: int | None = None
) -> Floats:
    """The vectors of `inputs`, in a new array."""
    vectors = _empty((*inputs.shape, weight.shape[1]), weight.dtype)
    threads = _core.checked_threads(threads)
    _core.embedding.forward(weight, inputs.native(), padding_idx, vectors, threads)
    return vectors


def _empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Floats:
    size = math.prod(shape) * dtype.itemsize
    if size < _FRESH_BYTES:
        return np.empty(shape, dtype)
    return _core.embedding.empty_bytes(size).view(dtype).reshape(shape)


def as_weight(array: npt.ArrayLike) -> Floats:
    """A matrix that the kernels can write to. Half precision becomes float32, integers float64."""
    weight = np.asarray(array)
    if weight.ndim != 2 or weight.size == 0:
        raise ValueError(f"a weight is a matrix with rows and columns, not of shape {weight.shape}")
    if weight.dtype.kind not in "fiu":
        raise TypeError(f"a weight holds real numbers, not {weight.dtype}")
    is_single = weight.dtype.kind == "f" and weight.itemsize <= 4
    return np.require(weight, np.float32 if is_single else np.float64, ["C", "A", "W"])


def as_array(values: npt.ArrayLike) -> npt.NDArray[Any]:
    """Like `np.asarray`, but says what to do about text and about rows of several lengths."""
    use_pool = "`embedding.pool(batch)` gives one vector a text"
    if isinstance(values, Padded):
        raise TypeError(f"`batch.pad()` gives ids and a mask: pass its `.ids`, or {use_pool}")
    use_pad = "`embedding(batch.pad(pad_id).ids)` one for each token"
    if isinstance(values, Batch):
        raise TypeError(f"a Batch has rows of different lengths: {use_pool}, and {use_pad}")
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows have different lengths: {use_pool}, and {use_pad}") from None
    if array.dtype.kind in "US":
        raise TypeError(
            "an embedding takes ids, which are integers, not text: "
            "pass `tok.encode(text)`, or `tok.encode_batch(texts)` to `pool`"
        )
    return array


def as_ids(input_ids: npt.ArrayLike) -> Ids:
    if (plain := _core.embedding.concatenated([input_ids])) is not None:
        return plain.astype(np.int64)
    ids = as_array(input_ids)
    if ids.size and ids.dtype.kind not in "iu":
        raise TypeError(f"ids must be integers of at most 64 bits, not {ids.dtype}")
    # Beside integers in a list, NumPy reads True as 1.
    if isinstance(input_ids, list | tuple) and not {bool, np.bool_}.isdisjoint(
        map(type, np.asarray(input_ids, object).reshape(-1))
    ):
        raise TypeError("ids must be integers, not bool")
    return ids.astype(np.int64, order="C")


def as_bags(batch: Rows, mode: Literal["mean", "sum"], normalize: bool) -> Bags:
    if isinstance(batch, Batch):
        return Bags(_narrowed(batch.ids), np.array(batch.offsets, np.int64), mode, normalize)
    if isinstance(batch, Padded):
        ids, lengths = batch.ids[batch.attention_mask != 0], batch.attention_mask.sum(axis=1)
    elif isinstance(batch, np.ndarray) and batch.ndim == 2:
        ids, lengths = batch.reshape(-1), np.full(len(batch), batch.shape[1])
    elif type(batch) is list and (plain := _core.embedding.concatenated(batch)) is not None:
        ids, lengths = plain, list(map(len, batch))
    else:
        rows = [as_ids(row) for row in ([batch] if isinstance(batch, str | bytes) else batch)]
        if any(row.ndim != 1 for row in rows):
            raise ValueError("pool takes one row of ids for each text: for one text, pass `[ids]`")
        ids, lengths = np.concatenate([np.empty(0, np.int64), *rows]), [len(row) for row in rows]
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = np.cumsum(lengths)
    return Bags(_narrowed(ids), offsets, mode, normalize)


def _narrowed(ids: npt.NDArray[Any]) -> npt.NDArray[np.uint32]:
    if getattr(ids, "dtype", None) == np.uint32:
        return ids.copy()
    wide = as_ids(ids)
    narrow = wide.astype(np.uint32)
    if len(changed := np.flatnonzero(narrow != wide)):
        raise ValueError(f"id {wide[changed[0]]} at position {changed[0]} is outside the embedding")
    return narrow
