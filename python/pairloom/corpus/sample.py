"""Choosing a sample of files. It depends on the files alone, so it is the same each time.

The files are divided into *cells* of about equal size, and each cell gives its first documents.
Documents stay whole, unless the sample would then fall short of the promised share.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from pairloom import _core
from pairloom._core.corpus import Head
from pairloom.corpus import plan
from pairloom.corpus.files import FileRange, Files
from pairloom.corpus.skipped import warn

if TYPE_CHECKING:
    from pairloom.corpus.tables import Table

_FEWEST_CELLS = 32
_MOST_CELLS = 1024
_BYTES_FROM_A_CELL = 4 << 10
# Each cell of a URL takes several requests.
_MOST_REMOTE_CELLS = 32
_PROMISED_SHARE = 0.9
_GOOD_SHARE = 0.98
_MOST_ROUNDS = 4


def sample(files: Files, max_bytes: int) -> Files:
    """At most `max_bytes` of text from all over the files."""
    for file_range in files.ranges:
        if file_range.is_pipe:
            raise ValueError(
                f"`max_bytes` cannot sample {file_range.name}, which can be read only once: "
                "copy it to a file first"
            )
    with ExitStack() as open_table:
        chosen = _Sample(list(_cells(files.ranges, max_bytes)), max_bytes, open_table)
        chosen.fill()
        if chosen.is_short():
            chosen.fill_by_cutting()
    if chosen.is_short():
        # Conversations cannot be cut, and nor can characters.
        fault = f"the whole records or characters that fit in `max_bytes={max_bytes}` hold"
        if not chosen.taken:
            raise ValueError(f"{fault} no text")
        warn(f"{fault} only {chosen.taken:,} bytes")
    return files._replace(ranges=plan.joined(list(chosen.ranges())))


def _is_cut(file_range: FileRange, max_bytes: int) -> bool:
    """A file that is one document is cut if leaving it out could break the promised share."""
    return file_range.is_one_document and file_range.text_size * 10 > max_bytes


def _cells(ranges: list[FileRange], max_bytes: int) -> Iterator[tuple[FileRange, bool]]:
    """Each with whether its document may be cut."""
    most = _MOST_REMOTE_CELLS if any(file.origin == "url" for file in ranges) else _MOST_CELLS
    count = max(_FEWEST_CELLS, min(max_bytes // _BYTES_FROM_A_CELL, most))
    cell_bytes = max(1, sum(file_range.text_size for file_range in ranges) // count)
    for file_range in ranges:
        is_cut = _is_cut(file_range, max_bytes)
        if not file_range.is_table:
            cells = plan.divided(file_range, cell_bytes, anywhere=is_cut)
        elif file_range.text_size > 2 * cell_bytes:
            from pairloom.corpus import tables

            cells = tables.divided(file_range, cell_bytes // file_range.expansion, exactly=True)
        else:
            cells = [file_range]
        yield from ((cell, is_cut) for cell in cells)


class _Sample:
    def __init__(
        self, cells: list[tuple[FileRange, bool]], max_bytes: int, open_table: ExitStack
    ) -> None:
        self._cells = [cell for cell, _ in cells]
        self._is_cut = [is_cut for _, is_cut in cells]
        self._heads = [Head(0, cell.start) for cell in self._cells]
        self._max_bytes, self.taken = max_bytes, 0
        self._open_table = open_table
        self._table: Table | None = None

    def is_short(self) -> bool:
        return self.taken < _PROMISED_SHARE * self._max_bytes and bool(self._unfinished())

    def fill(self) -> None:
        for _ in range(_MOST_ROUNDS):
            before = self.taken
            self._share_out(self._unfinished())
            if self._is_good() or self.taken == before:
                break
        self._top_up()

    def fill_by_cutting(self) -> None:
        """Make up what is missing with the starts of some documents that did not fit."""
        self._is_cut = [not cell.options.holds_lists for cell in self._cells]
        indices = [index for index in self._unfinished() if self._is_cut[index]]
        # Each may be very long, and has to be parsed whole.
        self._share_out(indices[:: len(indices) // _FEWEST_CELLS + 1])
        if not self._is_good():
            self._top_up()

    def _is_good(self) -> bool:
        return self.taken >= _GOOD_SHARE * self._max_bytes

    def _unfinished(self) -> list[int]:
        return [index for index, head in enumerate(self._heads) if head.end is not None]

    def _share_out(self, indices: list[int]) -> None:
        """Share the room that is left among these cells, by their sizes.

        What one cell takes over or under its share is made up by the next.
        """
        total = max(1, sum(self._cells[index].text_size for index in indices))
        before, room, passed = self.taken, self._max_bytes - self.taken, 0
        for index in indices:
            passed += self._cells[index].text_size
            due = -(-room * passed // total) - (self.taken - before)
            if due > 0:
                self._extend(index, due)

    def _top_up(self) -> None:
        """Fill what room is left from the first cells, so that a sample can be all there is."""
        for index in self._unfinished():
            self._extend(index, self._max_bytes - self.taken + 1)
            if self._heads[index].end is not None and self._is_good():
                return

    def _extend(self, index: int, more: int) -> None:
        cell, had = self._cells[index], self._heads[index].text_bytes
        wanted, most = had + more, had + self._max_bytes - self.taken
        reader = self._table_of(cell) if cell.is_table else _core.corpus
        if self._is_cut[index]:
            head = reader.cut_head(cell, min(wanted, most))
        elif cell.options.holds_lists and cell.format in ("json", "jsonl"):
            head = _core.corpus.head_of_records(cell, cell.options, wanted, most)
        else:
            head = reader.head(cell, wanted, most)
        self._heads[index] = head
        self.taken += head.text_bytes - had

    def _table_of(self, cell: FileRange) -> "Table":
        from pairloom.corpus import tables

        if self._table is None or self._table.file_range.file != cell.file:
            self._open_table.close()
            self._table = self._open_table.enter_context(tables.opened(cell, skips_rows=True))
        return self._table

    def ranges(self) -> Iterator[FileRange]:
        for cell, head in zip(self._cells, self._heads, strict=True):
            if head.end is None:
                yield cell
            elif head.text_bytes:
                is_plain = cell.compression == "none" and not cell.is_table
                size = head.end - cell.start if is_plain else head.text_bytes // cell.expansion
                yield cell._replace(
                    end=head.end, size=min(size, cell.size), shortened=head.shortened
                )
