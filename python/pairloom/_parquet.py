"""A Parquet column as Arrow buffers, with no Python strings in between."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pairloom._pieces import Column, Piece

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError(
        "reading Parquet needs pyarrow: install pairloom's `parquet` extra"
    ) from error

_BATCH_BYTES = 8 << 20
_BATCH_ROWS = 8192


@contextmanager
def _opened(piece: Piece, field: str) -> Iterator[Any]:
    try:
        with pq.ParquetFile(piece.path, buffer_size=1 << 20, pre_buffer=False) as file:
            _check_column(piece.path, file.schema_arrow, field)
            yield file
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise ValueError(f"{piece.path} is not a sound Parquet file: {error}") from None


def _check_column(path: str, schema: Any, field: str) -> None:
    if schema.names.count(field) != 1:
        raise ValueError(
            f"{path} has no single column {field!r}. "
            f"Name one of {schema.names} in the `field` option"
        )
    kind = schema.field(field).type
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    if str(values).removeprefix("large_").removesuffix("_view") not in ("string", "binary"):
        raise ValueError(f"{path}: the column {field!r} holds {kind}, not strings")


def _groups(file: Any, piece: Piece) -> Iterator[tuple[int, Piece]]:
    """Each row group that `piece` touches, with its number. A piece starts where a group does."""
    metadata, start = file.metadata, 0
    for number in range(metadata.num_row_groups):
        end = start + metadata.row_group(number).num_rows
        stop = end if piece.end is None else min(end, piece.end)
        if piece.start <= start < stop:
            yield number, piece._replace(start=start, end=stop)
        start = end


def _rows(piece: Piece) -> int:
    return (piece.end or 0) - piece.start


def row_groups(piece: Piece, field: str) -> list[Piece]:
    """Divide a piece as finely as it can be read."""
    with _opened(piece, field) as file:
        groups = [group for _, group in _groups(file, piece)]
    total = sum(map(_rows, groups))
    return [group._replace(size=piece.size * _rows(group) // total) for group in groups]


def columns(piece: Piece, field: str) -> Iterator[tuple[Column, int]]:
    """Yield batches of rows, each with its share of the piece's size."""
    with _opened(piece, field) as file:
        groups = list(_groups(file, piece))
        total = sum(_rows(group) for _, group in groups)
        for number, group in groups:
            stored = file.metadata.row_group(number)
            fitting = stored.num_rows * _BATCH_BYTES // max(stored.total_byte_size, 1)
            batch_rows, done = max(1, min(fitting, _BATCH_ROWS)), 0
            for batch in file.iter_batches(batch_rows, [number], [field], use_threads=False):
                strings = batch.column(0)[: _rows(group) - done]
                place = f"{piece.path}, row"
                yield (
                    _column(strings, place, group.start + done),
                    piece.size * len(strings) // total,
                )
                done += len(strings)
                if done == _rows(group):
                    break


def _column(strings: Any, place: str, rows_before: int) -> Column:
    if strings.null_count:
        row = rows_before + strings.is_null().index(True).as_py() + 1
        raise ValueError(f"{place} {row}: the text is null")
    # Going through binary makes the cast check that the bytes are UTF-8.
    strings = strings.cast(pa.large_binary()).cast(pa.large_string())
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int64)[strings.offset : strings.offset + len(strings) + 1]
    return Column(np.frombuffer(data or b"", np.uint8), ends)


def head(piece: Piece, field: str, wanted: int, most: int) -> tuple[int, int | None]:
    """What `_core.head` does for other files."""
    taken, end = 0, piece.start
    for column, _ in columns(piece, field):
        totals = column.offsets - column.offsets[0] + taken
        rows = min(int((totals[:-1] < wanted).sum()), int((totals[1:] <= most).sum()))
        taken, end = int(totals[rows]), end + rows
        if rows < len(totals) - 1:
            return taken, end
    return taken, None
