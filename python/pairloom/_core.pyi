from os import PathLike
from typing import final

__version__: str

@final
class Model: ...

def to_json(model: Model) -> bytes: ...
def write_atomically(path: str | PathLike[str], data: bytes) -> None: ...
