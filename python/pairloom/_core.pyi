from os import PathLike
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

__version__: str

@final
class Model: ...

def to_json(model: Model) -> bytes: ...
def write_atomically(path: str | PathLike[str], data: bytes) -> None: ...
def embedding_lookup(
    weight: NDArray[Any], ids: NDArray[np.int64], output: NDArray[Any], threads: int | None
) -> None: ...
def embedding_backward(
    weight: NDArray[Any],
    ids: NDArray[np.int64],
    gradients: NDArray[Any],
    padding: int | None,
    learning_rate: float | None,
    threads: int | None,
) -> tuple[NDArray[np.int64], NDArray[Any]] | None: ...
def format_ids(ids: NDArray[np.uint32]) -> bytes: ...
def parse_ids(text: bytes) -> NDArray[np.uint32]: ...
