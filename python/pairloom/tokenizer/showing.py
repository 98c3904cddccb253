"""The methods that show how a text is encoded."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from pairloom._lazy import LazyModule
from pairloom.tokenizer.base import TokenizerBase

if TYPE_CHECKING:
    from pairloom.display import merges as explaining
    from pairloom.display import tokens
else:
    explaining = LazyModule("pairloom.display.merges")
    tokens = LazyModule("pairloom.display.tokens")


class Showing(TokenizerBase):
    __slots__ = ()

    def show(
        self,
        text: str | bytes,
        *,
        allowed_special: Collection[str] | Literal["all"] = (),
        add_special_tokens: bool = True,
        max_length: int | None = None,
        dropout: float = 0.0,
        seed: int | None = None,
        threads: int | None = None,
    ) -> tokens.Tokens:
        """The tokens of `text` in colour, above their ids. The options are `encode`'s.

        A notebook and the prompt draw the result. In a script, `print` it.

        >>> tok.show("in the")
        in | the|
        ...|... |
        """
        ids = self.encode(
            text,
            allowed_special=allowed_special,
            add_special_tokens=add_special_tokens,
            max_length=max_length,
            dropout=dropout,
            seed=seed,
            threads=threads,
        )
        return tokens.Tokens(self, ids)

    def explain(self, word: str | bytes) -> explaining.Explanation:
        """How a BPE model gets from the letters of `word` to its tokens, one merge a line.

        A notebook and the prompt draw the result. In a script, `print` it.

        >>> tok.explain("in")
        start     |i|n|
        merge ... |in|
        """
        return explaining.Explanation(self, word)
