"""Dividing files into units of work. That depends on the files, never on threads or workers."""

from collections.abc import Iterator

from pairloom import _core
from pairloom.corpus.files import FileRange, Files

TEXT_UNIT_BYTES = 16 << 20
_SMALLEST_UNIT = 32 << 20
_LARGEST_UNIT = 1 << 30


def preview(file_range: FileRange, stray_marker: str | None) -> None:
    """Raise now what reading the start of a text file would raise. A pipe is left unread."""
    if not file_range.is_pipe:
        _core.corpus.head(file_range, 0, 0, stray_marker)


def unit_bytes(files: Files) -> int:
    """Enough units to share out and to resume from, and no more than a training run can list."""
    total = sum(file_range.text_size for file_range in files.ranges)
    return max(_SMALLEST_UNIT, min(total // 256, _LARGEST_UNIT))


def most_pending(contents: object) -> int:
    """How many units an executor gets at once: files are only names, but texts take memory."""
    return 2048 if isinstance(contents, Files) else 8


def units(files: Files, unit_bytes: int, counter: _core.training.Counter | None) -> Iterator[Files]:
    """Group small files and divide large ones into units of about `unit_bytes` of text.

    Documents stay whole, except that words are all a `counter` needs whole.
    """
    unit: list[FileRange] = []
    filled = 0
    for file_range in files.ranges:
        for stretch in _stretches(file_range, unit_bytes, counter):
            if unit and filled + stretch.text_size // 2 > unit_bytes:
                yield files._replace(ranges=joined(unit), is_unit=True)
                unit, filled = [], 0
            filled += stretch.text_size
            unit.append(stretch)
    if unit:
        yield files._replace(ranges=joined(unit), is_unit=True)


def joined(ranges: list[FileRange]) -> list[FileRange]:
    """With one range for each run of ranges that follow one another in a file."""
    runs: list[FileRange] = []
    for later in ranges:
        if later.start > 0 and runs and _leads_to(runs[-1], later):
            runs[-1] = later._replace(start=runs[-1].start, size=runs[-1].size + later.size)
        else:
            runs.append(later)
    return runs


def _leads_to(earlier: FileRange, later: FileRange) -> bool:
    is_next = (earlier.file, earlier.stamp, earlier.end) == (later.file, later.stamp, later.start)
    return is_next and earlier.shortened is None


def _stretches(
    file_range: FileRange, unit_bytes: int, counter: _core.training.Counter | None
) -> list[FileRange]:
    if file_range.format == "parquet" and file_range.text_size > unit_bytes:
        from pairloom.corpus import tables

        return tables.divided(file_range, 0, exactly=False)
    return [file_range] if file_range.is_table else divided(file_range, unit_bytes, counter)


def divided(
    file_range: FileRange,
    size: int,
    counter: _core.training.Counter | None = None,
    *,
    anywhere: bool = False,
) -> list[FileRange]:
    """Ranges of about `size` bytes of a file that is no table, if it can be read from within."""
    ranges, rest = [], file_range
    while rest.size > size * 3 // 2 and rest.compression == "none" and rest.can_seek():
        end = _core.corpus.next_division(
            rest, rest.start + size, counter=counter, anywhere=anywhere
        )
        if end is None or end >= rest.start + rest.size:
            break
        ranges.append(rest._replace(end=end, size=end - rest.start))
        rest = rest._replace(start=end, size=rest.size - (end - rest.start))
    return [*ranges, rest]
