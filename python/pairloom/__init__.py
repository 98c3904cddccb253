"""The input stage of a Transformer: train a BPE tokenizer, encode, decode and embed."""

from pairloom._core import __version__

__all__ = [
    "__version__",
]
