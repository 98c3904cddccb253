import bz2
import codecs
import gzip
import lzma
import os
import threading

import pyarrow as pa
import pytest
import zstandard

import pairloom
from pairloom import Corpus
from tests.corpora import json_lines, random_documents, read, write, write_parquet

DOCUMENTS = random_documents(300)


@pytest.mark.parametrize("packing", ["", ".gz", ".zst", ".GZ", ".xz", ".bz2"])
@pytest.mark.parametrize(
    "extension", [".jsonl", ".JSONL", ".json", ".ndjson", ".jl", ".jsonlines", "", ".txt"]
)
def test_json_lines(tmp_path, extension, packing):
    path = write(tmp_path / f"a{extension}{packing}", json_lines(DOCUMENTS, "body"))
    assert read(path, field="body") == DOCUMENTS


def test_json_lines_as_people_save_them(tmp_path):
    lines = [
        '\ufeff{"text": "a"}',
        "",
        '  {"meta": {"text": 1}, "te\\u0078t" : "\\ud83e\\udd89 \\udc9f\\ud83e\\u0041"} ',
        " \t",
        '{"text": "first", "text": ""}',
    ]
    path = write(tmp_path / "a.jsonl", "\r\n".join(lines))
    assert read(path) == ["a", "🦉 \ufffd\ufffdA", ""]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"text": "cut', "not JSON Lines"),
        ('{"text": "a"} {"text": "b"}', "not JSON Lines"),
        ('["a"]', "not JSON Lines"),
        ('{"a": ' + "[" * 100_000, "not JSON Lines"),
        ('{"body": "a"}', "no field .*`field`"),
        ('{"text": null}', 'is null.*on_missing="skip"'),
        ('{"text": 1}', "not a string"),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("shard_bytes", [None, 2000])
def test_a_broken_json_line_is_named(tmp_path, line, fault, shard_bytes):
    path = write(tmp_path / "a.jsonl", json_lines(DOCUMENTS) + b"\n" + line.encode() + b"\n{\n")
    with pytest.raises(ValueError, match=rf"a\.jsonl, line 302: .*{fault}"):
        read(path, shard_bytes)


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.jsonl.zst", "a.jsonl.xz", "a.jsonl.bz2"])
@pytest.mark.parametrize("keep", [0, 5, 3000, -1])
def test_truncated_compression_is_named(tmp_path, name, keep):
    path = write(tmp_path / name, json_lines(DOCUMENTS))
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=rf"{name}, line \d+: .*truncated"):
        read(path)


@pytest.mark.parametrize(
    ("end", "compress"),
    [
        ("gz", gzip.compress),
        ("zst", zstandard.compress),
        ("xz", lzma.compress),
        ("bz2", bz2.compress),
        ("gz", lambda data: gzip.compress(data) + bytes(200_000)),
    ],
)
def test_concatenated_archives(tmp_path, end, compress):
    path = tmp_path / f"a.txt.{end}"
    path.write_bytes(compress(b"one ") + compress(b"two"))
    assert read(path) == ["one two"]


def test_text_layouts(tmp_path):
    path = write(tmp_path / "a.txt", "\ufeffa\r\n\n\n\nb\rc\n\nd")
    assert read(path) == ["a\r\n\n\n\nb\rc\n\nd"]
    assert read(path, by_line=True) == ["a\r\n", "\n", "\n", "\n", "b\rc\n", "\n", "d"]
    assert read(path, separator="\n\n") == ["a", "b\rc", "d"]
    write(path, "one\r\n\r\ntwo\r\n\r\n\ufeffthree")
    assert read(path, separator="\n\n") == ["one", "two", "three"]
    assert read(path, separator="\r\n\r\n") == ["one", "two", "three"]


def test_a_file_trains_as_its_text_does(tmp_path):
    text = "up\n\n\ndown\r\n\r\n" * 200
    from_file = pairloom.train(write(tmp_path / "a.txt", text), 262)
    assert from_file.merges == pairloom.train(Corpus.from_texts([text]), 262).merges
    assert from_file.token_to_id("\n\n") is not None


@pytest.mark.parametrize(
    ("text", "saved_as", "encoding"),
    [
        ("你好 世界", "utf-8-sig", "utf8"),
        ("你好 世界", "utf-8", "utf-8-sig"),
        ("你好 世界", "utf-8-sig", "gbk"),
        ("你好 🦉", "utf-16", "utf-8"),
        ("\ufeff你好 🦉", "utf-16-be", "utf-8"),
        ("你好 🦉", "utf-16-le", "UTF_16_LE"),
        ("你好 🦉", "utf-32", "utf-8"),
        ("你好 世界", "gbk", "GBK"),
        ("é \x80\x9f", "latin-1", "latin-1"),
        ("é €", "cp1252", "windows-1252"),
        ("〜 日本", "shift_jis", "shift_jis"),
    ],
)
def test_encodings_mean_what_they_mean_in_python(tmp_path, text, saved_as, encoding):
    text += text.removeprefix("\ufeff") * 30_000
    path = write(tmp_path / "a.txt", text.encode(saved_as))
    assert read(path, encoding=encoding) == [text.removeprefix("\ufeff")]


@pytest.mark.parametrize(
    ("data", "encoding", "place"),
    [
        (b"fine\n\xc3(\xfftail", "utf-8", "line 2.*byte 5"),
        (b"ends in \xe4\xb8", "utf-8", "line 1.*byte 8"),
        (b"a" * 200_000 + b"\x81", "cp1252", "byte 200000"),
        (b"caf\xe9", "ascii", "byte 3"),
        (b"ab\xc4", "gbk", "byte 2"),
        (codecs.BOM_UTF16_LE + b"a\0\0\xd8b\0", "utf-8", "byte 4"),
        ("no mark".encode("utf-16-le"), "utf-8", "line 1"),
    ],
    ids=range(7),
)
def test_undecodable_bytes_are_named(tmp_path, data, encoding, place):
    corpus = Corpus(write(tmp_path / "a.txt", data), encoding=encoding)
    with pytest.raises(ValueError, match=rf"a\.txt, {place}.*`encoding`"):
        pairloom.train(corpus, 300)


@pytest.mark.parametrize("name", ["a.png", "a.bz2", "a.tar.gz"])
@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_a_file_that_is_not_text_is_named(tmp_path, name, encoding):
    write(tmp_path / name, b"PNG\r\n\0 and a good deal more")
    with pytest.raises(ValueError, match=f"{name}.* not text"):
        read(tmp_path, encoding=encoding)
    with pytest.raises(ValueError, match=f"{name}.* not text"):
        read(tmp_path / name, encoding=encoding)


def test_a_text_file_may_hold_a_nul(tmp_path):
    assert read(write(tmp_path / "a.txt", "a\0b")) == ["a\0b"]


@pytest.mark.parametrize(
    ("name", "options"), [("a.jsonl.zst", {}), ("a.txt.zst", {"by_line": True}), ("a.zst", {})]
)
def test_an_endless_line_is_refused(tmp_path, name, options):
    path = tmp_path / name
    path.write_bytes(zstandard.compress(b"a" * 2**24) * 4096)
    with pytest.raises(ValueError, match="line 1: .*limit of 268435456"):
        pairloom.count_words(Corpus(path, **options))


def test_folders_and_globs_are_sorted_and_skip_hidden_files(tmp_path):
    for name in ["b.txt", "a/z.txt", "a/[1].txt", "c.txt", ".hidden.txt", ".git/x.txt"]:
        write(tmp_path / name, name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert read(tmp_path) == ["a/[1].txt", "a/z.txt", "b.txt", "c.txt"]
    (tmp_path / "a" / "loop").unlink()
    assert read(f"{tmp_path}/**") == ["a/[1].txt", "a/z.txt", "b.txt", "c.txt"]
    named = [tmp_path / "a/[1].txt", f"{tmp_path}/*.txt", tmp_path / ".hidden.txt"]
    assert read(named) == ["a/[1].txt", "b.txt", "c.txt", ".hidden.txt"]


def test_many_tiny_files(tmp_path):
    texts = ["", *DOCUMENTS, *DOCUMENTS]
    for number, text in enumerate(texts):
        write(tmp_path / f"{number:04}.txt", text)
    assert read(tmp_path) == texts


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_can_be_counted(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_text, args=["a b c"], daemon=True).start()
    assert len(pairloom.count_words(tmp_path / "pipe")) == 3


@pytest.mark.parametrize(
    "text", ["missing.txt", "a sentence?", "long " * 5000, "a\0b", ""], ids=len
)
def test_a_string_is_never_text(text):
    with pytest.raises(FileNotFoundError, match=r"Corpus\.from_texts"):
        pairloom.train(text, 300)


@pytest.mark.parametrize(
    "options",
    [
        {"separator": ""},
        {"separator": "x", "by_line": True},
        {"encoding": "hex"},
        {"max_bytes": 0},
        {"format": "xml"},
        {"on_missing": "drop"},
        {"format": "text", "field": "a"},
    ],
)
def test_senseless_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        Corpus(__file__, **options)


def test_from_texts_names_mistakes():
    with pytest.raises(TypeError, match=r"from_texts\(\[text\]\)"):
        Corpus.from_texts("one text")
    with pytest.raises(TypeError, match="only the keys of a dict"):
        Corpus.from_texts({"text": ["a"]})
    with pytest.raises(TypeError, match="text 1 .* NoneType"):
        pairloom.count_words(Corpus.from_texts(["a", None]))


def test_from_texts_is_read_lazily_on_the_calling_thread():
    alive, most_alive = set(), 0

    class Tracked(str):
        def __del__(self):
            alive.discard(id(self))

    def texts():
        nonlocal most_alive
        for _ in range(300):
            assert threading.current_thread() is threading.main_thread()
            text = Tracked("word " * 20_000)
            alive.add(id(text))
            most_alive = max(most_alive, len(alive))
            yield text

    assert len(pairloom.count_words(Corpus.from_texts(texts()))) == 3
    assert most_alive < 100


@pytest.mark.parametrize("kind", ["string", "large_string", "binary", "string_view", "dictionary"])
@pytest.mark.parametrize("shard_bytes", [None, 9000])
def test_parquet(tmp_path, kind, shard_bytes):
    column = pa.array([*DOCUMENTS, ""])
    column = column.dictionary_encode() if kind == "dictionary" else column.cast(kind)
    write_parquet(tmp_path / "a.PARQUET", column, row_group_size=7)
    write_parquet(tmp_path / "b.parquet", pa.array([], pa.string()))
    write(tmp_path / "c.txt", "last")
    assert read(tmp_path, shard_bytes) == [*DOCUMENTS, "", "last"]


def test_faults_in_parquet_are_named(tmp_path):
    path = write_parquet(tmp_path / "a.parquet", ["a", "b", "c", None], row_group_size=2)
    for field, fault in [("text", "row 4"), ("body", "`field`"), ("id", "not strings")]:
        with pytest.raises(ValueError, match=rf"a\.parquet.*{fault}"):
            read(path, field=field)
    for damaged in [write(path, "no Parquet"), write_parquet(tmp_path / "b.parquet", [b"\xff"])]:
        with pytest.raises(ValueError, match=damaged.name):
            read(damaged)


def test_source_code_given_for_a_path_is_a_missing_file():
    with pytest.raises(FileNotFoundError, match="from_texts"):
        Corpus("/* a comment */ x = y * 2;" * 2000)


@pytest.mark.parametrize("option", ["separator", "field"])
def test_an_option_with_a_surrogate_is_named(option):
    with pytest.raises(ValueError, match=f"`{option}` .* surrogate"):
        Corpus(__file__, **{option: "\udcff"})
