"""Small transformers tokenizers, and seeded random calls to compare two tokenizers by."""

import os
import random
import warnings
from collections.abc import Mapping
from functools import cache
from unittest import mock

import numpy as np
import transformers
from differences import first_difference
from samples import KINDS, sample
from tokenizers import (
    AddedToken,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

NAMES = ["bpe", "bare-bpe", "metaspace-bpe", "wordpiece", "unigram", "trimmed-last"]
CHAT_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|turn|>{{ m.role }}\n{% if m.role == 'assistant' %}"
    "{% generation %}{{ m['content'] | trim }}</s>{% endgeneration %}{% else %}{{ m.content }}"
    "{% endif %}\n{% endfor %}{{ tools | tojson if tools }}{{ mood }}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)
INSERTS = [" ", "  ", "\n", " <mask> ", "</s>", "<|turn|>", "Café", "🧵", "＜/s＞", "\0", "<unk>"]
ODD_TEXTS = [None, 7, b"bytes", "a\ud800b", [], [[]], ["a", None], ["a", ("b", "c")], [("a",)]]
LOOKUPS = ["token_to_sequence", "token_to_word", "token_to_chars"]
LOOKUPS_BY_SEQUENCE = ["word_to_tokens", "word_to_chars", "char_to_token", "char_to_word"]


@cache
def _backend_json(name):
    special = ["<s>", "<pad>", "</s>", "<unk>", AddedToken("<mask>", lstrip=True, special=True)]
    options = {"vocab_size": 1200, "special_tokens": special, "show_progress": False}
    cls, sep = ("<s>", 0), ("</s>", 2)
    if name == "wordpiece":
        backend = Tokenizer(models.WordPiece(unk_token="<unk>"))
        backend.normalizer = normalizers.BertNormalizer()
        backend.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        backend.post_processor = processors.BertProcessing(sep, cls)
        backend.decoder, trainer = decoders.WordPiece(), trainers.WordPieceTrainer(**options)
    elif name in ("unigram", "metaspace-bpe"):
        is_unigram = name == "unigram"
        backend = Tokenizer(models.Unigram() if is_unigram else models.BPE(unk_token="<unk>"))
        backend.normalizer = normalizers.NFKC()
        backend.pre_tokenizer = pre_tokenizers.Metaspace()
        backend.post_processor = processors.TemplateProcessing(
            "<s> $A </s>", "<s> $A </s> </s> $B </s>", [cls, sep]
        )
        backend.decoder, trainer = decoders.Metaspace(), trainers.BpeTrainer(**options)
        if is_unigram:
            trainer = trainers.UnigramTrainer(unk_token="<unk>", **options)
    else:
        backend = Tokenizer(models.BPE())
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        backend.post_processor = {
            "bpe": processors.RobertaProcessing(sep, cls, add_prefix_space=False),
            "trimmed-last": processors.Sequence(
                [processors.BertProcessing(sep, cls), processors.ByteLevel()]
            ),
        }.get(name)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        backend.decoder = decoders.ByteLevel()
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, **options)
    backend.train_from_iterator([sample(kind) for kind in KINDS], trainer)
    if name != "unigram":
        backend.add_tokens(["<|turn|>", "café"])
    return backend.to_str()


def stock_tokenizer(name, **settings):
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>"}
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(_backend_json(name)),
        **{"model_max_length": 48, "chat_template": CHAT_TEMPLATE, **roles, **settings},
    )


def _attempt(work, *args):
    try:
        return work(*args)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # tokenizers reports some mistakes as panics
        return "raised", type(error).__name__, str(error)


def _plain(value):
    """A value that compares equal only if types, shapes and the order of keys do too."""
    if isinstance(value, Mapping):
        return [(key, _plain(item)) for key, item in value.items()]
    if hasattr(value, "dtype"):
        return type(value), str(value.dtype), tuple(value.shape), _plain(value.tolist())
    if isinstance(value, list) and value and hasattr(value[0], "dtype"):
        return [_plain(item) for item in value]
    return type(value), value


def _lookups(result):
    answers = [result.is_fast, _attempt(lambda: result.n_sequences)]
    rng = random.Random(0)
    for row in (0, 1, -1):
        answers += [_attempt(getattr(result, name), row) for name in ("word_ids", "sequence_ids")]
    for name in (LOOKUPS + LOOKUPS_BY_SEQUENCE) * 3:
        arguments = rng.choice([(), (0,)]) + (rng.randrange(3),)
        answers.append((name, arguments, _attempt(getattr(result, name), *arguments)))
    answers.append(_attempt(result.tokens))
    for name in (LOOKUPS + LOOKUPS_BY_SEQUENCE) * 3:
        arguments = (rng.randrange(2), rng.randrange(-1, 30))
        arguments += (rng.randrange(2),) if name in LOOKUPS_BY_SEQUENCE else ()
        # A copy has not yet made the encodings that an earlier lookup may have needed.
        answers.append((name, arguments, _attempt(getattr(result.copy(), name), *arguments)))
    encodings = result.encodings or []
    return answers, [(e.ids, e.tokens, e.offsets, len(e.overflowing)) for e in encodings]


def outcome(call, tokenizer):
    """All that can be seen of `call(tokenizer)`."""
    result = _attempt(call, tokenizer)
    if isinstance(result, transformers.BatchEncoding):
        return _plain(result), _lookups(result)
    return _plain(result)


def _text(rng):
    source = sample(rng.choice(KINDS))
    start = rng.randrange(len(source))
    text = source[start : start + rng.choice([0, 4, 30, 30, 200])]
    for _ in range(rng.randrange(3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(INSERTS) + text[at:]
    return text


def _options(rng, tensor_types):
    choices = {
        "add_special_tokens": [False],
        "padding": [True, True, "longest", "max_length"],
        "truncation": [True, True, False, "only_first", "only_second"],
        "max_length": [1, 8, 16, 17, 32, 32],
        "pad_to_multiple_of": [1, 8],
        "padding_side": ["left", "right"],
        "return_tensors": tensor_types,
        "return_token_type_ids": [True, False],
        "return_attention_mask": [True, False],
        "return_overflowing_tokens": [True],
        "return_special_tokens_mask": [True],
        "return_offsets_mapping": [True],
        "return_length": [True],
    }
    options = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.35}
    if rng.random() < (0.6 if "return_overflowing_tokens" in options else 0.03):
        options["stride"] = rng.choice([1, 2])
    if rng.random() < 0.1:
        options["split_special_tokens"] = True
    return options


def _encoding_call(rng, tensor_types):
    options, count = _options(rng, tensor_types), rng.choice([None, 1, 2, 5])
    is_split = rng.random() < 0.2

    def texts():
        made = [_text(rng).split(" ") if is_split else _text(rng) for _ in range(count or 1)]
        return made if count else made[0]

    arguments = [texts() for _ in range(rng.choice([1, 1, 2]))]
    if is_split:
        options["is_split_into_words"] = True
    if count and len(arguments) == 2 and rng.random() < 0.3:
        arguments = [list(map(rng.choice([tuple, list]), zip(*arguments, strict=True)))]
    if rng.random() < 0.04:
        arguments[-1] = rng.choice(ODD_TEXTS)
    if rng.random() < 0.05:
        options["text_target"] = texts()
    return "__call__" if count or rng.random() < 0.6 else "encode", arguments, options


def _chat_call(rng, tensor_types):
    def chat():
        roles = ["user", "assistant"] * rng.randint(1, 2)
        return [{"role": role, "content": _text(rng)} for role in roles]

    choices = {
        "add_generation_prompt": [True],
        "continue_final_message": [False, False, True],
        "tokenize": [True, True, False],
        "padding": [True],
        "truncation": [True],
        "max_length": [24],
        "return_tensors": tensor_types,
        "return_dict": [True, False],
        "return_assistant_tokens_mask": [False, True],
        "tools": [[{"name": "weave", "about": "<é>"}]],
        "mood": ["calm", 3],
    }
    options = {name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.25}
    return "apply_chat_template", [chat() if rng.random() < 0.7 else [chat(), chat()]], options


def _other_call(rng, tensor_types):
    rows = [[rng.randrange(900) for _ in range(rng.randrange(1, 40))] for _ in range(3)]
    decoding = {"skip_special_tokens": rng.random() < 0.5}
    decoding |= rng.choice([{}, {"clean_up_tokenization_spaces": True}])
    matrix = np.array([(row * 20)[:20] for row in rows])
    extra = rng.choice([{}, {"label": 1}, {"label": 0.5}, {"labels": [1, -100]}, {"x": [1, 0.5]}])
    extra = rng.choice([extra, extra, {"x": [True]}, {"x": []}, {"x": "text"}, {"x": [[1], [2]]}])
    padding = {
        "padding_side": rng.choice([None, "left"]),
        "return_tensors": rng.choice([None, *tensor_types]),
    }
    padding |= rng.choice(
        [{}, {"pad_to_multiple_of": 4}, {"padding": "max_length", "max_length": 6}]
    )
    return rng.choice(
        [
            ("tokenize", [_text(rng)], {}),
            ("decode", [[*rows[0], 10**6]], {"skip_special_tokens": rng.random() < 0.5}),
            ("decode", [rng.choice([*rows, matrix[0], [], 7, [*rows[0], None]])], decoding),
            ("batch_decode", [rng.choice([rows, matrix, [*rows, []], rows[0], []])], decoding),
            ("pad", [[{"input_ids": row, **extra} for row in rows]], padding),
            ("pad", [[{"input_ids": row} for row in matrix]], padding),
        ]
    )


# On several threads, chance decides which of a batch's mistakes tokenizers reports.
@mock.patch.dict(os.environ, TOKENIZERS_PARALLELISM="false")
def assert_same_answers(stock, fast, seed, calls, tensor_types=("np",)):
    """Returns the share of the `BatchEncoding`s that pairloom made."""
    rng, is_ours = random.Random(seed), []
    for _ in range(calls):
        make = rng.choice([_encoding_call] * 6 + [_chat_call, _other_call, _other_call])
        method, arguments, options = make(rng, tensor_types)
        stock.truncation_side = fast.truncation_side = rng.choice(["left", "right", "right"])

        def call(tokenizer, method=method, arguments=arguments, options=options):
            result = getattr(tokenizer, method)(*arguments, **options)
            if (
                tokenizer is fast
                and method != "pad"
                and isinstance(result, transformers.BatchEncoding)
            ):
                is_ours.append(type(result) is not transformers.BatchEncoding)
            return result

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if rng.random() < 0.5:
                _attempt(call, fast)  # so that the next call finds its plan remembered
            ours, theirs = outcome(call, fast), outcome(call, stock)
        difference = first_difference(ours, theirs)
        assert difference is None, (difference, method, arguments, options)
    return sum(is_ours) / len(is_ours)
