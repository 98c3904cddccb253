"""encode_chat: its ids, its options, its mask, and many conversations at once."""

import dataclasses
import datetime
import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby, pairwise

import numpy as np
import pytest
import shapes
import tokenizers
from chats import CHATML, assistant, backend, chat_tokenizer, user, with_template
from samples import sample, train_on, trained

from pairloom.chat import ChatEncoder, ChatError

CHAT = [user("same"), assistant("same"), user("more"), assistant("done")]


def answers(messages, template=None, tokenizer=None, **options):
    """The text of each run of the mask."""
    tokenizer = tokenizer or chat_tokenizer()
    chat = tokenizer.encode_chat(messages, chat_template=template, **options)
    runs = groupby(zip(chat.ids, chat.assistant_mask, strict=True), lambda token: token[1])
    return [tokenizer.decode([id for id, _ in run]) for is_masked, run in runs if is_masked]


def loop(body, after=""):
    return f"{{% for m in messages %}}{body}{{% endfor %}}{after}"


def by_role(question, answer, after=""):
    return loop(f"{{{{ ({question}) if m.role == 'user' else ({answer}) }}}}", after)


def prompt(text):
    return f"{{% if add_generation_prompt %}}{{{{ {text!r} }}}}{{% endif %}}"


@pytest.mark.parametrize("shape", shapes.NAMES)
def test_ids_are_those_of_the_whole_text(shape):
    texts = ["\n\nstarts on a new line", " zorb\n\n\n", "", "cafe\u0301 🦉", sample("chinese") * 9]
    messages = [role(text) for text in texts for role in [user, assistant]]
    whole = "".join(f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n" for m in messages)
    chat = chat_tokenizer(shape).encode_chat(messages, chat_template="{{ bos_token }}" + CHATML)
    assert chat.ids.tolist() == backend(shape).encode("<s>" + whole, add_special_tokens=False).ids
    assert (chat.ids.dtype, chat.assistant_mask.dtype) == (np.uint32, np.bool_)
    assert len(chat) == len(chat.ids) == len(chat.assistant_mask)


def test_the_mask_is_on_answers_only():
    assert answers(CHAT) == ["same<|im_end|>", "done<|im_end|>"]
    assert answers(CHAT, add_generation_prompt=True) == answers(CHAT)
    assert answers([user("Hi"), assistant("")]) == ["<|im_end|>"]
    assert answers([user("Hi")], add_generation_prompt=True) == []
    assert answers([assistant("a"), assistant("b")]) == ["a<|im_end|>", "b<|im_end|>"]


def test_max_length_cuts_ids_and_mask_alike():
    whole = chat_tokenizer().encode_chat(CHAT)
    for length in range(len(whole) + 2):
        chat = chat_tokenizer().encode_chat(CHAT, max_length=length)
        assert chat.ids.tolist() == whole.ids[:length].tolist()
        assert chat.assistant_mask.tolist() == whole.assistant_mask[:length].tolist()


TURN = "{{ '<|' + m.role + '|>\n' + m.content + '<|end|>\n' }}"
SHAPES_OF_TEMPLATES = {
    "no generation prompt": (loop(TURN), "{}<|end|>"),
    "prompt in the loop": (
        loop(TURN + "{% if loop.last %}" + prompt("<|assistant|>\n") + "{% endif %}"),
        "{}<|end|>",
    ),
    "loop by index": (
        "{% for i in range(messages|length) %}{% set m = messages[i] %}" + TURN + "{% endfor %}",
        "{}<|end|>",
    ),
    "macro": ("{% macro turn(m) %}" + TURN + "{% endmacro %}" + loop("{{ turn(m) }}"), "{}<|end|>"),
    "captured": ("{% set all %}" + loop(TURN) + "{% endset %}{{ all|trim }}", "{}<|end|>"),
    "continue": (loop(TURN + "{% continue %}never"), "{}<|end|>"),
    "format": (loop("{{ '<|{}|>\n{}<|end|>'.format(m.role, m.content) }}"), "{}<|end|>"),
    "no opening": (by_role("'[Q] ' + m.content + ' [A]'", "' ' + m.content + '</s>'"), " {}</s>"),
    "plain text": (loop("{{ m.role|upper }}: {{ m.content }}\n", prompt("ASSISTANT:")), " {}\n"),
    "numbered": (loop("{{ loop.index }}. {{ m.role }}:\n{{ m.content }}</s>"), "{}</s>"),
    "opens the next question": (
        "<|user|>\n" + by_role("m.content + '<|assistant|>'", "m.content + '<|end|><|user|>\n'"),
        "{}<|end|>",
    ),
    "closed by the next turn": (
        loop("{{ '' if loop.first else '<|end|>' }}<|{{ m.role }}|>{{ m.content }}", "<|end|>"),
        "{}<|end|>",
    ),
    "empty thoughts": (
        by_role(
            "'<|user|>' + m.content",
            "'<|assistant|><think></think>' + m.content + '</s>'",
            prompt("<|assistant|>"),
        ),
        "<think></think>{}</s>",
    ),
    "gathered in a variable": (
        "{% set ns = namespace(all='') %}"
        + loop("{% set ns.all = ns.all + '<|' + m.role + '|>\n' + m.content + '<|end|>\n' %}")
        + "{{ ns.all }}"
        + prompt("<|assistant|>\n"),
        "{}<|end|>",
    ),
    "in pairs": (
        "{% for pair in messages|batch(2) %}[Q] {{ pair[0].content }} [A]"
        "{% if pair[1] %} {{ pair[1].content }}</s>{% endif %}{% endfor %}",
        " {}</s>",
    ),
    "marks": (
        loop(
            "<|{{ m.role }}|>{% if m.role == 'user' %}{{ m.content }}"
            "{% else %}{% generation %}{{ m.content }}{% endgeneration %}{% endif %}<|end|>"
        ),
        "{}",
    ),
}


@pytest.mark.parametrize("name", SHAPES_OF_TEMPLATES)
@pytest.mark.parametrize("prompted", [False, True])
def test_masks_for_each_shape_of_template(name, prompted):
    template, answer = SHAPES_OF_TEMPLATES[name]
    found = answers(CHAT, template, add_generation_prompt=prompted)
    assert found == [answer.format("same"), answer.format("done")]


def test_a_turn_with_no_closing_ends_with_the_token_that_opens_the_next():
    template = loop("<|{{ m.role }}|>{{ m.content }}", prompt("<|assistant|>"))
    assert answers(CHAT, template, add_generation_prompt=True) == ["same<|user|>", "done"]


def test_a_system_prompt_or_a_name_in_the_opening_is_not_masked():
    template = loop(
        "{% if loop.first %}<|im_start|>system\nBe kind.<|im_end|>{% endif %}"
        "<|im_start|>{{ m.role }}{{ ' ' + m.name if m.name }}:\n{{ m.content }}<|im_end|>"
    )
    messages = [assistant("a"), user("q"), assistant("b", name="Bo")]
    assert answers(messages, template) == ["a<|im_end|>", "b<|im_end|>"]


def test_whitespace_that_a_token_takes_along_is_not_masked_with_it():
    theirs = tokenizers.Tokenizer.from_file(str(shapes.tokenizer_json("llama3")))
    theirs.add_special_tokens(
        [tokenizers.AddedToken(f"<|{name}|>", rstrip=True) for name in ["user", "assistant", "end"]]
    )
    messages = [user(" q"), assistant("  a")]
    assert answers(messages, loop(TURN), with_template(theirs)) == ["a<|end|>"]


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages|map(attribute='content')|join('</s>') }}",
        "{{ messages|tojson }}",
        "{{ messages|map(attribute='content')|reverse|join }}" + prompt("<|assistant|>"),
        loop(TURN, "{{ messages[1].content }}"),
        loop("{{ m.role }}: {{ m.content }} ({{ messages[0].content }})</s>"),
        "{% for pair in messages|batch(2) %}{{ pair[0].content + pair[1].content }}{% endfor %}",
    ],
)
def test_a_mask_that_cannot_be_told_is_an_error_and_the_ids_stay(template):
    chat = chat_tokenizer().encode_chat(CHAT, chat_template=template)
    assert "done" in chat_tokenizer().decode(chat.ids)
    with pytest.raises(ChatError, match="mask cannot be told.*generation"):
        chat.assistant_mask  # noqa: B018
    with pytest.raises(ChatError, match="conversation 1: the assistant mask"):
        ChatEncoder(chat_tokenizer(), template).encode_batch([[user("a"), user("b")], CHAT])


def text_of(messages, tokenizer=None, **options):
    tokenizer = tokenizer or chat_tokenizer()
    return tokenizer.decode(tokenizer.encode_chat(messages, **options).ids)


def test_named_templates():
    named = {"default": "D{{ tools }}", "tool_use": "T{{ tools|length }}", "rag": "{{ documents }}"}
    tokenizer = with_template(backend(), named)
    assert text_of(CHAT, tokenizer) == "DNone"
    assert text_of(CHAT, tokenizer, tools=[{}]) == "T1"
    assert text_of(CHAT, tokenizer, chat_template="rag", documents=[{"a": 1}]) == "[{'a': 1}]"
    with pytest.raises(ValueError, match=r"'rug' is neither.*'rag'"):
        tokenizer.encode_chat(CHAT, chat_template="rug")
    with pytest.raises(ValueError, match="no chat template is the default"):
        with_template(backend(), {"rag": "{{ 1 }}"}).encode_chat(CHAT)
    with pytest.raises(ValueError, match="has no chat template"):
        trained().encode_chat(CHAT)


def test_messages_become_plain_data():
    @dataclasses.dataclass
    class Message:
        role: str
        content: object
        name: None = None

    messages = (
        Message("user", [np.str_("a"), np.int64(1), np.array([{"b": 2}])]),
        assistant("", reasoning="r"),
    )
    template = "{{ messages[0]|tojson }}{{ messages[1].reasoning_content + messages[1].thinking }}"
    expected = '{"role": "user", "content": ["a", 1, [{"b": 2}]]}rr'
    assert text_of(iter(messages), chat_template=template) == expected
    assert messages[1] == {"role": "assistant", "content": "", "reasoning": "r"}


@pytest.mark.parametrize("value", [b"hi", {1}, datetime.date(2020, 1, 2), np.zeros((2, 2))])
def test_a_value_that_json_lacks_may_be_there_but_is_never_written(value):
    messages = [user([{"type": "image", "image": value}])]
    assert text_of(messages, chat_template="{{ 'image' in messages[0].content[0] }}") == "True"
    for written in ("messages|tojson", "messages", "messages[0].content[0].image", "'a' + x"):
        with pytest.raises(ChatError, match=f"a value of type {type(value).__name__},"):
            text_of(messages, chat_template="{{ " + written + " }}", x=value)


def test_a_final_message_can_be_continued():
    messages = [user("Hi"), assistant("It is ")]
    assert text_of(messages, continue_final_message=True).endswith("assistant\nIt is ")
    trimming = CHATML.replace("m.content", "m.content|trim")
    assert answers(messages, trimming, continue_final_message=True) == ["It is"]


HOLDS_ITSELF = user([])
HOLDS_ITSELF["content"].append(HOLDS_ITSELF)


@pytest.mark.parametrize(
    ("messages", "options", "error", "reason"),
    [
        ("Hi", {}, TypeError, "list of dicts, not str"),
        (user("Hi"), {}, TypeError, "list of dicts, not dict"),
        ([CHAT], {}, TypeError, "message 0 must be a dict, not list"),
        ([], {}, ValueError, "at least one message"),
        ([user("a"), {"from": "gpt"}], {}, ValueError, 'message 1 needs a "role"'),
        ([HOLDS_ITSELF], {}, ValueError, "holds itself"),
        ([user(None)], {}, ChatError, "has no attribute 'content'"),
        (CHAT, {"tools": ["{}"]}, TypeError, "tool 0 must be a JSON schema"),
        (CHAT, {"max_length": -1}, ValueError, "max_length must be at least 0"),
        (CHAT, {"continue_final_message": "thinking"}, TypeError, "only content is continued"),
        (CHAT, {"tokenize": False}, TypeError, "tokenize is an option of transformers"),
        (CHAT, {"allowed_special": {"<nope>"}}, ValueError, "not a special token"),
        (CHAT, {"chat_template": "\n{% if %}"}, ValueError, "not valid at line 2"),
        (CHAT, {"chat_template": "{{ raise_exception('No.') }}"}, ChatError, "failed: No."),
    ],
)
def test_bad_input(messages, options, error, reason):
    with pytest.raises(error, match=reason):
        chat_tokenizer().encode_chat(messages, **options)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_batch_equals_its_conversations(threads):
    lines = [*sample("code").splitlines(), "<|im_end|>", sample("english") * 9 + "<|im_end|>"]
    conversations = [[user(a), assistant(b)] for a, b in pairwise(lines)]
    encoder = pickle.loads(pickle.dumps(ChatEncoder(chat_tokenizer())))
    batch = encoder.encode_batch(conversations, threads=threads)
    with ThreadPoolExecutor(3) as pool:
        chats = list(pool.map(chat_tokenizer().encode_chat, conversations))
    assert np.diff(batch.offsets).tolist() == list(map(len, chats))
    assert batch.ids.tolist() == [id for chat in chats for id in chat.ids]
    assert batch.assistant_mask.tolist() == [bit for chat in chats for bit in chat.assistant_mask]
    assert encoder.encode_batch([]).offsets.tolist() == [0]
    assert encoder.fingerprint == ChatEncoder(chat_tokenizer()).fingerprint
    assert encoder.fingerprint != ChatEncoder(chat_tokenizer(), loop(TURN)).fingerprint


def test_an_error_in_a_batch_names_its_conversation():
    with pytest.raises(ChatError) as caught:
        ChatEncoder(chat_tokenizer()).encode_batch([CHAT, CHAT, None])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.index, error.reason) == (2, "messages must be a list of dicts, not NoneType")
    narrow = ChatEncoder(train_on(["ab"], 3, alphabet="chars"), loop("{{ m.content }}"))
    with pytest.raises(ChatError, match="conversation 1: .*cannot spell"):
        narrow.encode_batch([[user("a")], [user("z")]])


def test_a_chat_does_not_keep_its_tokenizer_alive():
    tokenizer = with_template(backend())
    tokenizer.encode_chat(CHAT)
    reference = weakref.ref(tokenizer)
    del tokenizer
    gc.collect()
    assert reference() is None


def test_jinja_waits_for_the_first_chat_and_transformers_is_not_needed():
    script = """
import sys, pairloom
tok = pairloom.train(pairloom.Corpus.from_texts(["aa aa"]), 257)
assert "jinja2" not in sys.modules
assert len(tok.encode_chat([{"role": "user"}], chat_template="{{ 1 }}")) == 1
assert "transformers" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
