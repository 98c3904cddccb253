import json
import os
import pickle
import shutil
import subprocess
import sys
import zlib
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
    if expected:
        assert windows_of(sliced.windows(5, 1)) == cut(expected, 5)


@pytest.mark.parametrize("length", [1, 16, 700])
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


def test_windows_are_the_same_however_many_are_read_at_once(store, monkeypatch):
    expected = windows_of(store.windows(8, 3, seed=1, rank=1, world_size=2))
    monkeypatch.setattr("pairloom.store.token_store._IDS_AT_ONCE", 100)
    assert windows_of(store.windows(8, 3, seed=1, rank=1, world_size=2)) == expected


def test_a_slice_too_small_for_one_batch_is_an_error(store):
    part = store[:10]
    assert len(list(part.windows(part.token_count - 1, 1))) == 1
    assert list(part.windows(4, 2, start=10**6)) == []
    for length, batch_size, world_size in (part.token_count, 1, 1), (4, 99, 1), (4, 2, 99):
        with pytest.raises(ValueError, match="too few for one batch"):
            part.windows(length, batch_size, world_size=world_size)


def test_windows_go_into_an_embedding(store):
    inputs, _ = next(store.windows(8, 4))
    assert pairloom.Embedding(TOKENIZER.vocab_size, 3)(inputs).shape == (4, 8, 3)


@pytest.mark.parametrize("option", [{"length": 0}, {"batch_size": 0}, {"start": -1}, {"rank": 1}])
def test_senseless_options_are_named_at_once(store, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        store.windows(**({"length": 4, "batch_size": 2} | option))


def test_a_slice_with_a_step_is_refused(store):
    with pytest.raises(ValueError, match="step"):
        store[::2]


def test_empty_documents_and_an_empty_store(tmp_path):
    empty = TOKENIZER.encode_files(Corpus.from_texts(["", ""]), tmp_path / "a")
    assert [ids.tolist() for ids in empty] == [[], []] and empty[1].tolist() == []
    assert len(TOKENIZER.encode_files(Corpus.from_texts([]), tmp_path / "b")) == 0


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a mapped file cannot be truncated")
@pytest.mark.parametrize("name", ["shard-000000.bin", "shard-000000.idx"])
def test_truncation_is_an_error_even_while_mapped(store, tmp_path, name):
    assert store[0].tolist() == IDS[0]
    os.truncate(tmp_path / name, 0)
    reads = [lambda: store[0], lambda: list(store), lambda: store.packed(9)[0], store.verify]
    if name.endswith(".bin"):
        reads[2:3] = [lambda: store.dataset(9)[0], lambda: next(store.windows(9, 1))]
    for read in [*reads, lambda: TokenStore(tmp_path)]:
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
        {"version": 3},
        {"format": "other"},
        {"dtype": "int32"},
        {"dtype": []},
        {"tokens": 1},
        {"shards": []},
        {"shards": [{"name": "../x", "documents": 0, "tokens": 0}]},
        {"shards": 3},
        {"tokenizer": {"fingerprint": "", "vocab_size": 290}},
        {"options": {"eos": "x"}},
    ],
)
def test_a_wrong_manifest_is_an_error(store, tmp_path, change):
    path = tmp_path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=r"manifest\.json (is damaged|has version)|shard-000000"):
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
    assert store.tokenizer is None and store.packed(5)[1]["input_ids"].tolist() == [
        69,
        70,
        71,
        0,
        0,
    ]
    store.verify()


def flip_bit(path, position, bit=0):
    data = bytearray(path.read_bytes())
    data[position] ^= 1 << bit
    path.write_bytes(data)


@pytest.mark.parametrize("name", ["shard-000003.bin", "shard-000003.idx", "store-tokenizer.json"])
def test_verify_finds_one_flipped_bit_and_a_rerun_repairs_it(store, tmp_path, name):
    whole = (tmp_path / name).read_bytes()
    for position in 0, len(whole) // 2, -1:
        store.verify()
        flip_bit(tmp_path / name, position)
        with pytest.raises(ValueError, match=rf", {name.split('.')[0]}\S* is missing or damaged"):
            store.verify(threads=3)
        TOKENIZER.encode_files(Corpus.from_texts(DOCUMENTS), tmp_path, eos=EOS, shard_bytes=900)
        assert (tmp_path / name).read_bytes() == whole
        assert [ids.tolist() for ids in store] == IDS


def test_the_checksum_is_zlibs_of_the_files_in_turn(store, tmp_path):
    for shard in json.loads((tmp_path / "manifest.json").read_text())["shards"]:
        ids, index = ((tmp_path / shard["name"]).with_suffix(end) for end in (".bin", ".idx"))
        assert shard["crc32"] == zlib.crc32(ids.read_bytes() + index.read_bytes())


def test_verify_on_the_command_line(store, tmp_path):
    def verify():
        command = [sys.executable, "-m", "pairloom", "verify", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    sound = verify()
    assert sound.returncode == 0 and "200 documents" in sound.stdout
    flip_bit(tmp_path / "shard-000001.bin", 4)
    flip_bit(tmp_path / "shard-000004.bin", 4)
    damaged = verify()
    assert damaged.returncode == 1 and "shard-000001, shard-000004 are" in damaged.stderr


def test_in_the_first_format_verify_finds_an_id_outside_the_vocabulary(tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "old")
    flip_bit(folder / "shard-000000.bin", 3, 7)
    with pytest.raises(ValueError, match="shard-000000"):
        TokenStore(folder).verify()


def test_a_store_keeps_its_tokenizer_whole(tmp_path):
    pairloom.train({"ab": 1}, 4, alphabet="chars", special_tokens=[EOS]).save_pretrained(
        tmp_path / "model", eos_token=EOS
    )
    write(tmp_path / "model" / "chat_template.jinja", "{{ messages }}")
    tokenizer = pairloom.load(tmp_path / "model", on_unknown="skip")
    tokenizer.encode_files(Corpus.from_texts(["a?b"]), tmp_path / "out")
    kept = TokenStore(tmp_path / "out").tokenizer
    assert kept.encode("ab?a") == tokenizer.encode("ab?a")
    assert (kept.eos_token_id, kept.chat_template) == (0, "{{ messages }}")

    manifest = tmp_path / "out" / "manifest.json"
    manifest.write_text(manifest.read_text().replace("messages", "massages"))
    with pytest.raises(ValueError, match="tokenizer"):
        _ = TokenStore(tmp_path / "out").tokenizer


def test_a_store_notices_that_its_folder_was_rebuilt(tmp_path):
    def build(text, merged="xy"):
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        tokenizer = pairloom.train({merged: 1}, 257)
        return tokenizer.encode_files(Corpus.from_texts([text]), tmp_path / "out")

    build("abc")
    os.utime(tmp_path / "out" / "shard-000000.bin", (0, 0))
    store = TokenStore(tmp_path / "out")
    pickles = [pickle.dumps(kind) for kind in (store, store.dataset(2), store.packed(4))]
    for other in ("abc", "yz"), ("abd",):
        build(*other)
        for pickled in pickles:
            with pytest.raises(ValueError, match="rebuilt"):
                pickle.loads(pickled)
    with pytest.raises(ValueError, match="another store"):
        store[0]
    assert build("abc")[0].tolist() == pickle.loads(pickles[0])[0].tolist() == store[0].tolist()


@pytest.mark.skipif(os.name != "posix", reason="needs resource limits")
def test_many_shards_hold_no_descriptors(tmp_path):
    TOKENIZER.encode_files(Corpus.from_texts(DOCUMENTS[:80]), tmp_path, eos=EOS, shard_bytes=1)
    script = """
import resource, sys, pairloom
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
store = pairloom.TokenStore(sys.argv[1])
held = [store[index] for index in range(len(store))]
del store
print([ids.tolist() for ids in held])
"""
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path])
    assert json.loads(printed) == IDS[:80] and (tmp_path / "shard-000079.bin").exists()
