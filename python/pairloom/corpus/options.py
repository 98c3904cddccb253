"""How the files of a corpus are read."""

import codecs
import functools
import os
from typing import Literal, NamedTuple, get_args

Format = Literal["text", "jsonl", "json", "csv", "tsv", "parquet", "arrow"]
FileFormat = Format | Literal["guessed text"]
"""Guessed text is named like no format, and is refused if it turns out to be JSON Lines."""
Compression = Literal["none", "gzip", "zstd", "xz", "bzip2"]
OnMissing = Literal["error", "skip"]

FORMATS: tuple[Format, ...] = get_args(Format)
TABLE_FORMATS = ("parquet", "arrow")
DEFAULT_FIELD = "text"
ARCHIVES = {".7z", ".br", ".lz4", ".lzma", ".rar", ".tar", ".tbz2", ".tgz", ".txz", ".zip"}

_COMPRESSIONS: dict[str, Compression] = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".xz": "xz",
    ".bz2": "bzip2",
}
_EXTENSIONS: dict[Format, tuple[str, ...]] = {
    "text": (".txt", ".text"),
    "jsonl": (".jsonl", ".ndjson", ".jsonlines", ".jl"),
    "json": (".json",),
    "csv": (".csv",),
    "tsv": (".tsv",),
    "parquet": (".parquet", ".pq"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
}
FORMAT_OF = {extension: name for name, some in _EXTENSIONS.items() for extension in some}


class Options(NamedTuple):
    """The arguments of `Corpus`. None is an option that was not stated."""

    format: Format | None = None
    by_line: bool = False
    separator: str | None = None
    field: str | None = None
    encoding: str = "utf-8"
    skips_missing: bool = False
    quoting: bool | None = None
    holds_lists: bool = False
    """The field holds more than a string, such as the messages of a chat."""

    @property
    def key(self) -> str:
        return DEFAULT_FIELD if self.field is None else self.field

    @property
    def divides_text(self) -> bool:
        return self.by_line or self.separator is not None

    def reads_as_text(self, named: Format | None) -> bool:
        """Whether a file that is named as records is plain text all the same."""
        is_lines = named in ("csv", "tsv") and self.divides_text and self.field is None
        return self.format == "text" or (self.format is None and is_lines)


def checked_options(
    format: Format | None,
    by_line: bool,
    separator: str | None,
    field: str | None,
    encoding: str,
    on_missing: OnMissing,
    quoting: bool | None,
) -> Options:
    if not isinstance(field, str | None) or not isinstance(separator, str | None):
        raise TypeError("`field` and `separator` must be strings")
    for name, text in (("field", field), ("separator", separator)):
        if any("\ud800" <= char <= "\udfff" for char in text or ""):
            raise ValueError(f"`{name}` {text!r} has a surrogate, which no text in a file has")
    if separator == "":
        raise ValueError("`separator` must not be empty")
    if by_line and separator is not None:
        raise ValueError("give `by_line` or `separator`, not both")
    if format is not None and format not in FORMATS:
        raise ValueError(f"`format` must be one of {', '.join(FORMATS)}, not {format!r}")
    if format == "text" and field is not None:
        raise ValueError('give `field` or `format="text"`, not both: plain text has no fields')
    if on_missing not in get_args(OnMissing):
        raise ValueError(f'`on_missing` must be "error" or "skip", not {on_missing!r}')
    if not isinstance(quoting, bool | None):
        raise TypeError(f"`quoting` must be True or False, not {quoting!r}")
    encoding, skips_missing = codec_name(encoding), on_missing == "skip"
    return Options(format, bool(by_line), separator, field, encoding, skips_missing, quoting)


def codec_name(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, UnicodeError):
        raise ValueError(
            f"`encoding` must name a text encoding, and {encoding!r} does not"
        ) from None
    name = codecs.lookup(encoding).name
    return "utf-8" if name == "utf-8-sig" else name


def extensions(name: str) -> tuple[str, Compression]:
    """`"a.JSONL.gz"` gives `(".jsonl", "gzip")`."""
    _, dot, suffixes = name.rpartition(os.sep)[2].partition(".")
    return _last_extensions(dot + suffixes)


@functools.lru_cache(maxsize=256)  # a folder has many files, and few kinds of them
def _last_extensions(suffixes: str) -> tuple[str, Compression]:
    stem, extension = os.path.splitext("name" + suffixes.lower())
    compression = _COMPRESSIONS.get(extension, "none")
    return extension if compression == "none" else os.path.splitext(stem)[1], compression


def named_format(name: str) -> Format | None:
    """What a file's extension says."""
    return FORMAT_OF.get(extensions(name)[0])
