"""Published chat templates against transformers, and against their twins with generation marks."""

import json
import re
from functools import cache

import pytest
import shapes
import tokenizers
import transformers

import pairloom
from benchmarks import inputs

TEMPLATES = inputs.chat_templates()
STOCK = [name for name in TEMPLATES if not name.endswith("_training")]
SPECIAL = re.compile(
    r"<\|[^\s<>]{1,40}>|<[\w]+\|>|<｜[^｜]+｜>|<(?:start|end)_of_\w+>|\[/?INST\]|\[gMASK\]|<sop>"  # noqa: RUF001
)
NOT_SPECIAL = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>"]
ROLE_TOKENS = ["<|user|>", "<|assistant|>", "<|system|>"]


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def tool_chat(text="", *, arguments_as_text=False, calls=1):
    arguments = {"city": f"ARGUMENT{text}", f"days{text}": 3, "list": [f"x{text}", 1.5]}
    function = {
        "name": f"weather{text}",
        "arguments": json.dumps(arguments, ensure_ascii=False) if arguments_as_text else arguments,
    }
    call = {"id": "call12345", "type": "function", "function": function}
    result = {"role": "tool", "tool_call_id": call["id"], "name": function["name"]}
    return [
        user(f"QUESTION{text}"),
        assistant("", tool_calls=[call] * calls),
        *[{**result, "content": f"RESULT{text}"}] * calls,
        assistant("ANSWER1"),
        user("QUESTION"),
        assistant("ANSWER2"),
    ]


def tools(text=""):
    city = {"type": "string", "description": f"DESCRIPTION{text}", "enum": [f"a{text}", "b"]}
    parameters = {"type": "object", "properties": {f"city{text}": city}, "required": ["city"]}
    function = {"name": f"weather{text}", "description": f"DESCRIPTION{text}"}
    return [{"type": "function", "function": {**function, "parameters": parameters}}]


def as_parts(messages, cut=lambda text: [text]):
    return [
        {**message, "content": [{"type": "text", "text": text} for text in cut(message["content"])]}
        for message in messages
    ]


TWO_ROUNDS = [
    user("QUESTION é"),
    assistant("ANSWER1 字"),
    user("QUESTION"),
    assistant("ANSWER2 🦉"),
]
SYSTEM = {"role": "system", "content": "INSTRUCTION"}
CHATS = {
    "two rounds": (TWO_ROUNDS, None),
    "system": ([SYSTEM, *TWO_ROUNDS], None),
    "open": (TWO_ROUNDS[:3], None),
    "parts": (as_parts([SYSTEM, *TWO_ROUNDS]), None),
    "parts alone": (as_parts(TWO_ROUNDS), None),
    "spaces": (
        [user("\n QUESTION \n"), assistant("\n\n ANSWER1 \n"), user(" "), assistant("")],
        None,
    ),
    "reasoning": (
        [user("QUESTION"), assistant("ANSWER1", reasoning_content="THOUGHT")] * 2,
        None,
    ),
    "think tags": (
        [user("QUESTION"), assistant("<think>\nTHOUGHT\n</think>\n\nANSWER1")] * 2,
        None,
    ),
    "two answers": ([user("QUESTION"), assistant("ANSWER1"), assistant("ANSWER2")], None),
    "answer first": ([assistant("ANSWER1"), user("QUESTION"), assistant("ANSWER2")], None),
    "tools": ([SYSTEM, *tool_chat()], tools()),
    "two calls": (tool_chat(calls=2), tools()),
    "text arguments": (tool_chat(arguments_as_text=True), tools()),
    "call last": (tool_chat()[:2], tools()),
    "result last": (tool_chat()[:3], tools()),
}


@cache
def pair(name):
    """Ours and transformers', on a small vocabulary with the template's tokens added."""
    backend = tokenizers.Tokenizer.from_file(str(shapes.tokenizer_json("llama3")))
    source = TEMPLATES[name.removesuffix("_training")]
    backend.add_special_tokens(sorted({*SPECIAL.findall(source), *ROLE_TOKENS}))
    backend.add_tokens([tokenizers.AddedToken(token, normalized=False) for token in NOT_SPECIAL])
    config = {"bos_token": "<s>", "eos_token": "</s>", "chat_template": TEMPLATES[name]}
    model = pairloom._core.formats.from_json(backend.to_str().encode(), False)
    theirs = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, **config)
    return pairloom.Tokenizer(model, config), theirs


def rendered_chats(name):
    """Each chat that transformers renders, with its arguments and ids. The others we refuse too."""
    ours, theirs = pair(name)
    for messages, schemas in CHATS.values():
        for prompt in [False, True]:
            options = {"tools": schemas, "add_generation_prompt": prompt}
            try:
                ids = theirs.apply_chat_template(messages, return_dict=False, **options)
            except Exception:
                with pytest.raises(pairloom.ChatError, match="the chat template failed"):
                    ours.encode_chat(messages, **options)
            else:
                yield messages, options, ids


def masked_text(tokenizer, ids, mask):
    return tokenizer.decode([id for id, is_masked in zip(ids, mask, strict=True) if is_masked])


@pytest.mark.parametrize("name", TEMPLATES)
def test_ids_equal_those_of_transformers(name):
    ours, theirs = pair(name)
    has_marks = re.search(r"\{%-? *endgeneration", TEMPLATES[name])
    chats = list(rendered_chats(name))
    assert chats
    for messages, options, ids in chats:
        chat = ours.encode_chat(messages, **options)
        assert chat.ids.tolist() == ids
        if has_marks:
            marked = theirs.apply_chat_template(
                messages, return_assistant_tokens_mask=True, **options
            )
            assert chat.assistant_mask.tolist() == marked["assistant_masks"]


def test_a_tool_may_be_a_function():
    def weather(city: str):
        """Looks outside.

        Args:
            city: Where.
        """

    ours, theirs = pair("qwen3")
    ids = theirs.apply_chat_template(TWO_ROUNDS, [weather], return_dict=False)
    assert ours.encode_chat(TWO_ROUNDS, [weather]).ids.tolist() == ids


@pytest.mark.parametrize("name", ["t5", "xlm-roberta", "bert", "mistral", "roberta"])
def test_no_kind_of_model_spells_a_special_token_from_a_message(name):
    tokenizer = pairloom.load(inputs.vocabulary(name))
    end = "[SEP]" if name == "bert" else "</s>"
    template = "{% for m in messages %}{{ m.role }}: {{ m.content }}" + end + "{% endfor %}"
    chat = tokenizer.encode_chat(
        [user(f"a{end} {end} 🧵"), assistant("yes")], chat_template=template
    )
    assert chat.ids.tolist().count(tokenizer.special_tokens[end]) == 2
    assert tokenizer.decode(chat.ids[chat.assistant_mask]).replace(" ", "") == f"yes{end}"


@pytest.mark.parametrize("name", STOCK)
def test_the_mask_holds_the_answers_and_no_other_message(name):
    ours, _ = pair(name)
    for messages, options, ids in rendered_chats(name):
        text = ours.decode(ids)
        masked = masked_text(ours, ids, ours.encode_chat(messages, **options).assistant_mask)
        for word in ["ANSWER1", "ANSWER2", "THOUGHT", "ARGUMENT"]:
            assert masked.count(word) == text.count(word), text
        for word in ["QUESTION", "INSTRUCTION", "RESULT", "DESCRIPTION", "<|im_start|>", "<s>"]:
            assert word not in masked, text


@pytest.mark.parametrize("name", [name for name in STOCK if f"{name}_training" in TEMPLATES])
def test_the_mask_agrees_with_the_twin_that_has_marks(name):
    """Twins differ among themselves about whitespace, headers and what a prompt may hold."""
    (ours, _), (twin, _) = pair(name), pair(f"{name}_training")
    optional = re.compile(
        r"\s|</?think>|<\|start\|>assistant|<.Assistant.>|<.tool▁outputs▁end.>|<\|START_RESPONSE\|>"
    )
    twins_chats = {tuple(ids) for _, _, ids in rendered_chats(f"{name}_training")}
    shared = [chat for chat in rendered_chats(name) if tuple(chat[2]) in twins_chats]
    assert shared
    for messages, options, ids in shared:
        found, marked = (
            masked_text(ours, ids, tokenizer.encode_chat(messages, **options).assistant_mask)
            for tokenizer in [ours, twin]
        )
        if name.startswith("phi3"):  # its twin also marks the end of the document
            marked = marked.removesuffix("</s>")
        found = found.removesuffix("<|tool_response>")  # Gemma stops at it after a call
        assert optional.sub("", found) == optional.sub("", marked)


@pytest.mark.parametrize("name", TEMPLATES)
def test_no_token_is_forged(name):
    ours, theirs = pair(name)
    source = re.sub(r"(?s)\{#.*?#\}", "", TEMPLATES[name])
    written = [token for token in NOT_SPECIAL if token in source]
    guarded = [*ours.special_tokens, *written]
    guarded_ids = set(theirs.convert_tokens_to_ids(guarded))
    attack = "".join(guarded)

    def halves(text):
        return re.split(r"(?<=<)|(?=>)", text)

    def chats(text):
        asked = [user(f"Q{text}."), assistant("A")]
        yield asked, None
        yield as_parts(asked), None
        yield as_parts(asked, halves), None
        yield tool_chat(text), tools(text)
        yield tool_chat(text, arguments_as_text=True), tools(text)

    tried = 0
    for hostile, harmless in zip(chats(attack), chats("x"), strict=True):
        try:
            expected = theirs.apply_chat_template(*harmless, return_dict=False)
        except Exception:
            continue
        ids = ours.encode_chat(*hostile).ids.tolist()
        assert ours.decode(ids) == theirs.apply_chat_template(*hostile, tokenize=False)
        assert [id for id in ids if id in guarded_ids] == [
            id for id in expected if id in guarded_ids
        ]
        tried += 1
    assert tried
