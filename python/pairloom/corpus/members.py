"""What a corpus is made of: files, and texts from Python. Neither is read again once spent."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from pairloom import _core
from pairloom.corpus.columns import Column, Columns, arrow_arrays, library_of, without_nulls
from pairloom.corpus.files import File, FileRange, Files
from pairloom.corpus.skipped import Skipped


def _already_read(what: str, advice: str) -> ValueError:
    return ValueError(f"this corpus has been read, and {what} can be read only once: {advice}")


class FilesMember:
    def __init__(self, files: list[File]) -> None:
        self.files = files
        self._was_read = False

    def contents(self, default_field: str | None) -> Files:
        """Look at the files as they are now."""
        files = self.files
        if default_field is not None:
            files = [_with_field(file, default_field) for file in files]
        ranges = list(map(FileRange.of_file, files, _core.corpus.stamps([f.path for f in files])))
        if self._was_read and (pipes := [pipe.name for pipe in ranges if pipe.is_pipe]):
            raise _already_read(pipes[0], "copy it to a file first")
        self._was_read = True
        return Files(ranges, Skipped())


def _with_field(file: File, field: str) -> File:
    """`field` is the default of a caller whose records hold lists."""
    format = "json" if file.format == "guessed text" else file.format
    stated = field if file.options.field is None else file.options.field
    return File(file.path, format, file.options._replace(field=stated, holds_lists=True))


def _as_python(item: Any) -> Any:
    """A row of pyarrow or of Polars as lists and dictionaries."""
    convert = getattr(item, "as_py", None) or getattr(item, "to_list", None)
    return item if convert is None else convert()


class TextsMember:
    def __init__(self, texts: Iterable[Any]) -> None:
        self.texts = texts
        self._was_read = False
        self._last_iterator: object = None

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_last_iterator": None}

    def items(self) -> Iterable[Any]:
        """The texts as Python objects. A list of them stays one, which all threads can read."""
        if type(self.texts) is list and set(map(type, self.texts)) <= {str, bytes}:
            return self.texts
        if hasattr(self.texts, "__next__") and self._was_read:
            raise self._refusal()
        return itertools.chain.from_iterable(self._started())

    def records(self) -> Iterable[Any]:
        """Items that hold more than a text, as lists and dictionaries."""
        records = map(_as_python, self.items())
        is_table = library_of(self.texts) in ("pyarrow", "polars")
        return map(without_nulls, records) if is_table else records

    def columns(self) -> Columns | None:
        """The texts as Arrow data, if that is what they are."""
        arrays = arrow_arrays(self.texts)
        if arrays is None:
            return None
        # A stream of batches has no length, and is used up as it is read.
        if self._was_read and not hasattr(self.texts, "__len__"):
            raise self._refusal()
        self._was_read = True
        return Columns(map(Column, arrays), is_file=False)

    def _started(self) -> Iterator[Iterable[Any]]:
        """Runs at the first text that is asked for, so a call that fails sooner spends nothing."""
        iterator = iter(self.texts)
        if iterator is self._last_iterator:
            raise self._refusal()
        first = list(itertools.islice(iterator, 1))
        # A wrapper, such as a progress bar, makes a new iterator over the same spent generator.
        if self._was_read and not first:
            raise self._refusal()
        self._was_read, self._last_iterator = self._was_read or bool(first), iterator
        yield first
        yield iterator

    def _refusal(self) -> ValueError:
        return _already_read(
            f"its {type(self.texts).__name__}",
            "make a new Corpus from a new one, or from a list",
        )
