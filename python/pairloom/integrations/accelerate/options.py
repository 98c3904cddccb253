"""Reads the options of a call into a plan."""

import importlib
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any

from transformers import PreTrainedTokenizerFast
from transformers.tokenization_utils_base import TruncationStrategy
from transformers.utils.generic import PaddingStrategy
from transformers.utils.import_utils import is_torch_available

from pairloom._lazy import np
from pairloom.integrations.accelerate.call import Padding, Plan, Settings, Truncation, Wanted

IS_VERSION_4 = hasattr(PreTrainedTokenizerFast, "_batch_encode_plus")

_COMMON_KEYWORDS = {
    "add_special_tokens",
    "max_length",
    "pad_to_multiple_of",
    "padding_side",
    "return_attention_mask",
    "return_length",
    "return_offsets_mapping",
    "return_overflowing_tokens",
    "return_special_tokens_mask",
    "return_tensors",
    "return_token_type_ids",
    "split_special_tokens",
    "stride",
    "verbose",
}
# Those of `__call__` whose plan is remembered, and those of `_encode_plus`.
_OUTER_KEYWORDS = _COMMON_KEYWORDS | {"padding", "truncation"}
_INNER_KEYWORDS = _COMMON_KEYWORDS | {
    "is_split_into_words",
    "padding_strategy",
    "truncation_strategy",
}
_SIMPLE_TYPES = {bool, int, str, type(None)}
_REMEMBERED_PLANS = 64


def plan_key(tokenizer: Any, engine: object, options: Mapping[str, Any]) -> object:
    """All that the plan for these options of `__call__` depends on. None for unusual ones."""
    types = tuple(map(type, options.values()))
    if not (_OUTER_KEYWORDS.issuperset(options) and _SIMPLE_TYPES.issuperset(types)):
        return None
    return (
        *options.items(),
        types,  # 1 equals True, but is not taken for it
        engine,
        str(tokenizer._special_tokens_map.get("pad_token")),
        tokenizer.pad_token_type_id,
        tokenizer.padding_side,
        tokenizer.truncation_side,
        tokenizer.model_max_length,
        tokenizer.split_special_tokens,
        *tokenizer.model_input_names,
    )


def remember(
    plans: dict[object, Plan], key: object, plan: Plan, options: Mapping[str, Any]
) -> None:
    if (
        options.get("padding") is True
        and options.get("max_length")
        and not plan.settings.truncation
    ):
        return  # transformers warns at each such call that it ignores the length
    if len(plans) >= _REMEMBERED_PLANS:
        plans.clear()
    plans[key] = plan


def plan_of(tokenizer: Any, options: Mapping[str, Any]) -> Plan | None:
    """The plan for these options of `_encode_plus`, or None if they are left to transformers."""
    if IS_VERSION_4:
        if not _INNER_KEYWORDS.issuperset(options):  # version 5 passes over unknown keywords
            return None
    elif options.get("sanitize_control_tokens"):
        return None
    elif options.get("split_special_tokens") is None:
        options = {**options, "split_special_tokens": tokenizer.split_special_tokens}
    try:
        return _plan(tokenizer, options)
    except (TypeError, ValueError):
        return None


def _plan(tokenizer: Any, options: Mapping[str, Any]) -> Plan:
    settings = Settings(
        _truncation(tokenizer, options),
        _padding(tokenizer, options),
        _flag(options.get("split_special_tokens", False)),
    )
    warns = options.get("max_length") is None and options.get("verbose", True)
    return Plan(
        settings,
        _flag(options.get("is_split_into_words", False)),
        _flag(options.get("add_special_tokens", True)),
        bool(options.get("return_overflowing_tokens")),
        _wanted(tokenizer, options),
        tokenizer.model_max_length if warns else math.inf,
    )


def _wanted(tokenizer: Any, options: Mapping[str, Any]) -> Wanted:
    types, mask = options.get("return_token_type_ids"), options.get("return_attention_mask")
    tensor_type = options.get("return_tensors")
    if tensor_type is not None and not tensor_type:
        raise ValueError(tensor_type)
    return Wanted(
        "token_type_ids" in tokenizer.model_input_names if types is None else types,
        "attention_mask" in tokenizer.model_input_names if mask is None else mask,
        options.get("return_special_tokens_mask", False),
        options.get("return_offsets_mapping", False),
        options.get("return_length", False),
        tensor_type,
        tensor_maker(tensor_type),
    )


def tensor_maker(tensor_type: str | None) -> Callable[[Any], Any] | None:
    """What makes such a tensor from a matrix without a copy, if anything does."""
    if tensor_type == "np":
        return np.asarray
    if tensor_type == "pt" and is_torch_available():
        as_tensor: Callable[[Any], Any] = importlib.import_module("torch").as_tensor
        return as_tensor
    return None


def _truncation(tokenizer: Any, options: Mapping[str, Any]) -> Truncation | None:
    strategy = options.get("truncation_strategy", TruncationStrategy.DO_NOT_TRUNCATE)
    if strategy is TruncationStrategy.DO_NOT_TRUNCATE:
        return None
    return Truncation(
        _count(options.get("max_length")),
        _count(options.get("stride", 0)),
        TruncationStrategy(strategy).value,
        tokenizer.truncation_side,
    )


def _padding(tokenizer: Any, options: Mapping[str, Any]) -> Padding | None:
    strategy = options.get("padding_strategy", PaddingStrategy.DO_NOT_PAD)
    if strategy is PaddingStrategy.DO_NOT_PAD:
        return None
    multiple, side = options.get("pad_to_multiple_of"), options.get("padding_side")
    side, token = tokenizer.padding_side if side is None else side, tokenizer.pad_token
    if side not in ("left", "right"):
        raise ValueError(side)
    return Padding(
        _count(options.get("max_length")) if strategy is PaddingStrategy.MAX_LENGTH else None,
        None if multiple is None else _count(multiple),
        side,
        _count(tokenizer.convert_tokens_to_ids(token)),
        _count(tokenizer.pad_token_type_id),
        token,
    )


def _flag(value: object) -> bool:
    if type(value) is not bool:
        raise TypeError(value)
    return value


def _count(value: Any) -> int:
    count = operator.index(value)
    if not 0 <= count < 2**32:
        raise ValueError(value)
    return count
