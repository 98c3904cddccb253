import base64
import json
import operator
import os
import shutil
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pairloom
from pairloom import Corpus, TokenStore
from pairloom.store import inputs
from tests.corpora import EOS, json_lines, random_documents, shard_files, small_tokenizer, write

DOCUMENTS = random_documents(500)
TOKENIZER = small_tokenizer()
OPTIONS = {"eos": EOS, "shard_bytes": 10_000}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@pytest.fixture
def source(tmp_path):
    return write(tmp_path / "in" / "a.jsonl", json_lines(DOCUMENTS))


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def expected_ids(documents):
    return [[*TOKENIZER.encode(text), TOKENIZER.special_tokens[EOS]] for text in documents]


def rows(store):
    return [ids.tolist() for ids in store]


def test_documents_that_span_blocks_equal_encode(tmp_path, out):
    documents = [*random_documents(4, 150_000), "w" * 600_000, " " * 300_000 + "z", *DOCUMENTS]
    path = write(tmp_path / "a.txt", EOS.join(documents))
    store = TOKENIZER.encode_files(Corpus(path, separator=EOS), out, eos=EOS, shard_bytes=700_000)
    assert rows(store) == expected_ids(documents)


def test_shards_are_raw_ids_with_megatrons_index(source, out):
    store = TOKENIZER.encode_files(source, out, **OPTIONS)
    manifest, found = json.loads((out / "manifest.json").read_text()), []
    assert len(manifest["shards"]) > 5 and manifest["tokens"] == store.token_count
    for shard in manifest["shards"]:
        ids = np.memmap(out / f"{shard['name']}.bin", "<u2", "r")
        index, count = (out / f"{shard['name']}.idx").read_bytes(), shard["documents"]
        assert struct.unpack_from("<9sQBQQ", index) == (b"MMIDIDX\0\0", 1, 8, count, count + 1)
        lengths = np.frombuffer(index, "<i4", count, 34)
        offsets, numbers = np.split(np.frombuffer(index, "<i8", offset=34 + 4 * count), [count])
        assert numbers.tolist() == list(range(count + 1))
        found += [ids[at // 2 :][:n].tolist() for at, n in zip(offsets, lengths, strict=True)]
    assert found == expected_ids(DOCUMENTS)


@pytest.mark.parametrize(
    ("eos", "dtype"), [(65_535, "uint16"), (65_536, "int32"), (70_000, "int32")]
)
def test_the_type_follows_the_highest_id(tmp_path, source, out, eos, dtype):
    ranks = "".join(f"{base64.b64encode(bytes([id])).decode()} {id}\n" for id in range(256))
    path = write(tmp_path / "bytes.tiktoken", ranks)
    tokenizer = pairloom.load(path, split="gpt2", special_tokens={EOS: eos})
    ids = tokenizer.encode_files(source, out, eos=EOS)[0]
    assert (ids.dtype, ids.tolist()) == (dtype, [*DOCUMENTS[0].encode(), eos])


@pytest.mark.parametrize("from_texts", [False, True])
def test_the_bytes_do_not_depend_on_threads_or_workers(tmp_path, source, from_texts):
    corpus = Corpus.from_texts(DOCUMENTS) if from_texts else source
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(2) as processes:
        ways = [{"threads": 1}, {"threads": 16}, {"executor": processes}, {"executor": threads}]
        stores = [
            TOKENIZER.encode_files(corpus, tmp_path / str(number), **OPTIONS, **way)
            for number, way in enumerate(ways)
        ]
    assert rows(stores[0]) == expected_ids(DOCUMENTS)
    first, *others = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "0123"
    )
    assert others == [first] * 3


def test_tiny_files_share_a_shard(tmp_path, out):
    for number, text in enumerate(DOCUMENTS):
        write(tmp_path / "in" / f"{number:03}.txt", text)
    assert rows(TOKENIZER.encode_files(tmp_path / "in", out, eos=EOS)) == expected_ids(DOCUMENTS)
    assert len(shard_files(out)) == 2


def test_a_second_run_repairs_what_is_damaged_and_keeps_the_rest(source, out):
    TOKENIZER.encode_files(source, out, **OPTIONS)
    before, kept = shard_files(out), (out / "shard-000000.bin").stat()
    (out / "shard-000001.idx").unlink()
    os.truncate(out / "shard-000002.bin", 10)
    write(out / "shard-000003.idx", before["shard-000003.idx"][::-1])
    TOKENIZER.encode_files(source, out, **OPTIONS)
    assert shard_files(out) == before
    assert os.path.samestat((out / "shard-000000.bin").stat(), kept)


def test_an_unfinished_run_keeps_only_the_shards_that_are_as_it_wrote_them(source, out):
    write(source.with_name("b.jsonl"), json_lines(DOCUMENTS) + b"{")
    with pytest.raises(ValueError, match=r"b\.jsonl, line 501"):
        TOKENIZER.encode_files(source.parent, out, **OPTIONS)
    before, kept = shard_files(out), (out / "shard-000000.bin").stat()
    write(out / "shard-000001.bin", before["shard-000001.bin"][2:] + b"\0\0")
    with (out / ".journal").open("a") as journal:
        journal.write('\n{"name": "sha')
    with pytest.raises(ValueError, match="line 501"):
        TOKENIZER.encode_files(source.parent, out, **OPTIONS)
    assert shard_files(out) == before
    assert os.path.samestat((out / "shard-000000.bin").stat(), kept)


def test_a_rerun_brings_the_first_format_up_to_date(out):
    shutil.copytree(Path(__file__).parent / "fixtures" / "store-v1", out)
    before, manifest = shard_files(out), json.loads((out / "manifest.json").read_text())
    tokenizer = pairloom.train({"ab": 1}, 258, special_tokens=[EOS])
    # What the first release recorded for this tokenizer.
    fingerprint = "f1ad04028c11b351375c2487c2bd7ae495cfa982f2c887bf9e0de79c10b9ae9b"
    manifest["tokenizer"]["fingerprint"] = fingerprint
    write(out / "manifest.json", json.dumps(manifest))
    with pytest.raises(ValueError, match="changed inputs"):
        tokenizer.encode_files(Corpus.from_texts(["other"]), out, eos=EOS)
    assert len(TokenStore(out)) == 2
    store = tokenizer.encode_files(Corpus.from_texts(["abcd", "efg"]), out, eos=EOS)
    assert shard_files(out) == before and store.tokenizer.decode(store[1]) == "efg" + EOS
    store.verify()


def test_an_unfinished_run_of_the_first_format_is_finished(source, out):
    TOKENIZER.encode_files(source, out, allowed_special="all", **OPTIONS)
    whole, kept = shard_files(out), (out / "shard-000000.bin").stat()
    manifest = json.loads((out / "manifest.json").read_text())
    first = {
        "format": manifest["format"],
        "version": 1,
        "finished": False,
        "tokenizer": {key: manifest["tokenizer"][key] for key in ("fingerprint", "vocab_size")},
        "dtype": "uint16",
        "options": {"eos": 0, "allowed_special": [EOS], "add_special_tokens": False}
        | {"shard_bytes": 10_000, "by_line": False, "separator": None, "field": "text"}
        | {"encoding": "utf-8", "max_bytes": None},
        "inputs": manifest["inputs"],
        "shards": [],
    }
    write(out / "manifest.json", json.dumps(first))
    for name in "store-tokenizer.json", "shard-000002.idx", "shard-000003.bin", "shard-000003.idx":
        (out / name).unlink()
    TOKENIZER.encode_files(source, out, allowed_special="all", **OPTIONS).verify()
    assert shard_files(out) == whole
    assert os.path.samestat((out / "shard-000000.bin").stat(), kept)


@pytest.mark.parametrize("has_started", [False, True])
@pytest.mark.parametrize("fatal_start", [1, 2])
def test_ctrl_c_as_a_thread_starts(source, out, monkeypatch, fatal_start, has_started):
    start, threads = threading.Thread.start, []

    def interrupted_start(thread):
        threads.append(thread)
        if len(threads) != fatal_start or has_started:
            start(thread)
        if len(threads) == fatal_start:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(threading.Thread, "start", interrupted_start)
        TOKENIZER.encode_files(source, out, **OPTIONS)
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join()
    assert rows(TOKENIZER.encode_files(source, out, **OPTIONS)) == expected_ids(DOCUMENTS)


def test_another_job_is_refused_and_changes_nothing(source, out):
    TOKENIZER.encode_files(source, out, **OPTIONS)
    before = shard_files(out), (out / "manifest.json").read_bytes()

    def refused(fault, tokenizer=TOKENIZER, corpus=source.parent, **options):
        with pytest.raises(ValueError, match=fault):
            tokenizer.encode_files(corpus, out, **(OPTIONS | options))
        assert (shard_files(out), (out / "manifest.json").read_bytes()) == before

    refused("another tokenizer", small_tokenizer(289))
    refused("eos", eos=None)
    refused("allowed_special", allowed_special="all")
    refused("field", corpus=Corpus(source, field="body"))
    refused("changed inputs", corpus=Corpus.from_texts(DOCUMENTS))
    added = write(source.with_name("b.txt"), "more")
    refused(r"changed inputs: .*b\.txt")
    added.unlink()
    status = source.stat()
    write(source, source.read_bytes().replace(b"the", b"THE"))
    os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    refused(r"changed inputs: .*a\.jsonl")


def test_a_tokenizer_is_known_again_after_saving(tmp_path, source, out):
    TOKENIZER.save(tmp_path / "tokenizer.json")
    TOKENIZER.encode_files(source, out)
    assert len(pairloom.load(tmp_path / "tokenizer.json").encode_files(source, out)) == 500
    saved = json.loads((tmp_path / "tokenizer.json").read_bytes())
    merges = saved["model"]["merges"]
    changes = [
        {"normalizer": {"type": "Lowercase"}},
        {"model": saved["model"] | {"merges": merges[:-1]}},
    ]
    for change in changes:
        other = pairloom.load(write(tmp_path / "other.json", json.dumps(saved | change)))
        with pytest.raises(ValueError, match="another tokenizer"):
            other.encode_files(source, out)


def test_texts_resume_and_other_texts_are_refused(out):
    def cut_short():
        yield from DOCUMENTS[:300]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        TOKENIZER.encode_files(Corpus.from_texts(cut_short()), out, **OPTIONS)
    assert shard_files(out)
    with pytest.raises(ValueError, match="unfinished"):
        TokenStore(out)
    TOKENIZER.encode_files(Corpus.from_texts(DOCUMENTS), out, **OPTIONS)
    for others in [], DOCUMENTS[:-1], DOCUMENTS * 2, DOCUMENTS[::-1]:
        with pytest.raises(ValueError, match="changed inputs"):
            TOKENIZER.encode_files(Corpus.from_texts(others), out, **OPTIONS)
    assert rows(TokenStore(out)) == expected_ids(DOCUMENTS)


def test_the_texts_before_a_failure_are_kept(out):
    def failing():
        yield "a"
        raise ConnectionError

    with pytest.raises(ConnectionError):
        TOKENIZER.encode_files(Corpus.from_texts(failing()), out, shard_bytes=1)
    assert list(shard_files(out)) == ["shard-000000.bin", "shard-000000.idx"]


@pytest.mark.parametrize("step", ["FileInputs._versions", "FileInputs.pace"])
def test_an_input_that_is_cut_short_and_restored_loses_nothing(source, out, monkeypatch, step):
    last = write(source.with_name("b.jsonl"), json_lines(DOCUMENTS))
    status, original = last.stat(), operator.attrgetter(step)(inputs)

    def cut_first(*arguments):
        write(last, json_lines(DOCUMENTS[:250]))
        return original(*arguments)

    with monkeypatch.context() as patch, pytest.raises(ValueError, match=r"b\.jsonl"):
        patch.setattr(f"pairloom.store.inputs.{step}", cut_first)
        TOKENIZER.encode_files(source.parent, out, **OPTIONS)
    write(last, json_lines(DOCUMENTS))
    os.utime(last, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (
        rows(TOKENIZER.encode_files(source.parent, out, **OPTIONS)) == expected_ids(DOCUMENTS) * 2
    )


def test_records_that_workers_pass_over_are_counted(source, out):
    write(source, json_lines([None, *DOCUMENTS, None]))
    with ThreadPoolExecutor(2) as executor, pytest.warns(match="passed over 2 records"):
        TOKENIZER.encode_files(Corpus(source, on_missing="skip"), out, executor=executor, **OPTIONS)


def test_two_runs_on_one_folder(source, out):
    def texts():
        with pytest.raises(ValueError, match="another run"):
            TOKENIZER.encode_files(source, out)
        yield "a"

    assert len(TOKENIZER.encode_files(Corpus.from_texts(texts()), out)) == 1


def test_a_folder_of_other_files_is_left_alone(source):
    with pytest.raises(ValueError, match="not empty"):
        TOKENIZER.encode_files(source, source.parent)
    assert list(source.parent.iterdir()) == [source]


def test_output_inside_the_input_is_never_read(source):
    for corpus in source.parent, source.parent, f"{source.parent}/**/*":
        assert len(TOKENIZER.encode_files(corpus, source.parent / "tokens")) == len(DOCUMENTS)


def test_a_huge_text_file_needs_a_separator(tmp_path, out):
    path = write(tmp_path / "a.txt", "text")
    os.truncate(path, 3 << 30)
    with pytest.raises(ValueError, match=r"a\.txt.*`separator`"):
        TOKENIZER.encode_files(path, out)
    assert not out.exists()


@pytest.mark.parametrize("padding", [0, 200_000])
def test_a_text_file_that_holds_eos_needs_an_option(tmp_path, out, padding):
    text = "b " * padding + f"\na{EOS}b"
    path = write(tmp_path / "a.txt", text)
    with pytest.raises(ValueError, match=r"a\.txt, line 2.*`separator`.*`allowed_special`"):
        TOKENIZER.encode_files(path, out, eos=EOS)
    store = TOKENIZER.encode_files(path, out, eos=EOS, allowed_special={EOS})
    assert rows(store) == [TOKENIZER.encode(text + EOS, allowed_special="all")]


@pytest.mark.parametrize("word", ["the", "字字"])
def test_eos_is_plain_text_beside_another_separator_wherever_blocks_end(tmp_path, out, word):
    documents = [f"{EOS} {word}" * 100_000, "b"]
    corpus = Corpus(write(tmp_path / "a.txt", "\n\n".join(documents)), separator="\n\n")
    assert rows(TOKENIZER.encode_files(corpus, out, eos=EOS)) == expected_ids(documents)


@pytest.mark.parametrize(
    "options", [{"eos": "<nope>"}, {"eos": 10**6}, {"allowed_special": {"x"}}, {"shard_bytes": 0}]
)
def test_bad_options_are_refused_before_any_output(source, out, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        TOKENIZER.encode_files(source, out, **options)
    assert not out.exists()


def start_run(corpus, out, setup=""):
    script = f"""
import sys
from tests.test_encode_files import OPTIONS, TOKENIZER
{setup}
TOKENIZER.encode_files(sys.argv[1], sys.argv[2], **OPTIONS)
"""
    root = os.path.dirname(os.path.dirname(__file__))
    command = [sys.executable, "-c", script, corpus, out]
    return subprocess.Popen(command, cwd=root, stderr=subprocess.PIPE, text=True)


def assert_a_second_run_finishes(corpus, out):
    with pytest.raises(ValueError, match="unfinished"):
        TokenStore(out)
    plain, left = out.with_name("plain"), shard_files(out)
    TOKENIZER.encode_files(corpus, plain, **OPTIONS)
    assert left and left.items() < shard_files(plain).items()
    TOKENIZER.encode_files(corpus, out, **OPTIONS)
    assert shard_files(out) == shard_files(plain)
    assert sorted(os.listdir(out)) == sorted(os.listdir(plain))


@posix_only
def test_a_killed_run_is_finished_by_the_next(tmp_path, out):
    source = write(tmp_path / "a.jsonl", json_lines(DOCUMENTS) * 30)
    with start_run(source, out) as run:
        while not (out / "shard-000002.idx").exists():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.001)
        run.kill()
    assert_a_second_run_finishes(source, out)


@posix_only
def test_a_run_that_could_not_write_is_finished_by_the_next(source, out):
    write(source.with_name("b.txt"), "word " * 100_000)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    assert "OSError" in start_run(source.parent, out, limit).communicate()[1]
    assert_a_second_run_finishes(source.parent, out)


def test_a_pipe_is_kept_from_an_executor(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    tokenizer = pairloom.train(pairloom.Corpus.from_texts(["red wool"]), 260)
    with ThreadPoolExecutor(1) as executor, pytest.raises(ValueError, match="only once"):
        tokenizer.encode_files(tmp_path / "pipe", tmp_path / "out", executor=executor)
