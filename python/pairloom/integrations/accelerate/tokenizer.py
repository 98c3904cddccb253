"""The subclass of a transformers tokenizer's own class."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import cache, wraps
from types import NoneType
from typing import Any

import transformers

from pairloom.integrations.accelerate.call import Call, Plan, Texts
from pairloom.integrations.accelerate.changes import BackendWatch
from pairloom.integrations.accelerate.chats import try_chat
from pairloom.integrations.accelerate.decoding import FEWEST_IDS, DecodingBackend, as_row, as_rows
from pairloom.integrations.accelerate.engine import BACKENDS, Engine, engine_for
from pairloom.integrations.accelerate.lookups import BatchEncoding
from pairloom.integrations.accelerate.options import (
    IS_VERSION_4,
    plan_key,
    plan_of,
    remember,
    tensor_maker,
)
from pairloom.integrations.accelerate.results import batch_encoding, convert_rows, row_lengths

_Base: Any = transformers.PreTrainedTokenizerFast
# transformers' encoding calls these, and pairloom's does not.
_BYPASSED = ("_convert_encoding", "set_truncation_and_padding")
# A remembered plan passes over these too.
_STEPS_OF_A_CALL = (
    "_batch_encode_plus",
    "_call_one",
    "_encode_plus",
    "_get_padding_truncation_strategies",
    "_switch_to_input_mode",
    "batch_encode_plus",
    "encode_plus",
)


def accelerated_copy(tokenizer: Any) -> Any:
    name = type(tokenizer).__name__
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise TypeError(f"accelerate takes a transformers tokenizer, not a {name}")
    try:
        if not isinstance(tokenizer, _Base):
            raise ValueError("it does not run on the tokenizers library")
        for method in _BYPASSED:
            if getattr(type(tokenizer), method) is not getattr(_Base, method):
                raise ValueError(f"it has its own {method}")
        engine = engine_for(tokenizer.backend_tokenizer)
    except ValueError as error:
        raise ValueError(f"{name} cannot be accelerated: {error}") from error
    plain = tokenizer._plain() if isinstance(tokenizer, Accelerated) else tokenizer
    fast = _adopt(copy.deepcopy(plain))
    fast._engine()
    del engine  # held until here, so that the copy finds it
    return fast


def _adopt(plain: Any) -> Any:
    """An accelerated tokenizer with the attributes of `plain`."""
    plain_class: type = type(plain)
    cls = _subclass_of(plain_class)
    fast = cls.__new__(cls)
    fast.__dict__.update(plain.__dict__)
    return fast


@cache
def _subclass_of(cls: type) -> Any:
    """The model's own methods come first, and reach those of `Accelerated` through `super()`.

    The name stays the same, since transformers writes it into saved files and checks it.
    """
    bases = (Accelerated,) if cls is _Base else (cls, Accelerated)
    members = {"__slots__": (), "__module__": cls.__module__, "__doc__": cls.__doc__}
    # transformers 5 reads a folder in another way for a class that has no `__init__` of its own.
    if cls is not _Base and "__init__" in vars(cls):
        members["__init__"] = vars(cls)["__init__"]
    return type(cls)(cls.__name__, bases, {**members, "_plain_class": cls})


def _is_batch(text: Any, plan: Plan) -> bool:
    if not isinstance(text, (list, tuple)):
        return False
    return not plan.is_split_into_words or (bool(text) and isinstance(text[0], (list, tuple)))


def _is_lists_of_ids(examples: Any, key: str) -> bool:
    """As a collator passes them. Of arrays, `pad` makes tensors whatever it is asked for."""
    is_listed = type(examples) is list and bool(examples) and isinstance(examples[0], Mapping)
    ids = examples[0].get(key) if is_listed else None
    return type(ids) is list and as_row(ids) is not None


def _only_reading(method: Callable[..., Any]) -> Callable[..., Any]:
    """`method` does not change the back end, so the next call need not look for changes."""

    @wraps(method)
    def on_plain(self: Accelerated, *args: Any, **kwargs: Any) -> Any:
        return method(self._plain(), *args, **kwargs)

    return on_plain


def _keeping_nothing(method: Callable[..., Any]) -> Callable[..., Any]:
    """`method` may change the back end, but holds no part of it when it returns."""

    @wraps(method)
    def on_plain(self: Accelerated, *args: Any, **kwargs: Any) -> Any:
        with BACKENDS.lock:
            self._watch.use(self.__dict__)
            return method(self._plain(), *args, **kwargs)

    return on_plain


class Accelerated(_Base):  # type: ignore[misc]
    # A slot keeps pairloom's state out of `__dict__`, which datasets hashes for its cache.
    __slots__ = ("_watch",)

    _plain_class: type = _Base
    _has_usual_steps = True
    _watch: BackendWatch

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls._has_usual_steps = all(
            getattr(cls, step, None) is getattr(Accelerated, step, None)
            for step in _STEPS_OF_A_CALL
        )

    def __new__(cls, *args: Any, **kwargs: Any) -> Accelerated:
        self: Accelerated = object.__new__(cls)
        object.__setattr__(self, "_watch", BackendWatch())
        return self

    def _plain(self) -> Any:
        """An object of the original class that shares all attributes with this one."""
        plain: Any = object.__new__(self._plain_class)
        object.__setattr__(plain, "__dict__", self.__dict__)
        return plain

    def _engine(self) -> Engine | None:
        return self._watch.engine(self.__dict__)

    @property
    def _tokenizer(self) -> Any:
        return self._watch.hand_out(self.__dict__)

    @_tokenizer.setter
    def _tokenizer(self, backend: Any) -> None:
        self._watch.last_settings, self._watch.was_handed_out = None, True
        self.__dict__["_tokenizer"] = backend

    @wraps(_Base.__call__)
    def __call__(self, text: Any = None, text_pair: Any = None, *args: Any, **options: Any) -> Any:
        # Reading the options takes longer than encoding a sentence, so their plan is remembered.
        engine, plans = self._engine(), self._watch.plans
        key = plan_key(self, engine, options) if self._has_usual_steps and not args else None
        plan = plans.get(key)
        result = None if plan is None else self._try_any(engine, plan, text, text_pair)
        if result is None:
            result = super().__call__(text, text_pair, *args, **options)
            if key is not None and type(result) is BatchEncoding:
                remember(plans, key, result._rows.call.plan, options)
        return result

    def _encode_plus(self, text: Any, text_pair: Any = None, *args: Any, **options: Any) -> Any:
        plan = None if args else plan_of(self, options)
        # In version 4, a list here is one pair of texts.
        if plan and not (IS_VERSION_4 and _is_batch(text, plan)):
            result = self._try_any(self._engine(), plan, text, text_pair)
            if result is not None:
                return result
        return self._as_original(_Base._encode_plus, text, text_pair, *args, **options)

    if IS_VERSION_4:

        def _batch_encode_plus(
            self, batch_text_or_text_pairs: Any, *args: Any, **options: Any
        ) -> Any:
            texts, plan = batch_text_or_text_pairs, None if args else plan_of(self, options)
            if plan:
                result = self._try(self._engine(), plan, texts, None, is_batched=True)
                if result is not None:
                    return result
            return self._as_original(_Base._batch_encode_plus, texts, *args, **options)

    def _try_any(
        self, engine: Engine | None, plan: Plan, text: Any, text_pair: Any
    ) -> BatchEncoding | None:
        """`_try` for one input or a batch."""
        if _is_batch(text, plan):
            return self._try(engine, plan, text, text_pair, is_batched=True)
        if not isinstance(text_pair, (str, list, tuple, NoneType)):
            return None
        return self._try(engine, plan, [text], [text_pair] if text_pair else None, is_batched=False)

    def _try(
        self, engine: Engine | None, plan: Plan, first: Any, second: Any, is_batched: bool
    ) -> BatchEncoding | None:
        """The result, or None if the call is left to transformers."""
        if engine is None or not engine.takes(plan):
            return None
        try:
            call = Call(Texts.of(first, second, plan.is_split_into_words), plan)
            columns = engine.encode(call, plan.wanted.detail)
        except (TypeError, ValueError, LookupError):
            return None
        self._watch.last_settings = settings = plan.settings
        width = settings.padding.width(columns.longest) if settings.padding else 0
        if max(width, columns.longest) > plan.warning_length:
            length = next(n for n in row_lengths(columns, width) if n > plan.warning_length)
            self._eventual_warn_about_too_long_sequence(range(length), None, True)
        return batch_encoding(engine, call, columns, width, is_batched)

    def _as_original(self, method: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with BACKENDS.lock:
            self._watch.last_settings = None
            return method(self._plain(), *args, **kwargs)

    @wraps(_Base.apply_chat_template)
    def apply_chat_template(self, conversation: Any, *args: Any, **keywords: Any) -> Any:
        is_usual = type(conversation) is list and not args
        result = try_chat(self, conversation, keywords) if is_usual else None
        if result is None:
            return super().apply_chat_template(conversation, *args, **keywords)
        return result

    @wraps(_Base.pad)
    def pad(self, encoded_inputs: Any, *args: Any, **options: Any) -> Any:
        # Nearly all of transformers' time goes into making tensors of the padded lists.
        tensor_type = options.get("return_tensors")
        as_tensor = tensor_maker(tensor_type)
        if not (as_tensor and _is_lists_of_ids(encoded_inputs, self.model_input_names[0])):
            return super().pad(encoded_inputs, *args, **options)
        batch = super().pad(encoded_inputs, *args, **{**options, "return_tensors": None})
        convert_rows(batch, as_tensor)
        return batch.convert_to_tensors(tensor_type)

    @wraps(_Base.batch_decode)
    def batch_decode(self, sequences: Any, *args: Any, **options: Any) -> Any:
        rows = as_rows(sequences) if type(self).decode is Accelerated.decode and not args else None
        if rows is None:
            return super().batch_decode(sequences, *args, **options)
        return [self.decode(row, **options) for row in rows]

    @wraps(_Base.decode)
    def decode(self, token_ids: Any, *args: Any, **options: Any) -> Any:
        row = None if args else as_row(token_ids)
        if row is None:
            return super().decode(token_ids, *args, **options)
        return self._decode(token_ids=row, **options)

    def _decode(self, token_ids: Any, *args: Any, **options: Any) -> Any:
        plain = self._plain()
        is_worth_it = type(token_ids) is list and len(token_ids) >= FEWEST_IDS
        if is_worth_it and (engine := self._engine()):
            backend = DecodingBackend(engine, self.__dict__["_tokenizer"])
            object.__setattr__(plain, "__dict__", {**self.__dict__, "_tokenizer": backend})
        return _Base._decode(plain, token_ids, *args, **options)

    def __reduce__(self) -> tuple[object, ...]:
        return _adopt, (self._plain(),)

    def __copy__(self) -> Accelerated:
        """Shares the back end, as a copy of the original does."""
        other = Accelerated.__new__(type(self))
        other.__dict__.update(self.__dict__)
        other._watch = self._watch
        return other

    __len__ = _only_reading(_Base.__len__)
    _convert_token_to_id_with_added_voc = _only_reading(_Base._convert_token_to_id_with_added_voc)
    added_tokens_decoder = property(_only_reading(_Base.added_tokens_decoder.fget))
    convert_ids_to_tokens = _only_reading(_Base.convert_ids_to_tokens)
    convert_tokens_to_string = _only_reading(_Base.convert_tokens_to_string)
    get_vocab = _only_reading(_Base.get_vocab)
    num_special_tokens_to_add = _only_reading(_Base.num_special_tokens_to_add)
    vocab_size = property(_only_reading(_Base.vocab_size.fget))

    _add_tokens = _keeping_nothing(_Base._add_tokens)
    save_pretrained = _keeping_nothing(_Base.save_pretrained)
