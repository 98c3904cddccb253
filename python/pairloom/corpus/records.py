"""Whole records as Python objects, for fields that hold more than a string."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from pairloom import _core
from pairloom._progress import Advance
from pairloom.corpus.columns import without_nulls
from pairloom.corpus.files import FileRange, Files, check_downloads
from pairloom.corpus.waiting import interruptibly


class Place(NamedTuple):
    """Prints as "a.jsonl, line 7". That can take some reading, so it waits until then."""

    describe: Callable[[int], str]
    number: int

    def __str__(self) -> str:
        return self.describe(self.number)


Records = Iterator[tuple[dict[str, Any], str, Place]]


def records(files: Files, advance: Advance | None) -> Records:
    """Yield each record that has its field, with the field's name and the record's place.

    Of a table's other columns, only `tools` is read.
    """
    report = advance or (lambda _: None)
    for file_range in files.ranges:
        if file_range.is_table:
            yield from _rows(files, file_range, report)
        elif file_range.format in ("json", "jsonl"):
            yield from _json_records(files, file_range, report)
        else:
            raise ValueError(
                f"{file_range.name} is not JSON Lines, JSON, Parquet or Arrow, so it has no "
                "records with lists. If it is one of those, say so with `format`"
            )
    check_downloads(files.ranges)
    if not files.is_unit:
        files.skipped.report()


def _json_records(files: Files, file_range: FileRange, advance: Advance) -> Records:
    import json

    opening = partial(_core.corpus.JsonRecords, file_range, file_range.options)
    reader = interruptibly(opening, [file_range], advance)
    key, describe, unreported = file_range.options.key, reader.place, file_range.size
    while True:
        array, lines = interruptibly(reader.next_array, [file_range], advance)
        if not lines:
            break
        try:
            parsed = json.loads(array)
        except RecursionError:
            place = describe(lines[0])
            raise ValueError(f"{place}: this record or a later one is nested too deeply") from None
        for record, line in zip(parsed, lines, strict=True):
            yield record, key, Place(describe, line)
        step = min(unreported, len(array) // file_range.expansion)
        unreported -= step
        advance(step)
    advance(unreported)
    files.skipped.add(reader.skipped)


def _rows(files: Files, file_range: FileRange, advance: Advance) -> Records:
    from pairloom.corpus import tables

    def describe(row: int) -> str:
        return f"{file_range.name}, row {row}"

    key = file_range.options.key
    with tables.opened(file_range, ["tools"]) as table:
        for first, batch in table.batches(file_range.start, file_range.end):
            for row, record in enumerate(batch.to_pylist(), first + 1):
                if record[key] is not None:
                    yield without_nulls(record), key, Place(describe, row)
                elif file_range.options.skips_missing:
                    files.skipped.add(1)
                else:
                    raise ValueError(
                        f"{describe(row)}: the field {key!r} is null. To pass over such records, "
                        'use `on_missing="skip"`'
                    )
            advance(table.share_of(batch))
