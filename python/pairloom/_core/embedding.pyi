from typing import Any, final

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Self

from pairloom._core import Model
from pairloom._core.encoding import Tokenizer

NO_TWIN: int

@final
class Bags:
    def __new__(
        cls, ids: NDArray[np.uint32], offsets: NDArray[np.int64], *, mean: bool, normalize: bool
    ) -> Self: ...

@final
class TokenMap:
    def __new__(cls, old: Tokenizer, new: Model) -> Self: ...
    @property
    def twins(self) -> NDArray[np.int64]: ...
    @property
    def spellings(self) -> NDArray[np.uint32]: ...
    @property
    def offsets(self) -> NDArray[np.int64]: ...

def concatenated(rows: list[Any]) -> NDArray[np.uint32] | None:
    """The ids of all `rows`, one after another. None unless each is a list of plain ids."""

def empty_bytes(size: int) -> NDArray[np.uint8]: ...
def forward(
    weight: NDArray[Any],
    input: NDArray[np.int64] | Bags,
    padding: int | None,
    output: NDArray[Any],
    threads: int | None,
) -> None: ...
def backward(
    weight: NDArray[Any],
    input: NDArray[np.int64] | Bags,
    padding: int | None,
    gradients: NDArray[Any],
    learning_rate: float | None,
    threads: int | None,
) -> tuple[NDArray[np.int64], NDArray[Any]] | None: ...
