"""The limits of docs/limits.md that take gigabytes to reach."""

import pytest

import pairloom


def test_text_in_memory_that_cannot_be_cut():
    tokenizer = pairloom.train({"\0\0": 1}, 257, split="none")
    with pytest.raises(ValueError, match=f"no place to cut it is past the limit of {2**31}"):
        tokenizer.count(bytes(2**31 + 1))


def test_a_text_to_truncate_or_chunk():
    tokenizer, text = pairloom.train({"a": 1}, 256), "a" * 2**31
    for call in tokenizer.truncate, tokenizer.chunk:
        with pytest.raises(ValueError, match=f"past the limit of {2**31 - 1}"):
            call(text, 9)
