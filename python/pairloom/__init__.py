"""The input stage of a Transformer: train a BPE tokenizer, encode, decode and embed."""

from typing import TYPE_CHECKING

from pairloom._core import __version__
from pairloom.batch import Batch
from pairloom.bpe import Bpe
from pairloom.corpus import Corpus
from pairloom.counting import count_words
from pairloom.loading import load
from pairloom.splits import Regex
from pairloom.store import TokenStore
from pairloom.tokenizer import Tokenizer
from pairloom.training import train
from pairloom.word_counts import WordCounts

__all__ = [
    "Embedding",
    "Batch",
    "Bpe",
    "Corpus",
    "Regex",
    "TokenStore",
    "WordCounts",
    "count_words",
    "Tokenizer",
    "load",
    "train",
    "__version__",
]

if TYPE_CHECKING:
    from pairloom.embedding import Embedding
else:

    def __getattr__(name: str) -> object:
        """`Embedding` needs NumPy, which is slow to import, so it waits for its first use."""
        if name != "Embedding":
            raise AttributeError(f"module 'pairloom' has no attribute {name!r}")
        from pairloom.embedding import Embedding

        return Embedding

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
