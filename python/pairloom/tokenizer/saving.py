"""The methods that save and export a tokenizer, and what its folder said of it."""

from __future__ import annotations

import os

from pairloom._lazy import tiktoken
from pairloom.tokenizer.base import TokenizerBase

# transformers writes 1e30 for "no limit", and takes any length from this one on to mean that.
_NO_LENGTH_LIMIT = 1e20


class Saving(TokenizerBase):
    __slots__ = ()

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, such as 512 for BERT, or `None` if not stated."""
        length = self._config.get("model_max_length")
        return int(length) if length is not None and length < _NO_LENGTH_LIMIT else None

    @property
    def chat_template(self) -> str | dict[str, str] | None:
        """The chat template's Jinja source, or `None`.

        A model that has several gives them by name, as in `{"default": ..., "tool_use": ...}`.
        """
        template: str | dict[str, str] | None = self._config.get("chat_template")
        return dict(template) if isinstance(template, dict) else template

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `tokenizer.json`, or a rank file if `path` ends in `.tiktoken`, atomically.

        A path that ends in a slash, or is a folder already, goes to `save_pretrained`.

        >>> tok.save("tokenizer.json")
        >>> tok.save("folder/")
        """
        from pairloom.formats import export

        if export.names_folder(path):
            self.save_pretrained(path)
        else:
            export.save_file(self._model, path)

    def save_pretrained(
        self,
        folder: str | os.PathLike[str],
        *,
        bos_token: str | None = None,
        eos_token: str | None = None,
        pad_token: str | None = None,
    ) -> None:
        """Write a folder for `AutoTokenizer`, with every setting of a loaded one that still holds.

        The keywords give a role to a special token.

        >>> tok.save_pretrained("model", eos_token="<|endoftext|>")
        >>> pairloom.load("model").eos_token_id
        0
        """
        from pairloom.formats import pretrained

        roles = {"bos_token": bos_token, "eos_token": eos_token, "pad_token": pad_token}
        pretrained.save(self._model, self._config, folder, roles)

    def to_tiktoken(self) -> tiktoken.Encoding:
        """The same tokenizer in tiktoken, or a `ValueError` that says why its ids would differ.

        >>> tok.to_tiktoken().encode("Hello world") == tok.encode("Hello world")
        True
        """
        from pairloom.formats import export

        return export.to_tiktoken(self._model)
