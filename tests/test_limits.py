"""Each limit of docs/limits.md that no test of its own feature reaches."""

import base64
import json
import os
import struct

import numpy as np
import pytest
import shapes
import zstandard
from chats import chat_tokenizer, user
from samples import unmerged
from test_formats_json import load, small

import pairloom
from pairloom import _core

MOST_TOKENS = 2_097_150


def sequence(*steps):
    return {"type": "Sequence", "normalizers": steps}


def with_steps(count):
    return small(normalizer=sequence(*[{"type": "NFC"}] * count))


def with_template(length):
    single = [{"ids": [0] * (length - 1)}, {"seq": "A"}]
    pair = [{"seq": "A"}, {"seq": "B"}]
    return small(post_processor={"type": "TemplateProcessing", "single": single, "pair": pair})


def with_unigram_token(length):
    return {"model": {"vocab": [["x", 0], ["y" * length, 0]]}}


def with_replacement(length):
    table = base64.b64encode(struct.pack("<II", 4, 0) + b"x" * length + b"\0").decode()
    return small(normalizer={"type": "Precompiled", "precompiled_charsmap": table})


def with_id(id):
    return small({"vocab": {"x": id}, "merges": []})


def with_merges(count):
    return json.dumps(small({"merges": []})).replace("[]", "[" + '"x y",' * (count - 1) + '"x y"]')


@pytest.mark.parametrize(
    "make, limit",
    [
        (with_id, MOST_TOKENS),
        (with_merges, MOST_TOKENS),
        (with_steps, 64),
        (with_template, 4096),
        (with_unigram_token, 2048),
        (with_replacement, 256),
    ],
)
def test_a_file_loads_up_to_the_limit_and_no_further(make, limit, tmp_path):
    assert load(make(limit), tmp_path).count("x", add_special_tokens=False) == 1
    with pytest.raises(ValueError, match=f"past the limit of {limit}"):
        load(make(limit + 1), tmp_path)


def test_an_added_token_with_the_highest_id_that_json_can_state(tmp_path):
    file = with_id(2**64 - 1) | {"added_tokens": [{"content": "x", "special": True}]}
    with pytest.raises(ValueError, match=f"past the limit of {MOST_TOKENS}"):
        load(file, tmp_path)


def test_the_tokens_in_a_file(tmp_path):
    with pytest.raises(ValueError, match=f"number of tokens is past the limit of {MOST_TOKENS}"):
        load('{"model": {"vocab": [' + '["",0],' * (MOST_TOKENS + 1) + '["",0]]}}', tmp_path)


def test_the_size_and_the_nesting_of_a_stage(tmp_path):
    with pytest.raises(ValueError, match=f"size of the normalizer is past the limit of {4 << 20}"):
        load(small(normalizer={"type": "Prepend", "prepend": "x" * (4 << 20)}), tmp_path)
    nested = sequence()
    for _ in range(64):
        nested = sequence(nested)
    with pytest.raises(ValueError, match="normalizer: recursion limit"):
        load(small(normalizer=nested), tmp_path)


def test_the_size_of_a_sentencepiece_model(tmp_path):
    with (tmp_path / "m.model").open("wb") as file:
        file.write(shapes.sentencepiece_model().read_bytes())
        file.truncate((32 << 20) + 1)
    with pytest.raises(ValueError, match=f"past the limit of {32 << 20}"):
        pairloom.load(tmp_path / "m.model")


def test_the_extra_ids_of_t5(tmp_path):
    (tmp_path / "spiece.model").write_bytes(shapes.sentencepiece_model().read_bytes())
    stated = {"tokenizer_class": "T5Tokenizer", "extra_ids": 100_001}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(stated))
    with pytest.raises(ValueError, match="extra_ids is past the limit of 100000"):
        pairloom.load(tmp_path)


@pytest.mark.parametrize(
    "pattern, message",
    [
        ("a" * ((1 << 20) + 1), f"length of a pattern is past the limit of {1 << 20}"),
        (r"\p{Age=9.0}" * 2000, f"above {4 << 20} with its classes written out"),
    ],
    ids=["as given", "written out"],
)
def test_the_length_of_a_pattern(pattern, message):
    with pytest.raises(ValueError, match=message):
        pairloom.count_words({"a": 1}, split=pairloom.Regex(pattern))


@pytest.mark.parametrize(
    "pattern, length, message",
    [(r"(?:a(?!b)|a(?!c)|)+b", 40, "backtracking"), (r"(?:a(?!b)|)+b", 2_000_000, "stack")],
)
def test_a_search_that_backtracks_without_end(pattern, length, message):
    with pytest.raises(ValueError, match=f"failed on this text: .*{message}"):
        pairloom.count_words({"a" * length: 1}, split=pairloom.Regex(pattern))


def test_a_text_for_spans():
    # The system gives no memory to zeros that are never read.
    with pytest.raises(ValueError, match=f"past the limit of {2**31 - 1}"):
        unmerged().spans(bytes(2**31))
    with pytest.raises(ValueError, match=f"past the limit of {2**31 - 1}"):
        unmerged().encode_batch([bytes(2**31)], details=True)


def test_the_ids_of_a_stored_document(tmp_path):
    # `encode_files` would first write 4 GiB, so the writer is handed zeros that it never reads.
    shard_format = _core.store.ShardFormat("uint16", 256, True)
    writer = _core.store.ShardWriter(str(tmp_path / "draft"), shard_format, None)
    with pytest.raises(ValueError, match=f"ids in a document .* past the limit of {2**31 - 1}"):
        writer.add_chats(np.zeros(2**31, np.uint32), np.zeros(2**31, np.uint8), [2**31])


@pytest.mark.parametrize("name, start", [("a.json.zst", b'[{"text": "'), ("a.csv.zst", b'text\n"')])
def test_a_record_without_end(name, start, tmp_path):
    path = tmp_path / name
    path.write_bytes(zstandard.compress(start) + zstandard.compress(b"a" * 2**24) * 4096)
    with pytest.raises(ValueError, match=f"record's length is past the limit of {256 << 20}"):
        pairloom.count_words(path)


def test_the_threads_of_a_call():
    assert 256 <= _core.runtime.thread_count(10**9) <= max(256, os.cpu_count())


def test_the_source_of_a_chat_template():
    with pytest.raises(ValueError, match=f"past the limit of {1 << 20}"):
        chat_tokenizer().encode_chat([user("")], chat_template="{{ 1 }}" + "x" * (1 << 20))
