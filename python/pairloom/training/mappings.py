"""A corpus that is a mapping from texts to how often each occurs."""

import glob
import operator
import os
from collections.abc import Mapping
from itertools import islice
from typing import Any

from pairloom import _core
from pairloom.corpus.corpus import Corpus

NEEDS_TEXT = (
    "superwords are learned from running text, and word counts do not say which words follow "
    "each other: train on the corpus itself"
)
_KEYS_TO_CHECK = 100


def add_mapping(counter: _core.training.Counter, counts: Mapping[Any, int]) -> None:
    _refuse_corpora(list(islice(counts, _KEYS_TO_CHECK)))
    for text, count in counts.items():
        if not 0 <= operator.index(count) < 2**64:
            raise ValueError(f"the count of {text[:60]!r} is {count}; it must fit 64 bits unsigned")
    if counter.needs_running_text and all(len(text.split()) < 2 for text in counts):
        raise ValueError(NEEDS_TEXT)
    counter.add_repeated(counts.keys(), list(counts.values()))


def _refuse_corpora(keys: list[object]) -> None:
    """A word may happen to name a file too, so most keys must, and a bare word proves little."""
    named = [key for key in keys if _names_corpus(key)]
    plainly = [key for key in named if not (isinstance(key, str | bytes) and key.isalpha())]
    if (plainly and 2 * len(plainly) >= len(keys)) or len(named) == len(keys) > 1:
        raise ValueError(
            f"a mapping gives texts and how often each occurs, but {named[0]!r} names a corpus. "
            "To weigh corpora, write train([first, second], vocab_size, weights=[1, 3])"
        )


def _names_corpus(key: object) -> bool:
    if not isinstance(key, str | bytes):
        return isinstance(key, os.PathLike | Corpus)
    name = os.fsdecode(key)
    # Signs alone, such as `.` and `*`, are common words.
    return any(map(str.isalnum, name)) and (os.path.exists(name) or _is_glob_of_files(name))


def _is_glob_of_files(name: str) -> bool:
    return "*" in name and name.isprintable() and " " not in name and any(glob.iglob(name))
