"""The input stage of a Transformer: train a BPE tokenizer, encode, decode and embed."""

import importlib
from typing import TYPE_CHECKING

from pairloom._core import __version__
from pairloom.batch import Batch
from pairloom.formats.loading import load
from pairloom.splits import Regex
from pairloom.tokenizer import Tokenizer

__all__ = [
    "Batch",
    "Bpe",
    "Chat",
    "ChatError",
    "Corpus",
    "Embedding",
    "Regex",
    "TokenStore",
    "Tokenizer",
    "WordCounts",
    "__version__",
    "accelerate",
    "adapt_model",
    "count_words",
    "load",
    "mix",
    "set_threads",
    "train",
]

if TYPE_CHECKING:
    from pairloom.bpe import Bpe
    from pairloom.chat.results import Chat, ChatError
    from pairloom.corpus.corpus import Corpus
    from pairloom.embedding.embedding import Embedding
    from pairloom.integrations.accelerate import accelerate
    from pairloom.integrations.adapt_model import adapt_model
    from pairloom.store.mixture import mix
    from pairloom.store.token_store import TokenStore
    from pairloom.threads import set_threads
    from pairloom.training.counting import count_words
    from pairloom.training.train import train
    from pairloom.training.word_counts import WordCounts
else:
    _MODULES = {
        "accelerate": "integrations.accelerate",
        "adapt_model": "integrations.adapt_model",
        "count_words": "training.counting",
        "mix": "store.mixture",
        "set_threads": "threads",
        "train": "training.train",
        "Bpe": "bpe",
        "Chat": "chat.results",
        "ChatError": "chat.results",
        "Corpus": "corpus.corpus",
        "Embedding": "embedding.embedding",
        "TokenStore": "store.token_store",
        "WordCounts": "training.word_counts",
    }

    def __getattr__(name: str) -> object:
        """What `load` does not need is imported at its first use."""
        if name == "reference":
            return importlib.import_module("pairloom.reference")
        if name not in _MODULES:
            raise AttributeError(f"module 'pairloom' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"pairloom.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
