"""From the contents of a corpus to what each native call reads."""

from collections.abc import Iterable, Iterator
from functools import partial

from pairloom import _core
from pairloom._progress import Advance
from pairloom.corpus.columns import Columns
from pairloom.corpus.files import (
    Contents,
    FileRange,
    Files,
    Inputs,
    Members,
    PackedTexts,
    Source,
    Texts,
    check_downloads,
)
from pairloom.corpus.skipped import Skipped
from pairloom.corpus.waiting import interruptibly

_OVERHEAD_PER_TEXT = 64
# A Parquet file is divided into runs of row groups of this size, which threads decode at once.
_PARQUET_RUN_BYTES = 2 << 20
# The footers are read before the work starts, so that pays only if there are few files to share.
_FEW_FILES = 64


def size_of(contents: Contents) -> int | None:
    """The total that progress will reach, if it is known."""
    if isinstance(contents, Files):
        return sum(file_range.size for file_range in contents.ranges) or None
    if isinstance(contents, PackedTexts):
        return len(contents.data)
    return sum(map(len, contents)) if isinstance(contents, list) else None


def sources(
    contents: Contents, advance: Advance | None, *, in_order: bool = True
) -> Iterator[tuple[Source, Advance | None]]:
    """Yield once: what to pass to the native call, and where it should report its progress.

    The checks that end a reading run when the loop over this ends. If the documents need not come
    `in_order`, more files can be read at once.
    """
    if isinstance(contents, list | PackedTexts):
        yield contents, advance
        return
    inputs = _inputs(contents, in_order)
    yield inputs, advance
    check_downloads(inputs.inputs)
    if not (isinstance(contents, Files) and contents.is_unit):
        inputs.skipped.report()


def _inputs(contents: Contents, in_order: bool) -> Inputs:
    if isinstance(contents, Files):
        inputs = list(_file_inputs(contents.ranges))
        return Inputs(inputs, contents.stray_marker, in_order, contents.skipped)
    inputs = []
    for member in contents.members if isinstance(contents, Members) else [Texts(iter(contents))]:
        inputs += _file_inputs(member.ranges) if isinstance(member, Files) else [member]
    return Inputs(inputs, None, in_order, Skipped())


def _file_inputs(ranges: list[FileRange]) -> Iterator[FileRange | Texts | Columns]:
    for group in _by_table(ranges):
        first = group[0]
        if not first.is_table:
            yield first
            continue
        from pairloom.corpus import tables

        runs = [group]
        is_large = first.format == "parquet" and first.size > 2 * _PARQUET_RUN_BYTES
        if is_large and len(group) == 1 and len(ranges) <= _FEW_FILES:
            runs = [[run] for run in tables.divided(first, _PARQUET_RUN_BYTES, exactly=False)]
        yield from (Columns(tables.columns(run), is_file=True) for run in runs)


def _by_table(ranges: list[FileRange]) -> list[list[FileRange]]:
    """The ranges that a sample takes from one table stay together, so that it is read only once."""
    groups: list[list[FileRange]] = []
    for later in ranges:
        if later.is_table and later.start > 0 and groups and groups[-1][-1].file == later.file:
            groups[-1].append(later)
        else:
            groups.append([later])
    return groups


def batches(
    texts: Members | Iterable[str | bytes], size: int
) -> Iterator[list[str | bytes] | PackedTexts]:
    """Gather texts into units of about `size` characters, reading little further ahead."""
    if isinstance(texts, Members):
        yield from _packs(_inputs(texts, in_order=True), size)
        return
    batch: list[str | bytes] = []
    room = size
    for number, text in enumerate(texts):
        if not isinstance(text, (str, bytes)):
            raise TypeError(
                f"text {number} of the corpus is {type(text).__name__}, not str or bytes"
            )
        batch.append(text)
        room -= len(text) + _OVERHEAD_PER_TEXT
        if room <= 0:
            yield batch
            batch, room = [], size
    if batch:
        yield batch


def _packs(inputs: Inputs, size: int) -> Iterator[PackedTexts]:
    packer = _core.corpus.Packer(inputs)
    while data := interruptibly(partial(packer.next_pack, size), inputs.inputs, None):
        yield PackedTexts(data)
    check_downloads(inputs.inputs)
    inputs.skipped.add(packer.skipped)
    inputs.skipped.report()


def digest(unit: list[str | bytes] | PackedTexts) -> str:
    """Tells a unit from `batches` from any other."""
    import hashlib

    if isinstance(unit, PackedTexts):
        return hashlib.sha256(unit.data).hexdigest()
    running = hashlib.sha256()
    for text in unit:
        data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
        running.update(len(data).to_bytes(8, "little"))
        running.update(data)
    return running.hexdigest()
