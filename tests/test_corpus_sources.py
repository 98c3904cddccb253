"""Iterators, Arrow columns, pipes and lists of corpora: nothing is lost, and Ctrl-C is heard."""

import codecs
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor

import polars as pl
import pyarrow as pa
import pytest
from chats import CHATML, chat_tokenizer

import pairloom
from pairloom import Corpus
from pairloom.corpus.sources import sources
from tests.corpora import json_lines, random_documents, read, small_tokenizer, write, write_as

DOCUMENTS = [*random_documents(300), "", "tiny"]


@pytest.fixture
def counted(tmp_path_factory):
    """The word counts of a corpus, as bytes that can be compared."""

    def counted(corpus, **options):
        path = tmp_path_factory.mktemp("counts") / "words"
        pairloom.count_words(corpus, **options).save(path)
        return path.read_bytes()

    return counted


class Wrapper:
    """Like a progress bar around a generator."""

    def __init__(self, texts):
        self.texts = texts

    def __iter__(self):
        yield from self.texts


def batch_reader(texts):
    return pa.table({"text": texts}).to_reader(7)


@pytest.mark.parametrize("make", [iter, lambda texts: Wrapper(iter(texts)), batch_reader])
def test_what_can_be_read_once_refuses_a_second_reading(make):
    corpus = Corpus.from_texts(make(DOCUMENTS))
    assert read(corpus) == DOCUMENTS
    with pytest.raises(ValueError, match="this corpus has been read"):
        pairloom.train(corpus, 300)


def test_a_generator_that_was_read_in_part_is_refused():
    corpus = Corpus.from_texts(iter(["a", None, "b"]))
    with pytest.raises(TypeError):
        pairloom.count_words(corpus)
    with pytest.raises(ValueError, match="this corpus has been read"):
        read(corpus)


def test_a_call_that_fails_before_reading_spends_nothing(tmp_path):
    corpus = Corpus.from_texts(iter(DOCUMENTS))
    with pytest.raises(OSError):
        small_tokenizer().encode_files(corpus, write(tmp_path / "a file", ""))
    assert read(corpus) == DOCUMENTS


@pytest.mark.parametrize("make", [list, tuple, Wrapper, pa.array, pl.Series])
def test_a_collection_can_be_read_again_and_pickled(make):
    corpus = Corpus.from_texts(make(DOCUMENTS))
    assert read(corpus) == read(corpus) == read(pickle.loads(pickle.dumps(corpus))) == DOCUMENTS


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_a_generator_gives_what_a_list_gives(counted, threads):
    texts = [*DOCUMENTS * 30, "long é 字 " * 200_000, b"\xff bytes", "lone \ud800"]
    expected = counted(Corpus.from_texts(texts), threads=1)
    assert counted(Corpus.from_texts(iter(texts)), threads=threads) == expected


@pytest.mark.parametrize("threads", [1, 16])
def test_a_generators_own_exception_comes_through(threads):
    def texts():
        yield from DOCUMENTS * 30
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        pairloom.count_words(Corpus.from_texts(texts()), threads=threads)


COLUMNS = {
    "string": pa.array,
    "large": lambda texts: pa.array(texts, pa.large_string()),
    "view": lambda texts: pa.array(texts, pa.string_view()),
    "binary": lambda texts: pa.array(texts).cast(pa.binary()),
    "dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "sliced": lambda texts: pa.array([None, "x", "y", *texts, "z"])[3:-1],
    "chunked": lambda texts: pa.chunked_array([texts[:5], [], texts[5:]], pa.string()),
    "table": lambda texts: pa.table({"text": texts}),
    "polars": pl.Series,
    "categories": lambda texts: pl.Series(texts, dtype=pl.Categorical),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_arrow_columns(counted, make):
    corpus = Corpus.from_texts(make(DOCUMENTS))
    assert read(corpus, 5000) == DOCUMENTS
    assert counted(corpus) == counted(Corpus.from_texts(DOCUMENTS))
    with ThreadPoolExecutor(2) as executor:
        assert counted(corpus, executor=executor) == counted(corpus)
    with pytest.raises(ValueError, match="row 9 .*null"):
        read(Corpus.from_texts(make([*DOCUMENTS[:9], None])))


def test_a_column_that_is_not_text_is_named():
    with pytest.raises(TypeError, match="strings"):
        read(Corpus.from_texts(pa.array([1])))
    with pytest.raises(TypeError, match="2 columns"):
        read(Corpus.from_texts(pa.table({"a": ["a"], "b": ["b"]})))


def test_a_list_of_corpora_is_a_corpus(tmp_path, counted):
    lines = Corpus(write(tmp_path / "a.txt", "a\nb\n"), by_line=True)
    records = Corpus(write(tmp_path / "b.jsonl", json_lines(["c"], "body")), field="body")
    table = write_as(tmp_path / "c.parquet", ["d"])
    assert read([lines, records, table, tmp_path / "a.txt"]) == ["a\n", "b\n", "c", "d", "a\nb\n"]
    mixed = [Corpus.from_texts(["x"]), lines, table, Corpus.from_texts(pa.array(["y"]))]
    assert read(mixed) == ["x", "a\n", "b\n", "d", "y"]
    assert counted(mixed) == counted(Corpus.from_texts(read(mixed)))
    with pytest.raises(ValueError, match="each Corpus"):
        Corpus([lines], by_line=True)


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_many_files_keep_their_order_on_any_number_of_threads(tmp_path, threads):
    names = ["jsonl.gz", "parquet", "csv", "jsonl.zst", "jsonl"] * 2
    parts = [[f"{number} {text * 40}" for text in DOCUMENTS] for number in range(len(names))]
    for number, (name, part) in enumerate(zip(names, parts, strict=True)):
        write_as(tmp_path / f"{number}.{name}", part)
    assert read(tmp_path, threads=threads) == [text for part in parts for text in part]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.csv", "a.parquet", "a.arrow"])
def test_a_file_that_is_not_as_planned_is_an_error(tmp_path, name):
    contents = Corpus(path := write_as(tmp_path / name, DOCUMENTS))._contents()
    before = path.stat()
    write_as(path, DOCUMENTS[:100])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    [(source, _)] = sources(contents, None)
    with pytest.raises(ValueError, match=f"{name} changed while it was read"):
        pairloom._core.corpus.count_tokens(small_tokenizer(), source, (), False, None, None)


def test_pipes_are_opened_in_turn_and_read_once(tmp_path, counted):
    pipes = [tmp_path / "first", tmp_path / "second"]
    for pipe in pipes:
        os.mkfifo(pipe)
    data = json_lines(DOCUMENTS * 20)
    threading.Thread(target=lambda: [pipe.write_bytes(data) for pipe in pipes], daemon=True).start()
    corpus = Corpus(pipes, field="text")
    assert counted(corpus, threads=4) == counted(Corpus.from_texts(DOCUMENTS * 40))
    with pytest.raises(ValueError, match="this corpus has been read"):
        counted(corpus)


@pytest.mark.parametrize(
    "command",
    ["count tok.json", "train --vocab-size 300 -o new.json", "encode-files tok.json -o out"],
)
@pytest.mark.parametrize("written", [0, 1_000_000])
def test_ctrl_c_is_heard_while_a_pipe_is_stalled(tmp_path, command, written):
    small_tokenizer().save(tmp_path / "tok.json")
    os.mkfifo(tmp_path / "pipe")
    with (
        subprocess.Popen(
            [sys.executable, "-m", "pairloom", *command.split(), "pipe"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(tmp_path / "pipe", "wb", buffering=0) as pipe,
    ):
        pipe.write(b"word\n" * (written // 5))
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, b"")


@pytest.mark.parametrize(
    "arguments",
    [
        "Corpus('pipe', format='jsonl'), 'out', chat=True, chat_template=CHATML",
        "[Corpus.from_texts(['a']), Corpus('pipe', format='jsonl')], 'out'",
    ],
)
def test_ctrl_c_is_heard_while_chats_or_mixed_corpora_wait_for_a_pipe(tmp_path, arguments):
    chat_tokenizer().save(tmp_path / "tok.json")
    os.mkfifo(tmp_path / "pipe")
    script = f"from pairloom import Corpus, load; CHATML = {CHATML!r}\n"
    script += f"try: load('tok.json').encode_files({arguments})\n"
    script += "except KeyboardInterrupt: print('stopped')"
    with (
        subprocess.Popen(
            [sys.executable, "-c", script],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        open(tmp_path / "pipe", "wb"),
    ):
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stdout.read()) == (0, b"stopped\n")


def test_a_task_that_its_executor_cancels_ends_the_wait():
    class ShutDown(Executor):
        def submit(self, *_):
            future = Future()
            future.cancel()
            return future

    with pytest.raises(CancelledError):
        pairloom.count_words(Corpus.from_texts(["a"]), executor=ShutDown())


def test_a_signal_handlers_exception_comes_through_a_codec(tmp_path, monkeypatch):
    def decode(*_):
        raise TimeoutError("from a handler")

    monkeypatch.setattr(codecs.getincrementaldecoder("utf-16-le"), "decode", decode)
    with pytest.raises(TimeoutError, match="from a handler"):
        pairloom.count_words(write(tmp_path / "a.txt", "words".encode("utf-16")))
