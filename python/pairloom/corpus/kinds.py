"""What a file in a folder is, from its name and, where that does not tell, its first bytes."""

import enum
import functools
import os
import re
from collections.abc import Iterable

from pairloom import _core
from pairloom.corpus.files import File, FileRange, name_of
from pairloom.corpus.options import (
    ARCHIVES,
    FORMAT_OF,
    TABLE_FORMATS,
    FileFormat,
    Format,
    Options,
    extensions,
)


class Kind(enum.Enum):
    RECORDS = enum.auto()
    PROSE = enum.auto()
    """Text under a name that corpora have: `a.txt`, `wiki_00`, `part-00.gz`, `train.de`."""
    SOURCE = enum.auto()
    """Any other text: code, Markdown, HTML."""
    SETTINGS = enum.auto()
    """JSON that is not records, such as `package.json`."""
    ABOUT = enum.auto()
    """Text about the data beside it: a README, a licence, checksums."""
    NOT_TEXT = enum.auto()
    """Binaries, and what programs leave behind: backups and unfinished downloads."""
    BOOKKEEPING = enum.auto()
    """The rest of a folder that `datasets` saved, which needs no mention."""


_NAMES = {
    Kind.BOOKKEEPING: r"(dataset_(infos?|dict)|state)\.json|cache-[0-9a-f_o]+\.arrow",
    Kind.NOT_TEXT: r"thumbs\.db|desktop\.ini|_(success|(common_)?metadata|(started|committed)_.*)"
    r"|.*~|#.*#|~\$.*",
    Kind.ABOUT: r"(readme|licen[cs]e|copying|copyright|notice|change(s|log)|citation|authors"
    r"|contribut(ors|ing)|manifest|terms.of.use|data(set)?.?(card|sheet))"
    r"([-_.]((mit|apache|bsd|gpl|cc0?)([-_.][\w.-]+)?|[a-z]{2}([-_][a-z]{2})?))?"
    r"(\.(md|txt|rst|html|cff|bib))?|makefile|dockerfile|version|requirements\.txt"
    r"|((md5|sha\d+)(sums?)?|checksums?)(\.\w+)?",
}
_ANY_NAME = "|".join(f"(?P<{kind.name}>{names})" for kind, names in _NAMES.items())
_EXTENSIONS = {
    Kind.NOT_TEXT: r"\.(bak|orig|old|swp|tmp|part|partial|crdownload|incomplete|crc"
    r"|pdf|png|jpe?g|gif|webp|mp[34]|pkl)",
    Kind.ABOUT: r"\.(md5|sha\d+|sig|asc|dvc|lock)",
}
# One word in capitals, such as NOTES or _DONE.
_NOTE_NAME = r"[A-Z_]{4,}"
# None, a number, a split's name, or two letters that are a human language and no programming one.
_PROSE_EXTENSION = (
    r"(\.(\d+|txt|text|raw|tokens|data?|src|tgt|train|test|valid|dev"
    r"|(?!cc|ex|go|hh|hs|in|jl|js|kt|md|mk|ml|py|rb|rs|sh|tf|ts)[a-z]{2}))?"
)
_JULIA_OR_JSON_LINES = ".jl"
_SEVERAL_OBJECTS = rb"\s*(\[\s*\{|\{.*(\}\s*\n\s*(\xef\xbb\xbf)?\{|[^}\s]\Z))"
_HEAD_BYTES = 8 << 10
_MOST_BYTES_TO_CHECK = 16 << 20


class Candidate:
    """A file that was found in a folder. It is opened only if its name leaves a question open."""

    __slots__ = "_extension", "_options", "_size", "format", "is_text", "kind", "path"

    def __init__(self, path: str, options: Options) -> None:
        self.path, self._options = path, options
        name = name_of(path).rpartition("/")[2].rpartition(os.sep)[2]
        self._extension = extensions(name)[0]
        self.format = FORMAT_OF.get(self._extension)
        self.kind = _kind_by_name(name, self._extension, self.format, options)
        """None until `classified` has looked into it."""
        self.is_text: bool | None = None
        """Whether it is text in the corpus's encoding. None until that is known."""
        self._size: int | None = None

    @property
    def size(self) -> int:
        if self._size is None:
            try:
                self._size = self._as_text().size
            except FileNotFoundError:  # a broken link
                self._size = 0
        return self._size

    def mentions_field(self) -> bool:
        """Whether its header, or one of its first records, has the field's name."""
        text, key = self._first_text() or b"", self._options.key.encode()
        if self.format in ("csv", "tsv"):
            return key in text.lstrip().partition(b"\n")[0]
        return re.search(b'"%s"\\s*:' % re.escape(key), text) is not None

    def _as_text(self) -> FileRange:
        format: FileFormat = "text" if self.format == "text" else "guessed text"
        return FileRange.of_file(File(self.path, format, self._options))

    def _first_text(self) -> bytes | None:
        """None if the file is binary, and empty if it cannot be read."""
        try:
            file_range = self._as_text()
            return b"" if file_range.is_pipe else _core.corpus.first_text(file_range)
        except (FileNotFoundError, ValueError):  # if it is data, reading it will say what is wrong
            return b""

    def _reads_as_text(self) -> bool:
        try:
            whole = self._as_text()._replace(format="text")
            if whole.is_pipe or self._first_text() is None:
                return False
            _core.corpus.cut_head(whole, _MOST_BYTES_TO_CHECK)
        except (FileNotFoundError, ValueError):
            return False
        return True

    def _kind_by_content(self) -> Kind:
        text, options = self._first_text(), self._options
        if self.format == "json":
            is_records = not text or _holds_records(text, options.key)
            return Kind.RECORDS if is_records and options.format != "text" else Kind.SETTINGS
        if text is None:
            return Kind.NOT_TEXT
        if (_wants_json(options) or self.format == "jsonl") and _holds_records(text, options.key):
            return Kind.RECORDS
        return _kind_of_text(self._extension)


def classified(paths: Iterable[str], options: Options) -> list[Candidate]:
    found = [Candidate(path, options) for path in paths]
    if not _wants_json(options):
        # Of most files the only question is whether they are text, which all threads can answer.
        unnamed = [file for file in found if file.kind is None and file.format is None]
        for file, size in _with_plain_sizes(unnamed, _HEAD_BYTES):
            if size is not None:
                file.kind, file._size = _kind_of_text(file._extension), size
                if size <= _HEAD_BYTES and options.encoding == "utf-8":
                    file.is_text = True
    for file in found:
        file.kind = file.kind or file._kind_by_content()
    return found


def check_text(files: Iterable[Candidate], options: Options) -> None:
    """Settle `is_text`. One byte of another encoding, however late, would stop the reading."""
    unknown = [file for file in files if file.is_text is None]
    for file, size in _with_plain_sizes(unknown, _MOST_BYTES_TO_CHECK):
        file.is_text = (size is not None and options.encoding == "utf-8") or file._reads_as_text()


def _with_plain_sizes(files: list[Candidate], most: int) -> Iterable[tuple[Candidate, int | None]]:
    return zip(files, _core.corpus.plain_text_sizes([f.path for f in files], most), strict=True)


def _wants_json(options: Options) -> bool:
    return options.field is not None or options.format in ("json", "jsonl")


def _kind_by_name(
    name: str, extension: str, format: Format | None, options: Options
) -> Kind | None:
    if format not in ("jsonl", "csv", "tsv", "parquet"):
        if named := _side_file_names().fullmatch(name.lower()):
            return Kind[str(named.lastgroup)]
        is_unstated = options.format is None and options.field is None
        if not extension and is_unstated and re.fullmatch(_NOTE_NAME, name):
            return Kind.ABOUT
    return _kind_by_extension(extension, options)


@functools.cache
def _side_file_names() -> re.Pattern[str]:
    return re.compile(_ANY_NAME)


@functools.lru_cache(maxsize=256)
def _kind_by_extension(extension: str, options: Options) -> Kind | None:
    format = FORMAT_OF.get(extension)
    for kind, pattern in _EXTENSIONS.items():
        if re.fullmatch(pattern, extension):
            return kind
    if extension in ARCHIVES or (format in TABLE_FORMATS and options.format == "text"):
        return Kind.NOT_TEXT
    if format is None and options.format in TABLE_FORMATS:
        return Kind.SOURCE if extension[1:].isalpha() else Kind.RECORDS
    if format == "text":
        return None if _wants_json(options) else Kind.PROSE
    if format in (None, "json") or extension == _JULIA_OR_JSON_LINES:
        return None
    return Kind.PROSE if options.reads_as_text(format) else Kind.RECORDS


@functools.lru_cache(maxsize=256)
def _kind_of_text(extension: str) -> Kind:
    return Kind.PROSE if re.fullmatch(_PROSE_EXTENSION, extension) else Kind.SOURCE


def _holds_records(text: bytes, key: str) -> bool:
    """Whether a file that starts with `text` is several JSON objects, or one with the field."""
    import json

    if re.match(_SEVERAL_OBJECTS, text):
        return True
    try:
        only = json.loads(text)
    except (ValueError, RecursionError):  # it may go on past what was read
        return text.lstrip().startswith(b"{") and f'"{key}"'.encode() in text
    return isinstance(only, dict) and key in only
