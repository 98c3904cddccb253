"""What every group of the tokenizer's methods builds on."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from pairloom import _core

_Self = TypeVar("_Self", bound="TokenizerBase")


class TokenizerBase(_core.encoding.Tokenizer):
    """The native tokenizer, whose hot calls are inherited with no wrapper between."""

    __slots__ = ("__weakref__", "_config")

    _config: Mapping[str, Any]
    """A folder's settings under transformers' names, as JSON values.

    A role such as `eos_token` holds its token's text, never an id, so it survives renumbering.
    """

    def __new__(
        cls: type[_Self], model: _core.Model, config: Mapping[str, Any] | None = None
    ) -> _Self:
        if not isinstance(model, _core.Model):
            raise TypeError("a Tokenizer comes from pairloom.load(path) or pairloom.train(corpus)")
        self = super().__new__(cls, model)
        self._config = config or {}
        return self

    @property
    def bos_token_id(self) -> int | None:
        """The id of the token that begins a text, such as Llama's `<s>`, or `None`."""
        return self._role_id("bos_token")

    @property
    def eos_token_id(self) -> int | None:
        """The id of the token that ends a text, such as 50256 in GPT-2, or `None`."""
        return self._role_id("eos_token")

    @property
    def pad_token_id(self) -> int | None:
        """The id of the token that fills short rows, such as BERT's `[PAD]`, or `None`."""
        return self._role_id("pad_token")

    @property
    def unk_token_id(self) -> int | None:
        """The id of the token for unknown text, such as BERT's `[UNK]`, or `None`."""
        stated = self._role_id("unk_token")
        return self._model.unknown_id if stated is None else stated

    def _role_id(self, role: str) -> int | None:
        token = self._config.get(role)
        return None if token is None else self._model.token_named(token)

    def _settings_beside_file(self) -> dict[str, Any]:
        """As JSON values, all that a `tokenizer.json` cannot hold."""
        on_unknown = "skip" if _core.formats.skips_unknown(self._model) else "error"
        return {"on_unknown": on_unknown, "config": dict(self._config)}

    def _snapshot(self) -> tuple[bytes, dict[str, Any]]:
        return _core.formats.to_json(self._model), self._settings_beside_file()

    @classmethod
    def _from_snapshot(cls: type[_Self], file: bytes, settings: Mapping[str, Any]) -> _Self:
        model = _core.formats.from_json(file, settings["on_unknown"] == "skip")
        return cls(model, settings["config"])
