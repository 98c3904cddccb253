"""Word counts that add up, and can be saved."""

import os
from collections.abc import Callable, Sequence

from pairloom import _core
from pairloom.corpus.paths import Path
from pairloom.splits import Split


class WordCounts:
    """How often each word occurs in a corpus. `pairloom.count_words` makes one.

    It is immutable, and brings its split, special tokens and normalizer to `pairloom.train`.

    >>> len(pairloom.count_words({"to be": 1}) + pairloom.count_words({"to do": 1}))
    3
    """

    _settings: _core.training.Settings
    _counter: _core.training.Counter

    def __init__(self) -> None:
        raise TypeError("use pairloom.count_words or WordCounts.load to get a WordCounts")

    @classmethod
    def _of(
        cls, settings: _core.training.Settings, counter: _core.training.Counter
    ) -> "WordCounts":
        counts = cls.__new__(cls)
        counts._settings, counts._counter = settings, counter
        return counts

    @property
    def split(self) -> Split:
        """The split that the words were counted with."""
        return self._settings.split

    @property
    def special_tokens(self) -> tuple[str, ...]:
        """The tokens that were cut out of the corpus."""
        return tuple(self._settings.special_tokens)

    @property
    def normalizer(self) -> tuple[str, ...]:
        """The names of the normalizers that the text went through, in order."""
        return tuple(self._settings.normalizers)

    def __len__(self) -> int:
        """The number of distinct words."""
        return len(self._counter)

    def __repr__(self) -> str:
        return f"<WordCounts of {len(self):,} distinct words, split {self.split!r}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, WordCounts) and self._to_bytes() == other._to_bytes()

    def __add__(self, other: "WordCounts") -> "WordCounts":
        if not isinstance(other, WordCounts):
            return NotImplemented
        return total([self, other])

    def __radd__(self, other: int) -> "WordCounts":
        """Lets `sum` start from its zero."""
        return self if other == 0 else NotImplemented

    def __reduce__(self) -> tuple[Callable[[bytes], "WordCounts"], tuple[bytes]]:
        return _from_bytes, (self._to_bytes(),)

    def save(self, path: Path) -> None:
        """Write the counts to a file. Equal counts give equal bytes.

        >>> pairloom.count_words("data/english.txt").save("english.counts")
        """
        _core.formats.write_atomically(path, self._to_bytes())

    @staticmethod
    def load(path: Path) -> "WordCounts":
        """Read a file that `save` wrote, in this release or an earlier one.

        >>> pairloom.count_words({"to be": 1}).save("few.counts")
        >>> pairloom.WordCounts.load("few.counts")
        <WordCounts of 2 distinct words, split 'o200k'>
        """
        with open(path, "rb") as file:
            # A corpus that was named by mistake may be too large to read.
            data = file.read(len(_core.training.COUNTS_MAGIC))
            if data == _core.training.COUNTS_MAGIC:
                data += file.read()
        try:
            return _from_bytes(data)
        except ValueError as error:
            raise ValueError(f"{os.fsdecode(path)}: {error}") from None

    def _require(self, settings: _core.training.Settings) -> None:
        """Refuse settings that would have given other counts."""
        for name, own, other in [
            ("split", self.split, settings.split),
            ("special_tokens", self.special_tokens, tuple(settings.special_tokens)),
            ("normalizer", self.normalizer, tuple(settings.normalizers)),
        ]:
            if own != other:
                raise ValueError(f"these words were counted with {name}={own!r}, not {other!r}")

    def _to_bytes(self) -> bytes:
        return _core.training.write_counts(self._settings, self._counter)


def total(parts: Sequence[WordCounts]) -> WordCounts:
    """Unlike `sum`, this does not copy the growing total for each part."""
    settings = parts[0]._settings
    counter = _core.training.Counter(settings)
    for part in parts:
        parts[0]._require(part._settings)
        counter.absorb(part._counter)
    return WordCounts._of(settings, counter)


def _from_bytes(data: bytes) -> WordCounts:
    return WordCounts._of(*_core.training.read_counts(data))
