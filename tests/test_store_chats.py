"""`encode_files(..., chat=True)`."""

import json
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pairloom
from pairloom import Corpus, TokenStore
from tests.corpora import random_documents, shard_files, write

TEMPLATE = (
    "{% if tools %}<|start|>tools\n{{ tools | tojson }}<|end|>{% endif %}"
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}"
    "{% for call in message.tool_calls or [] %}{{ call | tojson }}{% endfor %}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}{{ ending }}"
)
TEXTS = random_documents(120, 10)
PLAIN = pairloom.train(Corpus.from_texts(TEXTS), 290, special_tokens=["<|start|>", "<|end|>"])

# Written by the release that brought version 2. It has to open in every later one.
VERSION_2 = Path(__file__).parent / "fixtures" / "store-v2"


def record(number):
    question = {"role": "user", "content": TEXTS[2 * number] + "<|end|>"}
    answer = {"role": "assistant", "content": TEXTS[2 * number + 1]}
    if number % 7:
        return {"messages": [question, answer] * (1 + number % 3)}
    answer["tool_calls"] = [{"name": "f", "arguments": {"xy"[number % 2]: number}}]
    return {"messages": [question, answer], "tools": [{"name": "f", "xy"[number % 2]: "int"}]}


RECORDS = [record(number) for number in range(60)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    PLAIN.save_pretrained(folder, eos_token="<|end|>")
    write(folder / "chat_template.jinja", TEMPLATE)
    return folder


@pytest.fixture(scope="module")
def tokenizer(model):
    return pairloom.load(model)


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "chats.jsonl", lines(RECORDS))


def held(store):
    return [(ids.tolist(), store.assistant_mask(at).tolist()) for at, ids in enumerate(store)]


def expected(tokenizer, **options):
    chats = (tokenizer.encode_chat(**record, **options) for record in RECORDS)
    return [(chat.ids.tolist(), chat.assistant_mask.tolist()) for chat in chats]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.json", "a.parquet", "a.arrow", None])
def test_each_format_gives_what_encode_chat_gives(tokenizer, tmp_path, name):
    table = pa.Table.from_struct_array(pa.array(RECORDS))
    corpus = tmp_path / name if name else Corpus.from_texts(iter(RECORDS))
    if name == "a.parquet":
        pq.write_table(table, corpus, row_group_size=10)
    elif name == "a.arrow":
        with pa.ipc.new_stream(corpus, table.schema) as stream:
            stream.write_table(table)
    elif name:
        write(corpus, json.dumps(RECORDS, indent=1) if name == "a.json" else lines(RECORDS))
    store = tokenizer.encode_files(corpus, tmp_path / "out", chat=True, shard_bytes=3000)
    assert held(store) == expected(tokenizer)


@pytest.mark.parametrize("make", [pa.array, lambda records: pl.Series(pa.array(records))])
def test_a_column_in_memory_gives_what_encode_chat_gives(tokenizer, tmp_path, make):
    store = tokenizer.encode_files(Corpus.from_texts(make(RECORDS)), tmp_path, chat=True)
    assert held(store) == expected(tokenizer)


def test_a_named_field_tools_as_json_and_other_options(tmp_path):
    renamed = [{"turns": row["messages"], "tools": json.dumps(row.get("tools"))} for row in RECORDS]
    corpus = Corpus(
        write(tmp_path / "a.jsonl", lines([*renamed, {}])), field="turns", on_missing="skip"
    )
    options = {"chat_template": TEMPLATE, "allowed_special": "all"}
    with pytest.warns(match="1 record"):
        store = PLAIN.encode_files(
            corpus,
            tmp_path / "out",
            chat=True,
            eos=0,
            template_variables={"ending": "."},
            **options,
        )
    assert held(store) == [
        ([*ids, 0], [*mask, False]) for ids, mask in expected(PLAIN, ending=".", **options)
    ]


def test_only_the_assistants_tokens_are_labels(tokenizer, source, tmp_path):
    store = tokenizer.encode_files(source, tmp_path / "out", chat=True, shard_bytes=3000)
    labels = [np.where(mask, ids, -100).tolist() for ids, mask in expected(tokenizer)]
    windows = np.concatenate([example["labels"] for example in store.dataset(100)]).tolist()
    assert windows == [label for row in labels for label in row][: len(windows)]
    packed = []
    for row in store.packed(1000):
        packed += np.split(row["labels"], np.flatnonzero(row["position_ids"] == 0)[1:])
    assert sorted(part.tolist() for part in packed if part.max() >= 0) == sorted(labels)


def test_workers_repairs_and_refusals_are_as_for_text(tokenizer, source, tmp_path):
    out, options = tmp_path / "out", {"chat": True, "shard_bytes": 3000}
    with ProcessPoolExecutor(2) as executor:
        tokenizer.encode_files(source, tmp_path / "shared", executor=executor, **options)
    store, whole = tokenizer.encode_files(source, out, **options), shard_files(tmp_path / "shared")
    assert shard_files(out) == whole

    write(out / "shard-000001.mask", b"\1" + whole["shard-000001.mask"][1:])
    with pytest.raises(ValueError, match="shard-000001"):
        store.verify()
    for change in {"chat_template": TEMPLATE + " "}, {"template_variables": {"ending": "."}}:
        with pytest.raises(ValueError, match="chat_template"):
            tokenizer.encode_files(source, out, **options, **change)
    with pytest.raises(ValueError, match="other options"):
        tokenizer.encode_files(Corpus(source, field="messages"), out, shard_bytes=3000)
    tokenizer.encode_files(source, out, **options)
    assert shard_files(out) == whole


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        ({"messages": [{"content": "a"}]}, "role"),
        ({"messages": "hello"}, "list"),
        ({"messages": []}, "at least one"),
        ({"text": "a"}, "messages"),
        (RECORDS[1] | {"tools": "{"}, "not JSON"),
    ],
)
def test_a_bad_conversation_is_named_by_its_place(tokenizer, tmp_path, bad, fault):
    records = [*RECORDS[:50], bad, *RECORDS[50:]]
    source = write(tmp_path / "a.jsonl", lines(records))
    for corpus, place in (source, r"a\.jsonl, line 51"), (Corpus.from_texts(records), "ion 50"):
        with pytest.raises(ValueError, match=f"{place}.*{fault}"):
            tokenizer.encode_files(corpus, tmp_path / place[0], chat=True, shard_bytes=3000)


def test_options_that_do_not_fit_are_refused_before_any_output(tokenizer, source, tmp_path):
    for encoder, options, fault in [
        (PLAIN, {"chat": True}, "no chat template"),
        (tokenizer, {"chat": True, "add_special_tokens": True}, "add_special_tokens"),
        (tokenizer, {"chat_template": TEMPLATE}, "`chat` option"),
    ]:
        with pytest.raises(ValueError, match=fault):
            encoder.encode_files(source, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_command_line(model, tokenizer, source, tmp_path):
    template = write(tmp_path / "other.jinja", TEMPLATE + "!")
    command = [sys.executable, "-m", "pairloom", "encode-files", model, source, "--chat", "-o"]
    subprocess.run([*command, tmp_path / "a"], check=True)
    subprocess.run([*command, tmp_path / "b", "--chat-template", template], check=True)
    assert held(TokenStore(tmp_path / "a")) == expected(tokenizer)
    assert held(TokenStore(tmp_path / "b")) == expected(tokenizer, ending="!")


def test_the_second_format_still_opens_whole():
    store = TokenStore(VERSION_2)
    store.verify()
    tokenizer = store.tokenizer
    assert [tokenizer.decode(ids) for ids in store] == ["user:ab</s>assistant:cd</s>"] * 2
    assert tokenizer.decode(store[1][store.assistant_mask(1)]) == "cd</s>"
    assert tokenizer.eos_token_id == 0 and tokenizer.chat_template.startswith("{% for")


def test_the_targets_of_windows_are_the_answers(tokenizer, tmp_path):
    corpus = Corpus.from_texts(RECORDS)
    store = tokenizer.encode_files(corpus, tmp_path, chat=True, shard_bytes=3000)[2:]
    ids = np.concatenate(list(store)).astype(np.int64)
    labels = np.where(np.concatenate([*map(store.assistant_mask, range(len(store)))]), ids, -100)
    inputs, targets = (np.ravel(side) for side in zip(*store.windows(16, 3), strict=True))
    assert inputs.tolist() == ids[: len(inputs)].tolist()
    assert targets.tolist() == labels[1 : len(inputs) + 1].tolist()
    assert targets.dtype == np.int64 and 0 < np.mean(targets == -100) < 1
