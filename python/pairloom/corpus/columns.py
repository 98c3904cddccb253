"""Arrow columns, which the native reader takes with no Python string for each row."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pairloom.corpus.options import Options

_DATASET_BATCH_ROWS = 4096


class Place(NamedTuple):
    """Where in a file some rows come from."""

    name: str
    first_row: int
    size: int
    """Their share of the bytes on disk."""
    options: Options


class Column(NamedTuple):
    array: object
    """Anything with `__arrow_c_array__` or `__arrow_c_stream__`."""
    place: Place | None = None


class Columns(NamedTuple):
    columns: Iterator[Column]
    is_file: bool
    """Any thread may read a file, but what the user passed only the calling thread."""


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def without_nulls(value: Any) -> Any:
    """A table gives each struct every key that any row has, and a template would print those."""
    if type(value) is list:
        return [without_nulls(item) for item in value]
    if type(value) is dict:
        return {
            key: item if type(item) is str else without_nulls(item)
            for key, item in value.items()
            if item is not None
        }
    return value


def refuse_keyed(texts: object) -> None:
    """Iterating over a mapping, or over a table of pandas, gives names instead of texts."""
    kind = type(texts).__name__
    if isinstance(texts, Mapping) or (kind == "DataFrame" and arrow_arrays(texts) is None):
        raise TypeError(
            f"only the keys of a {kind} would be read: give the texts themselves, as in "
            'data["text"]'
        )


def arrow_arrays(texts: Any) -> Iterable[Any] | None:
    """The Arrow data behind `texts`, or None if it is made of Python objects."""
    library = library_of(texts)
    if library == "datasets" and type(texts).__name__ == "Column":
        return _dataset_arrays(texts)
    # pandas would convert Python strings, which needs pyarrow and fails on some that we take.
    storage = getattr(getattr(texts, "dtype", None), "storage", None)
    if library == "pandas" and storage != "pyarrow":
        return None
    is_arrow = hasattr(texts, "__arrow_c_stream__") or hasattr(texts, "__arrow_c_array__")
    return [texts] if is_arrow else None


def _dataset_arrays(column: Any) -> Iterable[Any] | None:
    """A column of `datasets` exports nothing itself, but its dataset yields Arrow tables."""
    dataset = column.source
    # A nested column has another as its source, and a transform makes its rows in Python.
    if not hasattr(dataset, "select_columns") or dataset.format["type"] == "custom":
        return None
    tables = dataset.with_format("arrow").select_columns([column.column_name])
    return (table.column(0) for table in tables.iter(_DATASET_BATCH_ROWS))
