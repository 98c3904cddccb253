"""The limits of docs/limits.md that take gigabytes to reach."""

import pytest

import pairloom


def test_the_bytes_of_all_tokens():
    # Every pair ties and the first wins, so each token is the last one and four more bytes.
    word = "".join(map(chr, range(0x20000, 0x20000 + 47_000)))
    with pytest.raises(ValueError, match=f"all tokens is past the limit of {2**32 - 1}"):
        pairloom.Bpe(10**6).train(word)


def test_text_in_memory_that_cannot_be_cut():
    tokenizer = pairloom.train({"\0\0": 1}, 257, split="none")
    with pytest.raises(ValueError, match=f"no place to cut it is past the limit of {2**31}"):
        tokenizer.count(bytes(2**31 + 1))


def test_a_text_to_truncate_or_chunk():
    tokenizer, text = pairloom.train({"a": 1}, 256), "a" * 2**31
    for call in tokenizer.truncate, tokenizer.chunk:
        with pytest.raises(ValueError, match=f"past the limit of {2**31 - 1}"):
            call(text, 9)
