"""The contents of a corpus, as the native reader takes them."""

import io
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from pairloom.corpus import urls
from pairloom.corpus.columns import Columns
from pairloom.corpus.options import TABLE_FORMATS, Compression, FileFormat, Options, extensions
from pairloom.corpus.skipped import Skipped
from pairloom.corpus.urls import Stamp

STANDARD_INPUT = "standard input"
"""In place of a path. It is no file's, since those are absolute."""

_TYPICAL_COMPRESSION = 3
_EDGE_BYTES = 4096

Origin = Literal["file", "pipe", "stdin", "url"]


class File(NamedTuple):
    """A file of a corpus, and how to read it."""

    path: str
    format: FileFormat
    options: Options


def name_of(path: str) -> str:
    """What messages call a file."""
    return urls.shown(path) if urls.is_url(path) else path


def _pipe_stamp() -> Stamp:
    """A pipe may give anything, so no later run must take it for the same input."""
    return Stamp(None, os.urandom(8).hex())


def _inspect(path: str) -> tuple[Origin, Stamp]:
    if path == STANDARD_INPUT:
        return "stdin", _pipe_stamp()
    if urls.is_url(path):
        return "url", urls.stamp(path)
    status = os.stat(path)
    if stat.S_ISREG(status.st_mode):
        return "file", Stamp(status.st_size, status.st_mtime_ns)
    return "pipe", _pipe_stamp()


class FileRange(NamedTuple):
    """A file, or a stretch of one. Positions count bytes of UTF-8, or in a table rows.

    The native reader takes the fields in this order, as it does those of `Options` and `Inputs`.
    """

    path: str
    name: str
    origin: Origin
    format: FileFormat
    compression: Compression
    options: Options
    stamp: Stamp
    """The file as it was when the work was planned. Reading any other is an error."""
    size: int
    """The bytes on disk that reading it takes."""
    start: int = 0
    end: int | None = None
    shortened: tuple[int, int] | None = None
    """A record that gives only the start of its text: where it ends, and how many bytes."""

    @classmethod
    def of_file(cls, file: File, local: tuple[int, int] | None = None) -> "FileRange":
        """The whole file as it is now. `local` is its stamp, if that is known already."""
        path, format, options = file
        if local is None:
            name, (origin, stamp) = name_of(path), _inspect(path)
        else:
            name, origin, stamp = path, "file", Stamp._make(local)
        return cls(path, name, origin, format, extensions(name)[1], options, stamp, stamp.size or 0)

    @property
    def file(self) -> File:
        return File(self.path, self.format, self.options)

    @property
    def is_text(self) -> bool:
        return self.format in ("text", "guessed text")

    @property
    def is_one_document(self) -> bool:
        return self.is_text and not self.options.divides_text

    @property
    def is_table(self) -> bool:
        return self.format in TABLE_FORMATS

    @property
    def is_pipe(self) -> bool:
        return self.origin in ("pipe", "stdin")

    @property
    def expansion(self) -> int:
        """A guess at the bytes of text for each byte on disk."""
        is_packed = self.compression != "none" or self.format == "parquet"
        return _TYPICAL_COMPRESSION if is_packed else 1

    @property
    def text_size(self) -> int:
        """A guess at the bytes of text."""
        return self.size * self.expansion

    def can_seek(self) -> bool:
        if self.origin == "url":
            return urls.can_seek(self.path, self.stamp)
        return self.origin == "file"

    def download(self, start: int) -> urls.Download:
        return urls.Download(self.path, self.stamp, start)

    def check_unchanged(self) -> None:
        if not self.is_pipe and _inspect(self.path)[1] != self.stamp:
            raise ValueError(
                f"{self.name} changed while it was read. Run again once nothing writes to it"
            )

    def version(self) -> dict[str, object]:
        """What tells a later run that the file is the same as it is now.

        Hashing whole files would take as long as encoding them, so only their ends are read.
        """
        if self.origin != "file":
            return {"path": self.name, "size": self.stamp.size, "version": self.stamp.version}
        with io.FileIO(self.path) as file:
            status, edges = os.fstat(file.fileno()), file.read(_EDGE_BYTES)
            if (size := status.st_size) > _EDGE_BYTES:
                file.seek(size - _EDGE_BYTES)
                edges += file.read(_EDGE_BYTES)
        checksum = zlib.crc32(edges)
        return {"path": self.path, "size": size, "mtime_ns": status.st_mtime_ns, "edges": checksum}


def check_downloads(inputs: Iterable[object]) -> None:
    """Ends a reading. Local files and tables check themselves as they are read."""
    ranges = {it.path: it for it in inputs if isinstance(it, FileRange) and it.origin == "url"}
    for file_range in ranges.values():
        file_range.check_unchanged()


class Files(NamedTuple):
    ranges: list[FileRange]
    skipped: Skipped
    stray_marker: str | None = None
    """A text file that holds this is refused, unless it has a separator."""
    is_unit: bool = False
    """It is a part of a reading, and leaves `skipped` for the whole to report."""


class Texts(NamedTuple):
    """An iterator, which only the calling thread reads."""

    texts: Iterator[str | bytes]


class Members(NamedTuple):
    """What is not only files, and should not become a Python object for each document."""

    members: list[Files | Texts | Columns]


class PackedTexts:
    """Documents in one buffer, each after its length as 8 little-endian bytes."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def __iter__(self) -> Iterator[bytes]:
        end = 0
        while end < len(self.data):
            start = end + 8
            end = start + int.from_bytes(self.data[end:start], "little")
            yield self.data[start:end]


class Inputs(NamedTuple):
    inputs: list[FileRange | Texts | Columns]
    stray_marker: str | None
    in_order: bool
    skipped: Skipped


Contents = Files | Members | Iterable[str | bytes]
"""A corpus, or a part of one."""

Source = Inputs | PackedTexts | list[str | bytes]
"""What one native call reads."""
