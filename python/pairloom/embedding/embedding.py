"""A table of vectors, one for each token id, over a plain NumPy array."""

from __future__ import annotations

import math
import operator
import os
from typing import Literal

import numpy as np
import numpy.typing as npt

import pairloom
from pairloom import _core
from pairloom._core import at_least, checked_threads
from pairloom.embedding import inputs, neighbours, weights
from pairloom.embedding.inputs import Floats, Ids, Rows
from pairloom.embedding.transfer import Transfer

_FLOAT_TYPES = (np.dtype(np.float32), np.dtype(np.float64))
_NUMBERS_PER_DRAW = 1 << 20


class Embedding:
    """Looks up a vector for each id, and learns the vectors by gradient descent.

    The weights start as `np.random.RandomState(seed).normal(0, std, shape)`. The row
    `padding_idx` starts at zero and never changes.

    >>> embedding = pairloom.Embedding(tok.vocab_size, 16)
    >>> embedding(tok.encode("in the")).shape
    (2, 16)
    """

    _last_inputs: inputs.Lookup | inputs.Bags | None = None

    def __init__(
        self,
        vocab_size: int,
        embedding_dim: int,
        std: float = 0.1,
        *,
        seed: int | None = 42,
        dtype: npt.DTypeLike = np.float64,
        padding_idx: int | None = None,
    ) -> None:
        if np.dtype(dtype) not in _FLOAT_TYPES:
            raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
        if not 0 <= std < math.inf:
            raise ValueError(f"std must be finite and at least 0, not {std}")
        shape = at_least(1, "vocab_size", vocab_size), at_least(1, "embedding_dim", embedding_dim)
        self._start(np.empty(shape, dtype), padding_idx)
        # Drawn in parts, so that float32 weights never need a float64 twin.
        generator, numbers = np.random.RandomState(seed), self._weight.reshape(-1)
        for start in range(0, numbers.size, _NUMBERS_PER_DRAW):
            part = numbers[start : start + _NUMBERS_PER_DRAW]
            part[:] = generator.normal(0, std, part.size)
        if self._padding_idx is not None:
            self._weight[self._padding_idx] = 0

    def _start(self, weight: npt.ArrayLike, padding_idx: int | None) -> None:
        self._weight = inputs.as_weight(weight)
        self._padding_idx = None
        if padding_idx is not None:
            if not -self.vocab_size <= operator.index(padding_idx) < self.vocab_size:
                raise ValueError(f"padding_idx {padding_idx} is outside the {self.vocab_size} rows")
            self._padding_idx = int(padding_idx) % self.vocab_size

    @classmethod
    def _adopt(cls, weight: npt.ArrayLike, padding_idx: int | None) -> Embedding:
        embedding = cls.__new__(cls)
        embedding._start(weight, padding_idx)
        return embedding

    @classmethod
    def from_weight(cls, array: npt.ArrayLike, *, padding_idx: int | None = None) -> Embedding:
        """An embedding over a copy of `array`, whose padding row stays as given.

        >>> pairloom.Embedding.from_weight([[1, 2], [3, 4]])(1)
        array([3., 4.])
        """
        return cls._adopt(np.asarray(array).copy(), padding_idx)

    @classmethod
    def load(cls, source: str | os.PathLike[str], name: str | None = None) -> Embedding:
        """Read a safetensors file, a model folder or a Hugging Face model.

        `name` is the tensor; by default, the model's input embedding. No other tensor is read.

        >>> pairloom.Embedding(3, 2).save("embedding.safetensors")
        >>> pairloom.Embedding.load("embedding.safetensors")
        Embedding(3, 2, dtype='float64')
        """
        return cls._adopt(*weights.read(source, name))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file, whole or not at all.

        >>> pairloom.Embedding(3, 2).save("embedding.safetensors")
        """
        weights.write(path, self._weight, self._padding_idx)

    @property
    def weight(self) -> Floats:
        """The matrix itself, not a copy. Another of the same shape may be assigned."""
        return self._weight

    @weight.setter
    def weight(self, array: npt.ArrayLike) -> None:
        weight = inputs.as_weight(array)
        if weight.shape != self._weight.shape:
            raise ValueError(f"the weight has shape {self._weight.shape}, not {weight.shape}")
        self._weight = weight

    def get_weight(self) -> Floats:
        """The same as `weight`.

        >>> pairloom.Embedding(3, 2).get_weight().shape
        (3, 2)
        """
        return self._weight

    @property
    def vocab_size(self) -> int:
        return len(self._weight)

    @property
    def embedding_dim(self) -> int:
        return int(self._weight.shape[1])

    @property
    def padding_idx(self) -> int | None:
        return self._padding_idx

    def __repr__(self) -> str:
        padding = "" if self._padding_idx is None else f", padding_idx={self._padding_idx}"
        shape = f"{self.vocab_size}, {self.embedding_dim}"
        return f"Embedding({shape}, dtype={self._weight.dtype.name!r}{padding})"

    def forward(self, input_ids: npt.ArrayLike, *, threads: int | None = None) -> Floats:
        """The vector of each id, in a new array of shape `ids.shape + (embedding_dim,)`.

        >>> pairloom.Embedding(10, 4).forward([[1, 2, 3], [4, 5, 6]]).shape
        (2, 3, 4)
        """
        return self._forward(inputs.Lookup(inputs.as_ids(input_ids)), threads)

    __call__ = forward

    def pool(
        self,
        batch: Rows,
        mode: Literal["mean", "sum"] = "mean",
        normalize: bool = False,
        *,
        threads: int | None = None,
    ) -> Floats:
        """One vector for each row of a `Batch`, or each list of ids: the mean or sum of its ids'.

        `normalize` scales each to length 1. An empty row gives zeros, and `padding_idx` does not
        count. `backward` and `gradient` follow it as they follow `forward`.

        >>> pairloom.Embedding(tok.vocab_size, 16).pool(tok.encode_batch(["in the", "a"])).shape
        (2, 16)
        """
        return self._forward(inputs.as_bags(batch, mode, normalize), threads)

    def _forward(self, given: inputs.Lookup | inputs.Bags, threads: int | None) -> Floats:
        vectors = inputs.run(self._weight, given, threads, self._padding_idx)
        self._last_inputs = given
        return vectors

    def backward(
        self, grad_output: npt.ArrayLike, learning_rate: float = 0.1, *, threads: int | None = None
    ) -> None:
        """One SGD step on the rows of the last `forward` or `pool`. An id's gradients add up.

        >>> embedding = pairloom.Embedding.from_weight([[1.0], [2.0]])
        >>> embedding.backward(embedding.forward([1]), learning_rate=0.5)
        >>> embedding.weight.tolist()
        [[1.0], [1.0]]
        """
        if not math.isfinite(learning_rate):
            raise ValueError(f"learning_rate must be finite, not {learning_rate}")
        self._backward(grad_output, learning_rate, threads)

    def gradient(
        self, grad_output: npt.ArrayLike, *, threads: int | None = None
    ) -> tuple[Ids, Floats]:
        """The rows of the last `forward` or `pool`, ascending, and their gradients. None changes.

        >>> embedding = pairloom.Embedding(5, 1)
        >>> vectors = embedding.forward([3, 1, 3])
        >>> rows, sums = embedding.gradient(np.ones_like(vectors))
        >>> rows.tolist(), sums.tolist()
        ([1, 3], [[1.0], [2.0]])
        """
        sparse = self._backward(grad_output, None, threads)
        assert sparse is not None
        return sparse

    def _backward(
        self, grad_output: npt.ArrayLike, learning_rate: float | None, threads: int | None
    ) -> tuple[Ids, Floats] | None:
        given, weight = self._last_inputs, self._weight
        if given is None:
            raise RuntimeError("call forward or pool before backward or gradient")
        grads, shape = np.asarray(grad_output), (*given.shape, self.embedding_dim)
        if grads.shape != shape:
            call = "pool" if isinstance(given, inputs.Bags) else "forward"
            raise ValueError(f"the gradient has shape {grads.shape}, but {call} gave {shape}")
        if grads.dtype.kind not in "fiu":
            raise TypeError(f"the gradient must hold real numbers, not {grads.dtype}")
        copy = np.may_share_memory(grads, weight) or not grads.flags.aligned
        grads = grads.astype(weight.dtype, order="C", copy=copy)
        threads = checked_threads(threads)
        return _core.embedding.backward(
            weight, given.native(), self._padding_idx, grads, learning_rate, threads
        )

    def nearest(self, id_or_vector: npt.ArrayLike, k: int = 10) -> tuple[Ids, Floats]:
        """The `k` ids of highest cosine similarity, best first, and those similarities.

        Integers are ids, and floats are vectors. Several queries give a row each. An id is not its
        own neighbour.

        >>> embedding = pairloom.Embedding.from_weight([[1, 0], [0, 1], [9, 1]])
        >>> embedding.nearest(0, k=2)[0].tolist()
        [2, 1]
        >>> embedding.nearest([0, 1, 2], k=1)[0].tolist()
        [[2], [2], [0]]
        """
        return neighbours.nearest(self._weight, id_or_vector, at_least(1, "k", k))

    def transfer(
        self,
        old_tokenizer: pairloom.Tokenizer,
        new_tokenizer: pairloom.Tokenizer,
        *,
        threads: int | None = None,
    ) -> Embedding:
        """The embedding for `new_tokenizer`, given that this one belongs to `old_tokenizer`.

        A token that both have keeps its row, and a new one starts at the mean of the old tokens
        that spell it. If none do, or if it is special, it starts at the mean of all rows.

        >>> wider = tok.extend("data/chinese.txt", 100)
        >>> pairloom.Embedding(tok.vocab_size, 16).transfer(tok, wider)
        Embedding(1100, 16, dtype='float64')
        """
        transfer = Transfer(pairloom.load(old_tokenizer), pairloom.load(new_tokenizer))
        padding_idx = None if self._padding_idx is None else transfer.new_id(self._padding_idx)
        return self._adopt(transfer.rows(self._weight, threads), padding_idx)
