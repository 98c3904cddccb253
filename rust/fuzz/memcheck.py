"""Reach every `unsafe` block of the native module, for a run under a memory checker."""

import gc
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

import pairloom

samples = [path.read_text("utf-8") for path in sorted(Path(__file__).parents[2].glob("data/*.txt"))]
tokenizer = pairloom.train(pairloom.Corpus.from_texts(samples), 700, special_tokens=["<s>"])


class Text(str):
    """A subclass keeps its characters in a block of their own."""


def read_strings_of_every_width() -> None:
    for character in "aé字🦉":
        for length in [*range(70), 20_000]:
            text = (f"{character} b" * length)[:length]
            for form in text, Text(text), text.encode():
                assert tokenizer.decode(tokenizer.encode(form)) == text
    assert tokenizer.decode(tokenizer.encode("\ud800 \udc00")) == "\ufffd \ufffd"
    assert tokenizer.decode(tokenizer.encode(b"\xff \xe5\xad")) == "\ufffd \ufffd"


def read_lists_of_anything() -> None:
    class Emptying:
        def __index__(self) -> int:
            ids.clear()
            return 1

    for odd in -1, 2**32, 2**64, 2**21, True, None, 1.0, np.int64(1), Emptying():
        ids = [300, odd, *range(300, 400)]
        with suppress(ValueError, TypeError):
            tokenizer.decode(ids)
    misaligned = np.frombuffer(bytes(41), np.uint32, offset=1)
    assert tokenizer.decode(misaligned) == "<s>" * 10


def write_lists_without_leaks() -> None:
    id = max(tokenizer.encode(samples[0]))
    references = sys.getrefcount(id)
    assert tokenizer.decode_batch(tokenizer.encode_batch(samples).tolist()) == samples
    assert sys.getrefcount(id) == references and gc.isenabled()
    for _ in range(2):
        assert tokenizer.spans(samples[0])[-1][1] == len(samples[0])


def share_lists_with_helpers() -> None:
    lengths = [0, 3000] * 400
    ids = np.resize(tokenizer.encode_to_numpy(samples[0]), sum(lengths))
    batch = pairloom.Batch(ids, np.cumsum([0, *lengths]))
    assert tokenizer.decode_batch(batch.tolist()) == tokenizer.decode_batch(batch)


def grow_and_shrink_large_blocks() -> None:
    # The ids outgrow their first guess, and pass from the heap to a mapping and on to a larger one.
    for length in 200_000, 1_200_000:
        assert len(tokenizer.encode_to_numpy(b"\x01 \x02" * (length // 3))) >= length // 2
    assert len(tokenizer.encode_to_numpy(" the" * 250_000)) == 250_000


def lend_memory_to_numpy() -> None:
    embedding = pairloom.Embedding(2, 1024)
    for id in 0, 1:
        assert (embedding.forward(np.full(2**13, id))[-1] == embedding.weight[id]).all()


def read_arrow_columns() -> None:
    texts = ["", "short", *samples]
    for kind in pa.string(), pa.large_string(), pa.string_view():
        column = pa.chunked_array([pa.array(texts, kind)[1:], pa.array(texts, kind)])
        assert tokenizer.decode_batch(tokenizer.encode_batch(column)) == texts[1:] + texts
    indices = pa.int8(), pa.int16(), pa.int32(), pa.int64()
    keyed = [pa.array(texts, pa.dictionary(index, pa.string()))[1:] for index in indices]
    for column in *keyed, pa.table({"text": texts})[1:]:
        assert tokenizer.decode_batch(tokenizer.encode_batch(column)) == texts[1:]
    with suppress(ValueError, TypeError):
        tokenizer.encode_batch(pa.array(["a", None]))


def read_a_mapped_store() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = tokenizer.encode_files(pairloom.Corpus.from_texts(samples), folder)
        assert list(map(tokenizer.decode, store)) == samples
        assert len(list(store.dataset(64))) == store.token_count // 64
        store.verify()


def share_the_helper_threads() -> None:
    expected = tokenizer.encode_batch(samples).tolist()
    with ThreadPoolExecutor(3) as callers:
        for batch in callers.map(tokenizer.encode_batch, [samples] * 12):
            assert batch.tolist() == expected
    assert len(tokenizer.encode_batch(samples * 4, details=True, threads=3).spans) > 0
    if (child := os.fork()) == 0:
        os._exit(tokenizer.encode_batch(samples).tolist() != expected)
    assert os.waitpid(child, 0)[1] == 0
    embedding = pairloom.Embedding(tokenizer.vocab_size, 64)
    embedding.backward(embedding.forward(expected[0] * 4))


read_strings_of_every_width()
read_lists_of_anything()
write_lists_without_leaks()
share_lists_with_helpers()
grow_and_shrink_large_blocks()
lend_memory_to_numpy()
read_arrow_columns()
read_a_mapped_store()
share_the_helper_threads()
