"""A tokenizer going out."""

import os

from pairloom import _core


def save(model: _core.Model, path: str | os.PathLike[str]) -> None:
    _core.write_atomically(path, _core.to_json(model))
