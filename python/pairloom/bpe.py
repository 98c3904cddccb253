"""The classic word-level form of BPE, on the same trainer and encoder as everything else."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, groupby, islice
from typing import Any

from pairloom import _core
from pairloom._core import at_least
from pairloom._progress import progress_bar
from pairloom.corpus.columns import refuse_keyed
from pairloom.corpus.corpus import Corpus
from pairloom.corpus.options import named_format
from pairloom.tokenizer import Tokenizer
from pairloom.training.counting import Countable, count_into

Item = str | os.PathLike[str]

_ITEMS_TO_CHECK = 100
_LONGEST_PATH = 1024
_EXTENSION = re.compile(r"\.\w+\Z")
# As in `./a`, `/a`, `C:\a`, `a/`, `a/*`, `a/b.c` and `*.c`, but not `and/or`.
_PATH_SHAPE = re.compile(r"^(\.\.?|~|[A-Z]:)?[/\\]\w|[/\\]\**$|[/\\*].*\.[A-Za-z]\w*$")


class Bpe:
    """BPE over the words of `str.split()`, each its characters followed by the symbol `</w>`.

    Of two pairs with the same count, the one that occurs first is merged.

    >>> bpe = pairloom.Bpe(vocab_size=7)
    >>> bpe.train("low low lot")
    >>> bpe.merges
    [('l', 'o'), ('lo', 'w')]
    """

    def __init__(self, vocab_size: int) -> None:
        self.vocab_size = at_least(0, "vocab_size", vocab_size)
        self.vocab: set[str] = set()
        self.merges: list[tuple[str, str]] = []
        self._trained: tuple[Tokenizer, tuple[str, ...]] | None = None

    def __repr__(self) -> str:
        return f"Bpe(vocab_size={self.vocab_size})"

    def train(
        self,
        corpus: Corpus | Item | Iterable[Item],
        *,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        """Learn merges afresh, until `vocab` has `vocab_size` symbols or no pair is left.

        A `Path` is a file. So is a string that ends in `.txt`, or that has another extension and
        exists. Any other string is text, but a corpus of nothing but paths is refused. In a
        mapping, each key is text that occurs so often.

        >>> bpe = pairloom.Bpe(vocab_size=100)
        >>> bpe.train("data/english.txt")
        >>> len(bpe.vocab)
        100
        """
        counter = _core.training.Counter(_core.training.Settings("whitespace", [], []))
        for part in _corpora(corpus):
            count_into(counter, part, threads=threads, progress=progress, in_order=True)
        with progress_bar(progress, "merging", None, "token") as advance:
            tokenizer = Tokenizer(_core.training.train_classic(counter, self.vocab_size, advance))
        symbols = tuple(_spell(token) for _, token, _ in tokenizer._tokens())
        self._trained = tokenizer, symbols
        self.vocab = set(symbols[1:])  # the first id stands for every unseen character
        self.merges = [(_spell(left), _spell(right)) for left, right in tokenizer.merges]
        if not self.merges and len(self.vocab) >= self.vocab_size:
            warnings.warn(
                f"the alphabet alone has {len(self.vocab)} symbols, so vocab_size="
                f"{self.vocab_size} leaves no room for merges",
                stacklevel=2,
            )

    def tokenize(self, text: str) -> list[str]:
        """The symbols of `text`. Unseen characters pass through, and a lone `</w>` is dropped.

        >>> bpe = pairloom.Bpe(vocab_size=7)
        >>> bpe.train("low low lot")
        >>> bpe.tokenize("slow")
        ['s', 'low']
        """
        if self._trained is None:
            raise ValueError("this Bpe is not trained yet: call train first")
        return _core.training.tokenize_classic(*self._trained, text)


def _spell(token: bytes) -> str:
    return token.decode().replace(" ", "</w>")


def _corpora(corpus: Corpus | Item | Iterable[Item]) -> Iterable[Countable]:
    """Files and texts in the order given, which decides ties."""
    if isinstance(corpus, Corpus | Mapping):
        yield corpus
        return
    refuse_keyed(corpus)
    items = iter([corpus] if isinstance(corpus, str | bytes | os.PathLike) else corpus)
    first = list(islice(items, _ITEMS_TO_CHECK))
    # One word among others may happen to name a folder.
    if (texts := [item for item in first if not _is_file(item)]) and all(map(_is_path, texts)):
        raise ValueError(
            f"{texts[0]!r} looks like a path, but would be taken for text. To read it, give a "
            "Path or a Corpus; for text, use Corpus.from_texts"
        )
    for are_files, group in groupby(chain(first, items), _is_file):
        make: Callable[[Any], Corpus] = Corpus if are_files else Corpus.from_texts
        yield make(group)


def _is_file(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    extension = _EXTENSION.search(item, max(0, len(item) - 32))
    return extension is not None and (extension[0].lower() == ".txt" or os.path.isfile(item))


def _is_path(text: object) -> bool:
    if not isinstance(text, str) or len(text) > _LONGEST_PATH:
        return False
    if os.path.exists(text):
        return True
    is_in_folder = os.path.isdir(os.path.dirname(text))
    is_shaped = is_in_folder or bool(named_format(text) or _PATH_SHAPE.search(text))
    return is_shaped and text.split() == [text]
