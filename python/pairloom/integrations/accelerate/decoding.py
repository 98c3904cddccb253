"""Decoding with pairloom, wherever that gives the back end's text."""

from typing import Any

from pairloom.integrations.accelerate.engine import Engine

FEWEST_IDS = 16
"""The back end decodes fewer ids in the time that it takes to get to pairloom."""


class DecodingBackend:
    """Stands in for a back end while transformers' own `_decode` runs."""

    def __init__(self, engine: Engine, backend: Any) -> None:
        self._engine, self._backend = engine, backend

    def decode(self, ids: Any, skip_special_tokens: bool = True) -> Any:
        text = self._engine.decode(ids, skip_special_tokens)
        return text or self._backend.decode(ids, skip_special_tokens=skip_special_tokens)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._backend, name)


def as_row(ids: Any) -> list[int] | None:
    """One row of ids as a list. transformers would check each of them in Python."""
    if getattr(ids, "ndim", None) == 1 and type(ids).__module__ in ("numpy", "torch"):
        ids = ids.tolist()
    return ids if type(ids) is list and ids and type(ids[0]) is int else None


def as_rows(rows: Any) -> list[list[int]] | None:
    if type(rows) is not list and getattr(rows, "ndim", None) != 2:
        return None
    lists = [row for row in map(as_row, rows) if row]
    return lists if len(lists) == len(rows) else None
