"""Notices when a tokenizer's back end has changed.

A back end reports no changes, and comparing all of it would take longer than most calls. So a call
compares only what other code can have reached since the last one:

- Nothing, if the back end was never handed out.
- Once it was, its steps and its model's options. They can be changed through objects that were
  taken from it, and nothing shows whether those are still kept.
- If it was handed out since the last call, or is still held, also its added tokens and its model.
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any

from pairloom.integrations.accelerate.call import Plan, Settings
from pairloom.integrations.accelerate.engine import BACKENDS, Engine, engine_for

# Translation models change their template between a source and its target.
_REMEMBERED_STATES = 4
_MODEL_OPTIONS = (
    "alpha",
    "byte_fallback",
    "continuing_subword_prefix",
    "dropout",
    "end_of_word_suffix",
    "fuse_unk",
    "ignore_merges",
    "max_input_chars_per_word",
    "unk_token",
)
# For BPE, Unigram and WordPiece: an option, and another value for it that is as good as the same.
_HARMLESS_CHANGES: dict[str, Callable[[Any], Any]] = {
    "dropout": lambda dropout: 0.0 if dropout is None else dropout or None,
    "nbest_size": lambda size: (size or 0) + 1,
    "max_input_chars_per_word": lambda most: most + 1,
}
_SAMPLED_IDS = 16


class BackendWatch:
    """Keeps an engine that follows the back end in a tokenizer's `attributes`, and its plans."""

    def __init__(self) -> None:
        self.last_settings: Settings | None = None
        self.plans: dict[object, Plan] = {}
        self.was_handed_out = False
        self._backend: Any = None
        self._held_only_here = object()
        self._model: Any = None
        self._tokens: tuple[object, ...] = ()
        # Counts the occasions on which the back end itself may have been changed.
        self._uses = 0
        self._uses_when_checked: int | None = None
        self._engine: Engine | None = None
        self._engines: dict[tuple[object, ...], Engine | None] = {}

    def hand_out(self, attributes: dict[str, Any]) -> Any:
        """The back end, for code that may keep it or its parts."""
        self.was_handed_out = True
        return self.use(attributes)

    def use(self, attributes: dict[str, Any]) -> Any:
        """The back end, with the settings that the last call would have left in it."""
        backend = attributes.get("_tokenizer")
        self._uses += 1
        if self.last_settings:
            with BACKENDS.lock:
                settings, self.last_settings = self.last_settings, None
                if settings:
                    settings.store_in(backend)
        return backend

    def engine(self, attributes: dict[str, Any]) -> Engine | None:
        """None if the back end has changed into one that pairloom cannot follow."""
        if self.was_handed_out or self._may_have_changed(attributes):
            with BACKENDS.lock:
                self._check(attributes)
        return self._engine

    def _may_have_changed(self, attributes: dict[str, Any]) -> bool:
        is_replaced = attributes["_tokenizer"] is not self._backend
        return is_replaced or self._uses != self._uses_when_checked

    def _check(self, attributes: dict[str, Any]) -> None:
        uses, is_held = self._uses, False
        if self._may_have_changed(attributes):
            self._uses_when_checked, self._backend = None, attributes["_tokenizer"]
            # Besides this object, only `attributes` should hold it.
            is_held = sys.getrefcount(self._backend) > sys.getrefcount(self._held_only_here) + 1
            self.was_handed_out |= is_held
            self._tokens = _tokens(self._backend)
            if not _is_same_model(self._model, self._backend.model):
                self._model, self._engines = self._backend.model, {}
        engine = self._engine_for_state()
        if engine is not self._engine:
            self.plans.clear()  # their keys would keep the old engine in memory
        self._engine = engine
        self._uses_when_checked = None if is_held else uses

    def _engine_for_state(self) -> Engine | None:
        try:
            signature = (self._tokens, *_steps(self._backend))
        except Exception:  # what tokenizers raises for a component written in Python
            return None
        if signature not in self._engines:
            try:
                engine = engine_for(self._backend)
            except ValueError as error:
                engine = None
                warnings.warn(f"pairloom no longer speeds this tokenizer up: {error}", stacklevel=1)
            if len(self._engines) == _REMEMBERED_STATES:
                del self._engines[next(iter(self._engines))]
            self._engines[signature] = engine
        return self._engines[signature]


def _is_same_model(known: Any, current: Any) -> bool:
    """Each `backend.model` is a new handle. Two are of one model if a change shows through both."""
    if type(known) is not type(current):
        return False
    for option, changed in _HARMLESS_CHANGES.items():
        if hasattr(current, option):
            value = getattr(current, option)
            setattr(current, option, changed(value))
            try:
                is_shown = getattr(known, option) == changed(value)
            finally:
                setattr(current, option, value)
            return bool(is_shown and getattr(known, option) == value)
    return bool(known.__getstate__() == current.__getstate__())


def _tokens(backend: Any) -> tuple[object, ...]:
    """All added tokens, and enough of the model's to show that `train` has replaced them."""
    size = backend.get_vocab_size(with_added_tokens=False)
    sample = map(backend.model.id_to_token, range(size - 1, -1, -1 - size // _SAMPLED_IDS))
    return repr(backend.get_added_tokens_decoder()), size, *sample


def _steps(backend: Any) -> tuple[object, ...]:
    """The state of each step, and the model's options."""
    model = backend.model
    steps = (backend.normalizer, backend.pre_tokenizer, backend.post_processor, backend.decoder)
    return (
        *(None if step is None else step.__getstate__() for step in steps),
        *(getattr(model, option, None) for option in _MODEL_OPTIONS),
    )
