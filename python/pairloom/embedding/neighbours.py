"""The rows of a matrix that are most like each query, by cosine similarity."""

from __future__ import annotations

import numpy as np
import numpy.typing as npt

from pairloom.embedding import inputs
from pairloom.embedding.inputs import Floats, Ids

# Queries are answered a block at a time, so that memory does not grow with their number.
_SIMILARITIES_PER_BLOCK = 1 << 23


def nearest(weight: Floats, queries: npt.ArrayLike, k: int) -> tuple[Ids, Floats]:
    vectors, own_ids = _read(weight, queries)
    directions = _directions(vectors.reshape(-1, weight.shape[1])).astype(weight.dtype)
    k = min(k, len(weight) - (own_ids is not None))
    ids = np.empty((len(directions), k), np.int64)
    similarities = np.empty(ids.shape, weight.dtype)
    lengths = np.sqrt(np.einsum("ij,ij->i", weight, weight))
    lengths[lengths == 0] = 1
    block = _SIMILARITIES_PER_BLOCK // len(weight) + 1
    for start in range(0, len(directions), block):
        for query, cosines in enumerate(directions[start : start + block] @ weight.T, start):
            cosines /= lengths
            ids[query] = _highest(cosines, k, None if own_ids is None else own_ids.item(query))
            similarities[query] = cosines[ids[query]]
    shape = (*vectors.shape[:-1], k)
    return ids.reshape(shape), similarities.reshape(shape)


def _read(weight: Floats, queries: npt.ArrayLike) -> tuple[Floats, Ids | None]:
    """The vector of each query, and the queries themselves if they are ids."""
    array, width = inputs.as_array(queries), weight.shape[1]
    if array.dtype.kind == "f" and array.shape[-1:] == (width,):
        return array, None
    if array.dtype.kind == "f" and array.size:
        raise ValueError(f"expected ids or vectors of {width} numbers, not of shape {array.shape}")
    ids = inputs.as_ids(queries)
    return inputs.run(weight, inputs.Lookup(ids), None), ids


def _directions(vectors: Floats) -> Floats:
    doubles = vectors.astype(np.float64)
    lengths = np.linalg.norm(doubles, axis=1)
    if len(faulty := np.flatnonzero((lengths == 0) | ~np.isfinite(lengths))):
        query = faulty[0]
        raise ValueError(f"query {query} has length {lengths[query]}, so no direction to compare")
    directions: Floats = doubles / lengths[:, np.newaxis]
    return directions


def _highest(values: Floats, k: int, left_out: int | None) -> Ids:
    """The places of the `k` highest values, highest first, and of equal ones the earliest."""
    # NumPy sorts NaN last, so it is the negated values that are sorted.
    negated = -values
    last = min(k, len(values) - 1)
    candidates = np.flatnonzero(~(negated > np.partition(negated, last)[last]))
    ranked: Ids = candidates[np.argsort(negated[candidates], kind="stable")]
    return ranked[:k] if left_out is None else ranked[ranked != left_out][:k]
