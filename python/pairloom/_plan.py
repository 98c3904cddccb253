"""Choosing a sample of files, and dividing files into units of work.

Both depend on the files and the options alone, never on threads or workers.
"""

from collections.abc import Iterator

from pairloom import _core
from pairloom._pieces import Files, Options, Piece

TEXT_UNIT_BYTES = 16 << 20
_SMALLEST_UNIT = 32 << 20
_LARGEST_UNIT = 1 << 30
_TYPICAL_COMPRESSION = 3


def text_size(piece: Piece) -> int:
    """A guess at the bytes of text in a piece."""
    is_packed = piece.compression != "none" or piece.format == "parquet"
    return piece.size * _TYPICAL_COMPRESSION if is_packed else piece.size


def head(piece: Piece, options: Options, wanted: int, most: int) -> tuple[int, int | None]:
    """Take documents until they have `wanted` bytes of text, or the next would pass `most`.

    Returns their bytes, and the `end` that selects them (None if they are all there is).
    """
    if piece.format != "parquet":
        return _core.head(piece, options, wanted, most)
    from pairloom import _parquet

    return _parquet.head(piece, options.field, wanted, most)


def sample(pieces: list[Piece], options: Options, max_bytes: int) -> list[Piece]:
    """The first documents of each file, in proportion to its size, within `max_bytes` in all."""
    heads: list[tuple[int, int | None]] = [(0, 0)] * len(pieces)
    total, passed, taken = max(1, sum(map(text_size, pieces))), 0, 0
    # What one file takes over or under its share is made up by the next.
    for index, piece in enumerate(pieces):
        passed += text_size(piece)
        due = -(-max_bytes * passed // total) - taken
        if due > 0:
            heads[index] = head(piece, options, due, max_bytes - taken)
            taken += heads[index][0]
    # The last files may have run out, which leaves room for more of the first.
    for index, (size, end) in enumerate(heads):
        if end is not None:
            room = max_bytes - taken + size
            heads[index] = head(pieces[index], options, room + 1, room)
            taken += heads[index][0] - size
            if heads[index][1] is not None:
                break
    if not taken and any(end is not None for _, end in heads):
        raise ValueError(
            f"no whole document fits in max_bytes={max_bytes}. A text file is one document, "
            "unless `by_line` or `separator` divides it"
        )
    return [
        piece if end is None else _shortened(piece, size, end)
        for piece, (size, end) in zip(pieces, heads, strict=True)
        if end != 0
    ]


def _shortened(piece: Piece, text_bytes: int, end: int) -> Piece:
    if text_size(piece) == piece.size:
        return piece._replace(end=end, size=min(end, piece.size))
    return piece._replace(end=end, size=min(text_bytes // _TYPICAL_COMPRESSION, piece.size))


def unit_bytes(files: Files) -> int:
    """Enough units to share out and to resume from, and no more than a training run can list."""
    return max(_SMALLEST_UNIT, min(sum(map(text_size, files.pieces)) // 256, _LARGEST_UNIT))


def most_pending(contents: object) -> int:
    """How many units an executor gets at once: files are only names, but texts take memory."""
    return 2048 if isinstance(contents, Files) else 8


def units(files: Files, unit_bytes: int, counter: _core.Counter | None) -> Iterator[Files]:
    """Group small files and divide large ones into units of about `unit_bytes` of text.

    Documents stay whole, except that words are all a `counter` needs whole.
    """
    pieces, options = files
    unit: list[Piece] = []
    filled = 0
    for piece in pieces:
        for stretch in _stretches(piece, options, unit_bytes, counter):
            if unit and filled + text_size(stretch) // 2 > unit_bytes:
                yield Files(unit, options)
                unit, filled = [], 0
            filled += text_size(stretch)
            if unit and stretch.start > 0 and unit[-1].end == stretch.start:
                unit[-1] = unit[-1]._replace(end=stretch.end, size=unit[-1].size + stretch.size)
            else:
                unit.append(stretch)
    if unit:
        yield Files(unit, options)


def _stretches(
    piece: Piece, options: Options, unit_bytes: int, counter: _core.Counter | None
) -> Iterator[Piece]:
    if piece.format == "parquet" and text_size(piece) > unit_bytes:
        from pairloom import _parquet

        yield from _parquet.row_groups(piece, options.field)
        return
    start = 0
    while piece.format != "parquet" and piece.size - start > unit_bytes * 3 // 2:
        end = _core.next_division(piece, options, start + unit_bytes, counter)
        if end is None or end >= piece.size:
            break
        yield piece._replace(start=start, end=end, size=end - start)
        start = end
    yield piece._replace(start=start, size=piece.size - start)
