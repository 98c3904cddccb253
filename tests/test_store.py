import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import pairloom
from pairloom import Corpus, TokenStore
from tests.corpora import EOS, random_documents, small_tokenizer, write

DOCUMENTS = random_documents(200, 10)
TOKENIZER = small_tokenizer()
IDS = [[*TOKENIZER.encode(text), 0] for text in DOCUMENTS]

# Written by the first release. It has to open in every later one, so never make it again.
VERSION_1 = Path(__file__).parent / "fixtures" / "store-v1"


@pytest.fixture
def store(tmp_path):
    return TOKENIZER.encode_files(Corpus.from_texts(DOCUMENTS), tmp_path, eos=EOS, shard_bytes=900)


def windows_of(batches):
    """Each window as its inputs and its last target."""
    found = []
    for inputs, targets in batches:
        assert inputs.dtype == targets.dtype == np.int64
        assert inputs.flags.c_contiguous and targets.flags.writeable
        assert (inputs[:, 1:] == targets[:, :-1]).all()
        found += np.hstack([inputs, targets[:, -1:]]).tolist()
    return found


def cut(documents, length):
    flat = [id for ids in documents for id in ids]
    return [flat[at : at + length + 1] for at in range(0, len(flat) - length, length)]


def test_documents(store):
    assert (len(store), store.token_count) == (200, sum(map(len, IDS)))
    assert [store[at].tolist() for at in (0, np.int64(77), -1)] == [IDS[0], IDS[77], IDS[-1]]
    assert not store[0].flags.writeable and not store[0].flags.owndata
    for index in 200, -201:
        with pytest.raises(IndexError):
            store[index]


@pytest.mark.parametrize("part", [np.s_[:], np.s_[-30:], np.s_[7:150], np.s_[9:2], np.s_[500:]])
def test_a_slice_is_a_store(store, part):
    sliced, expected = pickle.loads(pickle.dumps(store[1:][part])), IDS[1:][part]
    assert [ids.tolist() for ids in sliced] == expected
    assert sliced.token_count == sum(map(len, expected))
    assert windows_of(sliced.windows(5, 1)) == cut(expected, 5)


@pytest.mark.parametrize("length", [1, 16, 700, 10**12])
def test_windows_run_across_documents_and_shards(store, length):
    expected = cut(IDS, length)
    assert windows_of(store.windows(length, 2)) == expected[: len(expected) // 2 * 2]


def test_a_seed_shuffles_and_start_resumes(store):
    shuffled = windows_of(store.windows(8, 1, seed=0))
    assert shuffled != cut(IDS, 8) and sorted(shuffled) == sorted(cut(IDS, 8))
    assert shuffled != windows_of(store.windows(8, 1, seed=1))
    assert windows_of(store.windows(8, 1, seed=0, start=5)) == shuffled[5:]


def test_ranks_get_equal_shares_of_one_pass(store):
    whole = [inputs.tolist() for inputs, _ in store.windows(8, 4, seed=3)]
    for rank in range(3):
        own = store.windows(8, 4, seed=3, start=1, rank=rank, world_size=3)
        assert [inputs.tolist() for inputs, _ in own] == whole[3 + rank : len(whole) // 3 * 3 : 3]


def test_windows_go_into_an_embedding(store):
    inputs, _ = next(store.windows(8, 4))
    assert pairloom.Embedding(TOKENIZER.vocab_size, 3)(inputs).shape == (4, 8, 3)


@pytest.mark.parametrize("option", [{"length": 0}, {"batch_size": 0}, {"start": -1}, {"rank": 1}])
def test_senseless_options_are_named_at_once(store, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        store.windows(**({"length": 4, "batch_size": 2} | option))
    with pytest.raises(ValueError, match="step"):
        store[::2]


def test_empty_documents_and_an_empty_store(tmp_path):
    empty = TOKENIZER.encode_files(Corpus.from_texts(["", ""]), tmp_path / "a")
    assert [ids.tolist() for ids in empty] == [[], []] and list(empty.windows(1, 1)) == []
    assert len(TOKENIZER.encode_files(Corpus.from_texts([]), tmp_path / "b")) == 0


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a mapped file cannot be truncated")
@pytest.mark.parametrize("name", ["shard-000000.bin", "shard-000000.idx"])
def test_truncation_is_an_error_even_while_mapped(store, tmp_path, name):
    assert store[0].tolist() == IDS[0]
    os.truncate(tmp_path / name, 0)
    for read in (lambda: store[0]), (lambda: TokenStore(tmp_path)):
        with pytest.raises(ValueError, match="shard-000000"):
            read()


def test_an_index_that_contradicts_its_shard_is_an_error(store, tmp_path):
    index = tmp_path / "shard-000000.idx"
    write(index, index.read_bytes()[:34] + b"\xff" + index.read_bytes()[35:])
    with pytest.raises(ValueError, match=r"shard-000000\.idx"):
        TokenStore(tmp_path)[0]


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"format": "other"},
        {"dtype": "int32"},
        {"dtype": []},
        {"tokens": 1},
        {"shards": []},
        {"shards": [{"name": "../x", "documents": 0, "tokens": 0}]},
        {"shards": 3},
    ],
)
def test_a_wrong_manifest_is_an_error(store, tmp_path, change):
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match="manifest|shard"):
        TokenStore(tmp_path)


def test_a_huge_manifest_is_not_read(store, tmp_path):
    with (tmp_path / "manifest.json").open("r+b") as file:
        file.truncate(5 << 30)
    with pytest.raises(ValueError, match="past the limit"):
        TokenStore(tmp_path)


def test_the_first_format_still_opens_and_shuffles_alike():
    store = TokenStore(VERSION_1)
    assert [ids.tolist() for ids in store] == [[257, 67, 68, 0], [69, 70, 71, 0]]
    assert next(store.windows(1, 6, seed=7))[0].ravel().tolist() == [257, 71, 0, 68, 67, 70]
