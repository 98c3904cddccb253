"""What a template's filters, tests and methods cost, paid before they run.

Python cannot stop inside one search, sort or padding. So each is first paid for by the size of what
it will read, and refused if what it would write cannot fit in a text.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from string import Formatter
from typing import Any

from pairloom._core.chat import Tracer, check_length

BITS_LIMIT = 10_000
_WIDTH_LIMIT = 100_000

# These pass items on without looking into them. A filter or test that they call pays for itself.
_PASSING_ITEMS_ON = {
    *("batch", "list", "map", "reject", "rejectattr", "reverse", "select", "selectattr", "slice"),
}
_ITEM_BY_ITEM = _PASSING_ITEMS_ON | {"dictsort", "groupby", "max", "min", "sort", "unique"}
_TAKING_A_WIDTH = {
    *("batch", "center", "expandtabs", "indent", "ljust", "rjust", "round", "slice", "to_bytes"),
    *("tojson", "zfill"),
}
# At worst, these go through their argument, or through the text again, for each character.
_TRYING_THE_ARGUMENT = {"lstrip", "rfind", "rindex", "rpartition", "rsplit", "rstrip", "strip"}
_REREADING = {"striptags", "urlize", "wordwrap"}

_PERCENT_FIELD = re.compile(r"%(?:\([^)]*\))?([-+#*.\d ]*)")
_NUMBER = re.compile(r"\d+")


def counted(tracer: Tracer, items: Any) -> Any:
    """The items of a loop, each paid for with a step before the loop starts."""
    if not hasattr(items, "__len__"):
        items = list(items)
    tracer.spend(len(items) + 1)
    return items


def paid(tracer: Tracer, name: str, subject: Any, arguments: Sequence[Any]) -> Any:
    """Pays for the filter, test or method `name`, and returns the subject to run it on."""
    pay = tracer.skim if name in _PASSING_ITEMS_ON else tracer.read
    tracer.spend(1)
    tracer.read(arguments)
    if name in _TAKING_A_WIDTH:
        _check_widths(name, arguments)
    if name in _ITEM_BY_ITEM and isinstance(subject, Sized):
        tracer.spend(len(subject))
    if isinstance(subject, Iterator):
        return _each_paid(tracer, subject, pay)
    pay(subject)
    if name in _REREADING:
        tracer.pay_for_characters(len(str(subject)) ** 2)
    elif name in _TRYING_THE_ARGUMENT:
        tracer.pay_for_characters(len(subject) * _longest(arguments))
    elif growth := _GROWTH.get(name):
        check_length(growth(str(subject), arguments))
    return subject


def _each_paid(tracer: Tracer, items: Iterator[Any], pay: Callable[[Any], Any]) -> Iterator[Any]:
    for item in items:
        tracer.spend(1)
        yield pay(item)


def _check_widths(name: str, values: Sequence[Any]) -> None:
    if any(type(width) is int and abs(width) > _WIDTH_LIMIT for width in values):
        raise ValueError(f"the size given to {name} is past the limit of {_WIDTH_LIMIT}")


def _longest(values: Any) -> int:
    return max((len(value) for value in values if isinstance(value, str)), default=0)


def _widest(values: Sequence[Any]) -> int:
    return max([_longest(values), *(value for value in values if type(value) is int)])


def _formatted(fields: list[str], values: Sequence[Any]) -> int:
    """`fields` has each field's options, such as `>10`. With `*` or `{}`, a value is the width."""
    options = " ".join(fields)
    widths = [*map(int, _NUMBER.findall(options))]
    widths += values if "*" in options or "{" in options else ()
    _check_widths("a format", widths)
    return len(fields) * max(_widest(widths), _longest(map(str, values)))


def _of_percent(pattern: str, values: Sequence[Any]) -> int:
    return _formatted(_PERCENT_FIELD.findall(pattern), values)


def _of_braces(pattern: str, values: Sequence[Any]) -> int:
    parts = Formatter().parse(pattern)
    return _formatted([options or "" for _, name, options, _ in parts if name is not None], values)


def _of_replace(text: str, arguments: Sequence[Any]) -> int:
    return text.count(str(arguments[0])) * len(str(arguments[1])) if arguments[1:] else 0


def _of_translate(text: str, tables: Sequence[Any]) -> int:
    values = (table.values() if isinstance(table, Mapping) else table for table in tables)
    return len(text) * max(map(_longest, values), default=0)


# From a text and the arguments to the most characters that the operation can add.
_GROWTH: dict[str, Callable[[str, Sequence[Any]], int]] = {
    "%": _of_percent,
    "{}": _of_braces,
    "expandtabs": lambda text, arguments: text.count("\t") * _widest(arguments),
    "indent": lambda text, arguments: len(text.splitlines()) * _widest(arguments),
    "join": lambda separator, arguments: len(separator) * sum(map(len, arguments)),
    "replace": _of_replace,
    "translate": _of_translate,
}
