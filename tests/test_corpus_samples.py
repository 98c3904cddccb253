"""`max_bytes`."""

import os
from collections import Counter

import pytest

import pairloom
from pairloom import Corpus
from tests.corpora import random_documents, read, write, write_as

# Ten "languages" in turn: the first character of a document is its tenth of the file.
WORDS = [text.replace("\n", " ").replace("\r", " ") for text in random_documents(5000, longest=20)]
DOCUMENTS = [f"{number // 500} {number} {text}\n" for number, text in enumerate(WORDS)]
TOTAL = len("".join(DOCUMENTS).encode())


def size(documents):
    return len("".join(documents).encode())


@pytest.mark.parametrize(
    "name", ["a.txt", "a.jsonl", "a.json", "a.csv", "a.parquet", "a.arrow", "a.arrows"]
)
def test_a_sample_is_whole_documents_from_all_over_a_file(tmp_path, name):
    path = tmp_path / name
    write(path, "".join(DOCUMENTS)) if name == "a.txt" else write_as(path, DOCUMENTS)
    sample = read(path, by_line=name == "a.txt", max_bytes=30_000)
    assert 29_000 < size(sample) <= 30_000
    assert sample == list(filter(set(sample).__contains__, DOCUMENTS))
    tenths = Counter(text[0] for text in sample)
    assert len(tenths) == 10 and max(tenths.values()) < 2 * min(tenths.values())
    assert read(path, 1000, by_line=name == "a.txt", max_bytes=30_000) == sample
    assert read(path, by_line=name == "a.txt", max_bytes=TOTAL) == DOCUMENTS


@pytest.mark.parametrize(
    "text", ["".join(DOCUMENTS), "".join(DOCUMENTS).replace("\n", "字")], ids=len
)
def test_a_large_file_that_is_one_document_gives_stretches(tmp_path, text):
    sample = read(write(tmp_path / "a.txt", text), max_bytes=20_000)
    assert 19_500 < size(sample) <= 20_000
    places = [text.index(stretch) for stretch in sample]
    assert places == sorted(places) and len(places) > 20 and places[-1] > 0.9 * len(text)
    assert read(tmp_path, max_bytes=size([text])) == [text]


def test_a_small_file_does_not_stand_in_for_large_ones(tmp_path):
    for name in ("a.txt", "b.txt.gz"):
        write(tmp_path / name, "".join(DOCUMENTS))
    write(tmp_path / "c.txt", "small")
    assert 45_000 <= size(read(tmp_path, max_bytes=50_000)) <= 50_000


def test_files_that_cannot_be_sought_give_their_first_documents(tmp_path):
    write(tmp_path / "a.txt", "".join(DOCUMENTS).encode("utf-16"))
    write_as(tmp_path / "b.jsonl.gz", DOCUMENTS)
    sample = read(tmp_path, by_line=True, max_bytes=30_000)
    second = sample.index(DOCUMENTS[0], 1)
    assert 29_000 < size(sample) <= 30_000
    assert sample == DOCUMENTS[:second] + DOCUMENTS[: len(sample) - second]


def test_a_sample_of_files_that_are_documents(tmp_path):
    for number in range(100):
        write(tmp_path / f"{number:02}.txt", f"{number:10}")
    assert [int(text) for text in read(tmp_path, max_bytes=100)] == list(range(0, 100, 10))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{kind}", {}) for kind in ("jsonl", "json", "csv", "jsonl.gz", "parquet", "arrow")),
        ("a.txt", {"by_line": True}),
        ("a.txt", {"separator": "\n"}),
    ],
)
@pytest.mark.parametrize("max_bytes", [2000, 130_000])
def test_documents_that_do_not_fit_are_cut(tmp_path, name, options, max_bytes):
    documents = [f"{number}" + "字é " * 12_000 for number in range(5)]
    path = tmp_path / name
    write(path, "\r\n".join(documents)) if options else write_as(path, documents)
    sample = read(path, max_bytes=max_bytes, **options)
    assert 0.98 * max_bytes <= size(sample) <= max_bytes
    assert all(f"{documents[int(text[0])]}\r\n".startswith(text) for text in sample)
    assert len(sample) == len({text[0] for text in sample}) >= (1 if "gz" in name else 3)
    assert read(path, 1000, max_bytes=max_bytes, **options) == sample


def test_conversations_are_never_cut(tmp_path):
    path = write_as(tmp_path / "a.jsonl", [[{"role": "user", "content": "a" * 600}]] * 5)
    with pytest.raises(ValueError, match="whole records.*max_bytes=500"):
        Corpus(path, field="text", max_bytes=500)._contents("messages")
    with pytest.warns(UserWarning, match="only 6.. bytes"):
        Corpus(path, field="text", max_bytes=1000)._contents("messages")


def test_a_pipe_is_not_spent_on_sampling(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="max_bytes.*only once"):
        pairloom.count_words(Corpus(tmp_path / "pipe", max_bytes=10))
