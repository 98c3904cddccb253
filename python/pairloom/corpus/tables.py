"""Parquet and Arrow files, through pyarrow."""

from __future__ import annotations

import bisect
import contextlib
import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from pairloom._core.corpus import Head
from pairloom._lazy import np, require
from pairloom.corpus import urls
from pairloom.corpus.columns import Column, Place
from pairloom.corpus.files import FileRange

pa: Any = require("pyarrow", "parquet", "reading Parquet or Arrow")

_BATCH_BYTES = 1 << 20
_BUFFER_BYTES = 1 << 20
_REMOTE_BUFFER_BYTES = 8 << 20  # each is a request
_FIRST_BATCH_ROWS = 16
# A dictionary lets any row be long, whatever those before it were.
_MOST_BATCH_ROWS = 2048
_ARROW_FILE_START = b"ARROW1"
_ARROW_STREAM_END = b"\xff\xff\xff\xff\0\0\0\0"


class Table(ABC):
    """Some columns of an open file. Reading on from the last place is quick; going back is not."""

    def __init__(self, file_range: FileRange, source: Any, names: Sequence[str]) -> None:
        self.file_range, self._source = file_range, source
        self.schema = self._open()
        self._names = [name for name in names if name in self.schema.names]
        self._batches: Iterator[Any] = iter(())
        self._held, self._held_from = None, -1

    @abstractmethod
    def _open(self) -> Any:
        """Return the schema."""

    @abstractmethod
    def row_count(self) -> int: ...

    def starts(self) -> Sequence[int]:
        """The rows at which reading can start without decoding those before."""
        return [0]

    @abstractmethod
    def _batches_from(self, start: int) -> Iterator[Any]:
        """`start` is an index into `starts()`."""

    @abstractmethod
    def share_of(self, batch: Any) -> int:
        """About how many bytes of the file a batch took."""

    def batches(self, start: int, end: int | None) -> Iterator[tuple[int, Any]]:
        """Yield the rows from `start` to `end` in batches, each with the number of its first."""
        starts = self.starts()
        nearest = bisect.bisect_right(starts, start) - 1
        held: Any = self._held
        if held is None or start < self._held_from or starts[nearest] > self._held_from + len(held):
            self._batches, self._held_from = self._batches_from(nearest), starts[nearest]
            held = self._held = next(self._batches, None)
        while held is not None:
            first, last = max(start, self._held_from), self._held_from + len(held)
            stop = last if end is None else min(end, last)
            if first < stop:
                yield first, held.slice(first - self._held_from, stop - first)
            if end is not None and last >= end:
                return
            held = self._held = next(self._batches, None)
            self._held_from = last

    def close(self) -> None:
        """Unfinished batches refer back to the table, and would wait for the garbage collector."""
        self._batches, self._held = iter(()), None

    def strings(self, start: int, end: int | None) -> Iterator[tuple[int, Any]]:
        """`batches`, for a column that has to hold text."""
        key = self.file_range.options.key
        kind = self.schema.field(key).type
        values = kind.value_type if pa.types.is_dictionary(kind) else kind
        plain = str(values).removeprefix("large_").removesuffix("_view")
        if plain not in ("string", "binary", "null"):
            name = self.file_range.name
            raise ValueError(f"{name}: the column {key!r} holds {kind}, not strings")
        return self.batches(start, end)

    def head(self, file_range: FileRange, wanted: int, most: int) -> Head:
        """What `_core.corpus.head` does for other files."""
        taken, end = 0, file_range.start
        read = self.batches if file_range.options.holds_lists else self.strings
        for _, batch in read(file_range.start, file_range.end):
            totals = taken + self._bytes_before_rows(batch.column(0))
            rows = min(int((totals[:-1] < wanted).sum()), int((totals[1:] <= most).sum()))
            taken, end = int(totals[rows]), end + rows
            if rows < len(batch):
                return Head(taken, end)
        return Head(taken, None)

    def cut_head(self, file_range: FileRange, most: int) -> Head:
        """What `_core.corpus.cut_head` does for other files."""
        whole = self.head(file_range, most, most)
        if whole.end is None or whole.text_bytes == most:
            return whole
        _, row = next(self.strings(whole.end, whole.end + 1))
        start = _first_text(row.column(0))[: most - whole.text_bytes]
        kept = len(start.decode(errors="ignore").encode())  # without a character that was cut
        return (
            Head(whole.text_bytes + kept, whole.end + 1, (whole.end + 1, kept)) if kept else whole
        )

    def _bytes_before_rows(self, column: Any) -> Any:
        """With the total as the last. Lists count as the average of their batch."""
        if self.file_range.options.holds_lists:
            return np.arange(len(column) + 1) * (column.nbytes // len(column))
        strings = column.cast(pa.large_binary())
        offsets = np.frombuffer(strings.buffers()[1], np.int64)[strings.offset :]
        return offsets[: len(strings) + 1] - offsets[0]


def _first_text(column: Any) -> bytes:
    text: str | bytes = column[0].as_py()
    return text.encode() if isinstance(text, str) else text


class _Parquet(Table):
    def _open(self) -> Any:
        import pyarrow.parquet as pq

        self._footer = _footer(self.file_range._replace(start=0, end=None, size=0, shortened=None))
        buffer_size = _REMOTE_BUFFER_BYTES if self.file_range.origin == "url" else _BUFFER_BYTES
        self._file = pq.ParquetFile(
            self._source, metadata=self._footer.metadata, buffer_size=buffer_size, pre_buffer=False
        )
        if self._footer.metadata is None:
            self._footer.remember(self._file.metadata)
        return self._file.schema_arrow

    def row_count(self) -> int:
        return int(self._file.metadata.num_rows)

    def starts(self) -> Sequence[int]:
        return self._footer.starts or [0]

    def _batches_from(self, start: int) -> Iterator[Any]:
        # The footer does not tell how long the texts are once decoded, so batches start small and
        # follow what they find.
        rows, groups = _FIRST_BATCH_ROWS, range(start, self._file.num_row_groups)
        for batch in self._file.iter_batches(rows, groups, self._names, use_threads=False):
            fitting = len(batch) * _BATCH_BYTES // max(batch.get_total_buffer_size(), 1)
            rows = max(1, min(fitting, 8 * rows, _MOST_BATCH_ROWS))
            self._file.reader.set_batch_size(rows)
            yield batch

    def share_of(self, batch: Any) -> int:
        return (self.file_range.stamp.size or 0) * len(batch) // self.row_count()


class _Footer:
    """A Parquet file's metadata, which is slow to parse if there are many row groups."""

    def __init__(self) -> None:
        self.metadata: Any = None
        self.starts: list[int] = []

    def remember(self, metadata: Any) -> None:
        rows = [metadata.row_group(number).num_rows for number in range(metadata.num_row_groups)]
        self.starts = [0, *itertools.accumulate(rows)][:-1]
        self.metadata = metadata


@functools.lru_cache(maxsize=4)
def _footer(file: FileRange) -> _Footer:
    return _Footer()


class _Arrow(Table):
    """Either kind of Arrow file: the one with a footer, or the stream that `datasets` saves."""

    def _open(self) -> Any:
        self._has_footer = self._source.read(len(_ARROW_FILE_START)) == _ARROW_FILE_START
        schema = self._reader().schema
        # A stream that is cut between two batches would pass for whole.
        self._source.seek(-len(_ARROW_STREAM_END), 2)
        if not self._has_footer and self._source.read() != _ARROW_STREAM_END:
            raise pa.ArrowInvalid("it is truncated: the stream has no end mark")
        return schema

    def _reader(self) -> Any:
        self._source.seek(0)
        options = pa.ipc.IpcReadOptions(use_threads=False)
        open_reader = pa.ipc.open_file if self._has_footer else pa.ipc.open_stream
        return open_reader(self._source, options=options)

    def row_count(self) -> int:
        self._held = None
        return sum(map(len, self._batches_from(0)))

    def _batches_from(self, start: int) -> Iterator[Any]:
        reader = self._reader()
        if self._has_footer:
            reader = map(reader.get_batch, range(reader.num_record_batches))
        return (batch.select(self._names) for batch in reader)

    def batches(self, start: int, end: int | None) -> Iterator[tuple[int, Any]]:
        for first, batch in super().batches(start, end):
            # The file's own offsets are followed, so a damaged one could point anywhere.
            batch.validate(full=True)
            yield first, batch

    def share_of(self, batch: Any) -> int:
        return int(batch.nbytes)


def _source(file_range: FileRange, skips_rows: bool) -> Any:
    if not file_range.can_seek():
        raise ValueError(
            f"{file_range.name} can only be read from its start, and a table is read from its "
            "end: copy it to a file first"
        )
    if file_range.origin == "url":
        return urls.RangedFile(file_range.path, file_range.stamp)
    # A map passes over the rows that a sample leaves out without reading them.
    is_mapped = file_range.format == "arrow" and skips_rows
    return pa.memory_map(file_range.path) if is_mapped else pa.OSFile(file_range.path)


@contextlib.contextmanager
def opened(
    file_range: FileRange, siblings: Sequence[str] = (), *, skips_rows: bool = False
) -> Iterator[Table]:
    """The column of the range's field, and those of `siblings` that the file has."""
    kind, key = _Parquet if file_range.format == "parquet" else _Arrow, file_range.options.key
    skips_rows = skips_rows or (file_range.start, file_range.end) != (0, None)
    file_range.check_unchanged()
    try:
        with _source(file_range, skips_rows) as source:
            table = kind(file_range, source, [key, *siblings])
            if table.schema.names.count(key) != 1:
                raise ValueError(
                    f"{file_range.name} has no single column {key!r}. "
                    f"Name one of {table.schema.names} in the `field` option"
                )
            with contextlib.closing(table):
                yield table
    except MemoryError:
        raise
    except Exception as error:
        file_range.check_unchanged()
        # For damaged data pyarrow also raises a bare OSError.
        if isinstance(error, pa.ArrowException) or (type(error) is OSError and not error.errno):
            what = f"a sound {file_range.format.title()} file"
            raise ValueError(f"{file_range.name} is not {what}: {error}") from None
        raise
    file_range.check_unchanged()


def columns(ranges: Sequence[FileRange]) -> Iterator[Column]:
    """The texts of some ranges of one file, in batches."""
    with opened(ranges[0]) as table:
        for file_range in ranges:
            for first, batch in table.strings(file_range.start, file_range.end):
                place = Place(file_range.name, first, table.share_of(batch), file_range.options)
                column, shortened = batch.column(0), file_range.shortened
                if shortened is None or shortened[0] != first + len(column):
                    yield Column(column, place)
                else:
                    yield Column(column[:-1], place)
                    start = pa.array([_first_text(column[-1:])[: shortened[1]]])
                    yield Column(start, place._replace(first_row=shortened[0] - 1, size=0))


def divided(file_range: FileRange, size: int, *, exactly: bool) -> list[FileRange]:
    """Ranges of about `size` bytes on disk. They start at row groups, unless `exactly` says to
    divide a larger group too."""
    with opened(file_range, skips_rows=True) as table:
        first, starts = file_range.start, table.starts()
        last = table.row_count() if file_range.end is None else file_range.end
    rows = max(1, (last - first) * size // max(file_range.size, 1))
    cuts = [first]
    while (cut := cuts[-1] + rows) < last:
        group = bisect.bisect_left(starts, cut)
        next_start = starts[group] if group < len(starts) else last
        cut = cut if exactly and next_start - cut > rows else next_start
        if cut >= last:
            break
        cuts.append(cut)
    return [
        file_range._replace(
            start=start, end=end, size=file_range.size * (end - start) // max(last - first, 1)
        )
        for start, end in itertools.pairwise([*cuts, last])
    ]
