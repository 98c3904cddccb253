"""A tokenizer going out: to a file, or to tiktoken."""

from __future__ import annotations

import os
import re

from pairloom import _core
from pairloom._lazy import require, tiktoken

# Names that other programs read as formats which pairloom does not write.
_FOREIGN_NAME = r".*\.(model(\.v\w+)?|spm|gguf)|(vocab|merges)\.txt|tekken\.json"


def names_folder(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).endswith(("/", os.sep)) or os.path.isdir(path)


def check_file_name(path: str | os.PathLike[str]) -> None:
    if re.fullmatch(_FOREIGN_NAME, os.path.basename(path), re.IGNORECASE):
        raise ValueError(
            f"{os.fspath(path)} is named like a format that pairloom does not write: end the name "
            "in .json for a tokenizer.json, in .tiktoken for a rank file, or in / for a folder"
        )


def save_file(model: _core.Model, path: str | os.PathLike[str]) -> None:
    check_file_name(path)
    as_ranks = os.fspath(path).lower().endswith(".tiktoken")
    write = _core.formats.to_rank_file if as_ranks else _core.formats.to_portable_json
    _core.formats.write_atomically(path, write(model))


def to_tiktoken(model: _core.Model) -> tiktoken.Encoding:
    require("tiktoken", "tiktoken", "to_tiktoken")
    return tiktoken.Encoding("pairloom", **_core.formats.to_encoding(model))
