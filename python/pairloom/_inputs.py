"""What `encode_files` asks of its inputs, and how it knows them again on a second run."""

import os
import stat
import zlib
from typing import Any

from pairloom import _plan
from pairloom._pieces import Files, Piece

LONGEST_DOCUMENT = 2**31 - 1
"""Megatron's index holds a document's length in 32 bits."""

_EDGE_BYTES = 4096
_FILES_TO_PREVIEW = 16


def check(files: Files) -> None:
    """Refuse, before any work, what would fail late or give one endless document."""
    options = files.options
    texts = [piece for piece in files.pieces if piece.format == "text"]
    is_undivided = options.separator is None and not options.by_line
    for piece in texts:
        if is_undivided and piece.size > LONGEST_DOCUMENT:
            raise ValueError(
                f"{piece.path} would be one document of {piece.size:,} bytes, past the limit of "
                f"{LONGEST_DOCUMENT:,}. Divide it with the `separator` or `by_line` option"
            )
    if options.stray_marker is not None:
        # The reader refuses the marker wherever it is, but a look at some files finds it sooner.
        for piece in texts[:: len(texts) // _FILES_TO_PREVIEW + 1]:
            _plan.head(piece, options, 0, 0)


def described(piece: Piece) -> dict[str, Any]:
    """Hashing whole files would take as long as encoding them, so only their ends are read."""
    status = os.stat(piece.path)
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{piece.path} is not a regular file, so no run on it could be resumed")
    with open(piece.path, "rb", buffering=0) as file:
        edges = file.read(_EDGE_BYTES)
        if status.st_size > _EDGE_BYTES:
            file.seek(-_EDGE_BYTES, os.SEEK_END)
            edges += file.read(_EDGE_BYTES)
    facts = {"size": status.st_size, "mtime_ns": status.st_mtime_ns, "edges": zlib.crc32(edges)}
    return {"path": piece.path} | facts


def first_change(before: Any, now: list[dict[str, Any]]) -> str | None:
    """Name a difference between two lists from `described`."""
    if before == now:
        return None
    known = before if isinstance(before, list) else []
    for index, file in enumerate(now):
        if known[index : index + 1] != [file]:
            return f"changed inputs: {file['path']} is new, has changed or has moved"
    return "changed inputs: a file is missing"


def plan_digest(units: list[Files]) -> int:
    stretches = [[(piece.start, piece.end) for piece in unit.pieces] for unit in units]
    return zlib.crc32(repr(stretches).encode())


def texts_digest(texts: list[str | bytes]) -> str:
    import hashlib

    digest = hashlib.sha256()
    for text in texts:
        data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
        digest.update(len(data).to_bytes(8, "little"))
        digest.update(data)
    return digest.hexdigest()
