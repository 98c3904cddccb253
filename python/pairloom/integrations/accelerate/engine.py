"""One state of a back end, made ready for pairloom to encode with."""

import json
import os
import threading
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import count, product
from operator import index
from typing import Any

from pairloom import _core
from pairloom._core.encoding import Columns, Detail
from pairloom.integrations.accelerate.call import Call, Plan, Truncation


class _BackendLock:
    """A back end keeps a call's settings in itself, so only one thread at a time may use it."""

    def __init__(self) -> None:
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def _renew(self) -> None:
        self.lock = threading.RLock()


BACKENDS = _BackendLock()
_UNLIMITED = Truncation(0, 0, "longest_first", "right")

# Copies of a tokenizer, and forked workers that unpickle it, share one engine.
_engines: "weakref.WeakValueDictionary[str, Engine]" = weakref.WeakValueDictionary()


def engine_for(backend: Any) -> "Engine":
    """A `ValueError` says why pairloom cannot encode as `backend` does."""
    try:
        saved: str = backend.to_str()
    except Exception as error:  # tokenizers raises nothing narrower
        raise ValueError(f"a component written in Python is not supported ({error})") from error
    # Truncation and padding come before this key. They belong to a call, not to the tokenizer.
    source = '{"version":"1.0",' + saved[saved.index('"added_tokens"') :]
    engine = _engines.get(source)
    if engine is None:
        engine = _engines[source] = Engine(source, backend)
    return engine


class Engine:
    def __init__(self, source: str, backend: Any) -> None:
        for option in ("dropout", "alpha"):
            if getattr(backend.model, option, None):
                raise ValueError(f"a model that samples its tokens ({option}) is not supported")
        self._source = source
        self._tokenizer = _core.encoding.Tokenizer(_core.encoding.unguarded_model(source))
        self._added = backend.get_added_tokens_decoder()
        self._are_all_special = all(token.special for token in self._added.values())
        self._template_length: int = backend.num_special_tokens_to_add(False)
        steps = _post_processor_steps(backend)
        # After a step that adds tokens, tokenizers takes those for a part of the text.
        self._is_regular = all(step == "ByteLevel" for step in steps[:-1])
        # Without a post-processor, tokenizers gives padding and later windows other sequence ids.
        self.answers_lookups = self._is_regular and bool(steps)
        self._has_decoder = backend.decoder is not None
        self._garbled_ids = set(self._garbled_by(backend) if self._has_decoder else ())

    def _garbled_by(self, backend: Any) -> Iterator[int]:
        """tokenizers garbles some added tokens in decoding, and fails to skip some special ones."""
        # Some decoders fail if all tokens are skipped, so one of the model's own goes first.
        first = next(id for id in count() if id not in self._added)
        for id, skips in product(self._added, (False, True)):
            ids = [first, id, id]
            ours = self._text_of(ids, skips)
            if ours is None or ours != backend.decode(ids, skip_special_tokens=skips):
                yield id

    def takes(self, plan: Plan) -> bool:
        """Whether `encode` gives the back end's results, if it gives any."""
        truncation = plan.settings.truncation
        if truncation and (
            truncation.stride > truncation.max_length - self._template_length
            or (truncation.stride and not plan.has_windows)  # the back end checks it all the same
        ):
            return False
        # The back end finds a special token before it passes over it, which can hide another token.
        if plan.settings.split_special_tokens and not self._are_all_special:
            return False
        return self._is_regular or not (plan.has_windows or plan.wanted.offset_mapping)

    def encode(self, call: Call, detail: Detail) -> Columns:
        texts, plan = call
        truncation = plan.settings.truncation
        _, stride, strategy, side = truncation or _UNLIMITED
        return _core.encoding.encode_batch(
            self._tokenizer,
            texts.first,
            texts.second,
            is_split_into_words=plan.is_split_into_words,
            allowed_special=() if plan.settings.split_special_tokens else "all",
            add_special_tokens=plan.add_special_tokens,
            max_length=truncation.max_length if truncation else None,
            truncation=strategy,
            truncation_side=side,
            stride=stride if truncation and plan.has_windows else None,
            detail=detail,
            only_unicode=True,
        )

    def decode(self, ids: list[int], skip_special_tokens: bool) -> str | None:
        """None if the back end might give another text, or an error."""
        text = self._text_of(ids, skip_special_tokens) if self._has_decoder else None
        # The two mark broken UTF-8 with different numbers of U+FFFD.
        if text is None or "\ufffd" in text:
            return None
        is_garbled = self._garbled_ids and not self._garbled_ids.isdisjoint(map(index, ids))
        return None if is_garbled else text

    def _text_of(self, ids: list[int], skip_special_tokens: bool) -> str | None:
        try:
            return self._tokenizer.decode(ids, skip_special_tokens=skip_special_tokens)
        except (TypeError, ValueError, OverflowError):
            return None

    def encodings(self, call: Call) -> list[Any]:
        """A `tokenizers.Encoding` for each row. Only a back end can make those."""
        texts, plan = call
        with BACKENDS.lock:
            plan.settings.store_in(self._backend)
            encodings: list[Any] = self._backend.encode_batch(
                texts.as_inputs(),
                add_special_tokens=plan.add_special_tokens,
                is_pretokenized=plan.is_split_into_words,
            )
        if plan.has_windows:
            return [row for first in encodings for row in (first, *first.overflowing)]
        return encodings

    def names(self, ids: list[int]) -> list[str] | None:
        """The tokens of an `Encoding` with these ids, if the ids alone tell them."""
        if not self._ids_of_varying_name.isdisjoint(ids):
            return None
        with BACKENDS.lock:
            return list(map(self._backend.id_to_token, ids))

    @cached_property
    def _backend(self) -> Any:
        """A back end in this state. The tokenizer's own may have changed since."""
        import tokenizers

        return tokenizers.Tokenizer.from_str(self._source)

    @cached_property
    def _ids_of_varying_name(self) -> set[int | None]:
        """The back end names these by the text that they matched, or as the template does."""
        ids = {id for id, t in self._added.items() if t.lstrip or t.rstrip or t.normalized}
        with BACKENDS.lock:
            backend = self._backend
            backend.no_truncation()
            backend.no_padding()
            for template in (backend.encode(""), backend.encode("", "")):
                named = zip(template.ids, template.tokens, strict=True)
                ids.update(id for id, name in named if name != backend.id_to_token(id))
        return {*ids, self._tokenizer._model.unknown_id}


def _post_processor_steps(backend: Any) -> list[str]:
    def types(step: dict[str, Any]) -> list[str]:
        if step["type"] == "Sequence":
            return [name for inner in step["processors"] for name in types(inner)]
        return [step["type"]]

    processor = backend.post_processor
    return [] if processor is None else types(json.loads(processor.__getstate__()))
