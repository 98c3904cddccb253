"""Documents from files or from Python, for training, counting and encoding."""

import copy
import itertools
import os
from collections.abc import Iterable, Mapping

from pairloom._core import at_least
from pairloom.corpus.columns import Columns, arrow_arrays, refuse_keyed
from pairloom.corpus.files import Contents, Files, Members, Texts, name_of
from pairloom.corpus.members import FilesMember, TextsMember
from pairloom.corpus.options import Format, OnMissing, Options, checked_options
from pairloom.corpus.paths import Path, expand
from pairloom.corpus.sample import sample
from pairloom.corpus.skipped import Skipped


class Corpus:
    """Documents in files: text, JSON Lines, JSON, CSV, TSV, Parquet or Arrow.

    All but the last two may be compressed as `.gz`, `.zst`, `.xz` or `.bz2`.

    Args:
        paths: A file, a folder, a glob, a URL or another `Corpus`, or a list of them.
        format: By default the extension decides.
        by_line: Each line of a text file, with its line end, is a document. By default a text file
            is one document.
        separator: Divides a text file into documents, and is dropped.
        field: The key or the column that holds the text, by default "text". If it is given, a file
            that is named like no other format is read as JSON Lines.
        on_missing: With "skip", records whose field is null or absent are passed over, and a
            warning says how many.
        quoting: Whether double quotes enclose cells. By default they do in CSV, and the rows of a
            TSV file show whether they do.
        encoding: Any of Python's encodings, for files that have no byte order mark.
        max_bytes: Take a sample of at most this much text from all over the files, the same each
            time.

    >>> lines = pairloom.Corpus("data/*.txt", by_line=True, max_bytes=20_000)
    >>> pairloom.train(lines, 300).vocab_size
    300
    """

    _members: "list[Corpus | FilesMember | TextsMember]"
    _options: Options | None = None
    """Those of the paths, if any were named."""
    _max_bytes: int | None = None

    def __init__(
        self,
        paths: "Path | Corpus | Iterable[Path | Corpus]",
        *,
        format: Format | None = None,
        by_line: bool = False,
        separator: str | None = None,
        field: str | None = None,
        on_missing: OnMissing = "error",
        quoting: bool | None = None,
        encoding: str = "utf-8",
        max_bytes: int | None = None,
    ) -> None:
        options = checked_options(format, by_line, separator, field, encoding, on_missing, quoting)
        if max_bytes is not None:
            self._max_bytes = at_least(1, "max_bytes", max_bytes)
        named = _as_list(paths)
        own_paths = [path for path in named if not isinstance(path, Corpus)]
        if own_paths:
            self._options = options
        elif options != Options():
            raise ValueError("the options say how to read paths, and each Corpus here has its own")
        files = iter(expand(own_paths, options))
        self._members = [
            path if isinstance(path, Corpus) else FilesMember(next(files)) for path in named
        ]

    @classmethod
    def from_texts(cls, texts: Iterable[str | bytes]) -> "Corpus":
        """Take each item of an iterable, or each row of an Arrow column, as one document.

        `texts` is read lazily, on the calling thread. A generator serves one call, and a second is
        an error. A column of pyarrow, Polars or `datasets` is read with no string for each row.

        >>> corpus = pairloom.Corpus.from_texts(["one loom", "two looms"])
        >>> len(pairloom.count_words(corpus))
        4
        """
        if isinstance(texts, str | bytes | bytearray):
            raise TypeError(
                "from_texts takes an iterable of texts, and would read one string a character at "
                "a time: write Corpus.from_texts([text])"
            )
        refuse_keyed(texts)
        is_iterable = isinstance(texts, Iterable) or hasattr(texts, "__getitem__")
        if not is_iterable and arrow_arrays(texts) is None:
            raise TypeError(f"from_texts takes an iterable of texts, not {type(texts).__name__}")
        corpus = cls.__new__(cls)
        corpus._members = [TextsMember(texts)]
        return corpus

    def __repr__(self) -> str:
        if isinstance(first := self._members[0], TextsMember):
            return f"<Corpus from a {type(first.texts).__name__} of texts>"
        if any(isinstance(member, Corpus) for member in self._members):
            return f"<Corpus of {len(self._members)} corpora>"
        paths = self._paths
        more = f" and {len(paths) - 1} more" if paths[1:] else ""
        return f"<Corpus of {name_of(paths[0])!r}{more}>"

    @property
    def _paths(self) -> list[str]:
        paths = []
        for member in self._members:
            if isinstance(member, Corpus):
                paths += member._paths
            elif isinstance(member, FilesMember):
                paths += [file.path for file in member.files]
        return paths

    def _each_named(self) -> "list[Corpus]":
        """A corpus with these options for each path that was named."""
        corpora = [copy.copy(self) for _ in self._members]
        for corpus, member in zip(corpora, self._members, strict=True):
            corpus._members = [member]
        return corpora

    def _settings(self, default_field: str | None = None) -> dict[str, object]:
        """The options that decide what the documents are, as a store's manifest records them."""
        settings: dict[str, object] = {}
        if (options := self._options) is not None:
            settings = {
                "by_line": options.by_line,
                "separator": options.separator,
                "field": options.field or default_field or options.key,
                "encoding": options.encoding,
                "max_bytes": self._max_bytes,
            }
            # Manifests of version 1 lack these, so a default is left out.
            settings |= {"format": options.format} if options.format else {}
            settings |= {"on_missing": "skip"} if options.skips_missing else {}
            settings |= {} if options.quoting is None else {"quoting": options.quoting}
        if corpora := [member for member in self._members if isinstance(member, Corpus)]:
            settings["corpora"] = [corpus._settings(default_field) for corpus in corpora]
            settings["max_bytes"] = self._max_bytes
        return settings

    def _contents(self, default_field: str | None = None) -> Contents:
        """Look at the files as they are now, and take the sample.

        A `default_field` is for records that hold more than text, so columns become Python objects.
        """
        parts = [_contents_of(member, default_field) for member in self._members]
        files = [part for part in parts if isinstance(part, Files)]
        if len(files) == len(parts):
            whole = Files([file_range for part in files for file_range in part.ranges], Skipped())
            return whole if self._max_bytes is None else sample(whole, self._max_bytes)
        if self._max_bytes is not None:
            raise ValueError("`max_bytes` samples files, and this corpus has texts from Python")
        if len(parts) == 1:
            return parts[0]
        if default_field is None:
            return Members([member for part in parts for member in _members_of(part)])
        if files:
            raise ValueError("chats come from files or from Python, but not from both at once")
        return itertools.chain.from_iterable(parts)  # type: ignore[arg-type]


CorpusLike = Corpus | Path | Iterable[Path | Corpus]


def as_corpus(corpus: CorpusLike) -> Corpus:
    """Wherever a corpus is taken, a path or a list means `Corpus(paths)`."""
    return corpus if isinstance(corpus, Corpus) else Corpus(corpus)


def _as_list(paths: object) -> list[object]:
    if isinstance(paths, str | bytes | os.PathLike | Corpus):
        return [paths]
    if isinstance(paths, Mapping):
        raise TypeError("a corpus is a list of paths, and has no use for the values of a mapping")
    if not isinstance(paths, Iterable):
        raise TypeError(f"a corpus is paths or a Corpus, not {type(paths).__name__}")
    if not (named := list(paths)):
        raise ValueError("the corpus is empty: the list of paths has nothing in it")
    return named


def _contents_of(member: Corpus | FilesMember | TextsMember, default_field: str | None) -> Contents:
    if isinstance(member, Corpus):
        return member._contents(default_field)
    if isinstance(member, FilesMember):
        return member.contents(default_field)
    if default_field is not None:
        return member.records()
    columns = member.columns()
    return member.items() if columns is None else Members([columns])


def _members_of(contents: Contents) -> list[Files | Texts | Columns]:
    if isinstance(contents, Members):
        return contents.members
    return [contents] if isinstance(contents, Files) else [Texts(iter(contents))]
