"""What one call asks for: its texts, and a plan that holds all its options."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pairloom._core.encoding import Detail

_LISTS = {list, tuple}


class Texts(NamedTuple):
    """The texts of a call. They are copies, since details may be asked for much later."""

    first: Sequence[Any]
    second: Sequence[Any] | None

    @classmethod
    def of(cls, first: Any, second: Any, is_split_into_words: bool) -> "Texts":
        """From a list of texts or of pairs, or from two lists. Anything else is a `TypeError`."""
        if type(first) not in _LISTS or not first or not (second is None or type(second) in _LISTS):
            raise TypeError("expected lists or tuples of texts")
        if second is None and _holds_pairs(first, is_split_into_words):
            first, second = zip(*_checked_lists(first), strict=True)
        if not is_split_into_words:
            return cls(tuple(first), None if second is None else tuple(second))
        return cls(_words(first), None if second is None else _words(second))

    def as_inputs(self) -> list[Any]:
        """The form that the back end takes."""
        return list(
            self.first if self.second is None else zip(self.first, self.second, strict=True)
        )


def _holds_pairs(inputs: Sequence[Any], is_split_into_words: bool) -> bool:
    if not is_split_into_words:
        return type(inputs[0]) in _LISTS
    return len(inputs[0]) == 2 and type(inputs[0][0]) in _LISTS


def _checked_lists(items: Sequence[Any]) -> Sequence[Any]:
    if not _LISTS.issuperset(map(type, items)):
        raise TypeError("expected lists or tuples")
    return items


def _words(texts: Sequence[Any]) -> Sequence[Any]:
    return tuple(map(tuple, _checked_lists(texts)))


class Truncation(NamedTuple):
    """The arguments of the back end's `enable_truncation`."""

    max_length: int
    stride: int
    strategy: str
    direction: str


class Padding(NamedTuple):
    """The arguments of the back end's `enable_padding`."""

    length: int | None
    pad_to_multiple_of: int | None
    direction: str
    pad_id: int
    pad_type_id: int
    pad_token: str

    def width(self, longest: int) -> int:
        """The length that shorter rows are filled to."""
        width = longest if self.length is None else self.length
        return width + -width % self.pad_to_multiple_of if self.pad_to_multiple_of else width


class Settings(NamedTuple):
    """What transformers stores in the back end before each call."""

    truncation: Truncation | None
    padding: Padding | None
    split_special_tokens: bool

    def store_in(self, backend: Any) -> None:
        if self.truncation:
            backend.enable_truncation(**self.truncation._asdict())
        else:
            backend.no_truncation()
        if self.padding:
            backend.enable_padding(**self.padding._asdict())
        else:
            backend.no_padding()
        backend.encode_special_tokens = self.split_special_tokens


class Wanted(NamedTuple):
    """The keys of a result besides `input_ids`, and the kind of its values."""

    token_type_ids: bool
    attention_mask: bool
    special_tokens_mask: bool
    offset_mapping: bool
    length: bool
    tensor_type: str | None
    # From `options.tensor_maker`.
    as_tensor: Callable[[Any], Any] | None

    @property
    def detail(self) -> Detail:
        if self.offset_mapping:
            return Detail.ALL
        return Detail.TYPES if self.token_type_ids or self.special_tokens_mask else Detail.IDS


class Plan(NamedTuple):
    settings: Settings
    is_split_into_words: bool
    add_special_tokens: bool
    has_windows: bool
    wanted: Wanted
    # A longer row gets transformers' warning.
    warning_length: float


class Call(NamedTuple):
    texts: Texts
    plan: Plan
