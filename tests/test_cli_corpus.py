"""Data as people have it, through Python and through the command line."""

import json
import os
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import pairloom
from pairloom import Corpus, TokenStore
from tests.corpora import (
    EOS,
    delimited,
    json_lines,
    random_documents,
    read,
    small_tokenizer,
    write,
    write_as,
)

DOCUMENTS = random_documents(50)
RECORDS, MARK = json_lines(DOCUMENTS), "\ufeff".encode()
TOKENIZER = small_tokenizer()
SIDE_FILES = {"README.md": "# A", "SHA256SUMS": "0", "_SUCCESS": "", "Thumbs.db": b"\xd0\0"}
FIELD = {"field": "text"}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TOKENIZER.save("tok.json")


def run(line, *more, program=("-m", "pairloom"), **settings):
    command = [sys.executable, *program, *line.split(), *more]
    return subprocess.run(command, capture_output=True, text=True, **settings)


def flags(options):
    return [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]


def stored(folder="out"):
    return [TOKENIZER.decode(ids) for ids in TokenStore(folder)]


@pytest.mark.filterwarnings("ignore:passed over")
@pytest.mark.parametrize(
    ("name", "content", "options", "documents"),
    [
        *((name, RECORDS, FIELD, DOCUMENTS) for name in ("a.jl", "a.jsonlines", "part-00.gz")),
        ("a.csv", delimited(DOCUMENTS), FIELD, DOCUMENTS),
        ("a.tsv", 'n\ttext\n1\t"a\n2\t"b"\n', {}, ['"a', '"b"']),
        ("a.txt", "one\r\n\r\ntwo\r\n\r\nthree", {"separator": "\n\n"}, ["one", "two", "three"]),
        ("a.json", '[{"text": "a"},\n {"text": "b"}]', {}, ["a", "b"]),
        ("a.jsonl", '{"text": "a", "score": NaN}', {}, ["a"]),
        ("joined.jsonl", (MARK + RECORDS) * 2, {}, DOCUMENTS * 2),
        ("null.jsonl", RECORDS + b'{"text": null}', {"on_missing": "skip"}, DOCUMENTS),
        ("chinese.jsonl", json.dumps({"text": "世界"}), {}, ["世界"]),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_every_way_finds_the_same_documents(name, content, options, documents):
    write(Path(name), content)
    assert read(name, **options) == documents
    run(f"encode-files tok.json {name} -o out", *flags(options), check=True)
    assert stored() == documents
    counted = run(f"count tok.json {name}", *flags(options))
    assert counted.stdout.split() == [str(sum(map(TOKENIZER.count, documents))), name]


def test_side_files_get_one_warning():
    side_files = SIDE_FILES | {"train.jsonl~": RECORDS}
    for name, content in (side_files | {"train.jsonl": RECORDS}).items():
        write(Path("data", name), content)
    [warning] = run("encode-files tok.json data -o out").stderr.splitlines()
    assert stored() == DOCUMENTS and all(name in warning for name in side_files)


def test_a_pipe_is_stored_and_never_taken_for_an_earlier_one():
    os.mkfifo("pipe")

    def fill(data):
        threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()

    fill(RECORDS)
    run("encode-files tok.json pipe --field text -o out", check=True)
    assert stored() == DOCUMENTS
    with pytest.raises(ValueError, match="changed inputs"):
        TOKENIZER.encode_files(Corpus("pipe", field="text"), "out")
    fill(b"one\ntwo")
    TOKENIZER.encode_files(Corpus("pipe", by_line=True), "lines", eos=EOS)
    assert stored("lines") == [f"one\n{EOS}", f"two{EOS}"]


def test_an_input_that_is_cut_short_and_restored():
    path = write(Path("a.jsonl"), RECORDS)
    status = path.stat()
    cutting = """
import os, pairloom.cli, pairloom.corpus.plan as plan
units = plan.units
plan.units = lambda *given: os.truncate("a.jsonl", 1000) or units(*given)
pairloom.cli.main()"""
    failed = run("encode-files tok.json a.jsonl -o out", program=("-c", cutting))
    assert failed.returncode == 1 and "a.jsonl changed while it was read" in failed.stderr
    os.utime(write(path, RECORDS), ns=(status.st_atime_ns, status.st_mtime_ns))
    run("encode-files tok.json a.jsonl -o out", check=True)
    assert stored() == DOCUMENTS


def test_a_damaged_shard_among_many_is_named_and_made_again():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    write(Path("a.jsonl"), RECORDS)
    encode = "encode-files tok.json a.jsonl -o out --shard-bytes 1"
    run(encode, preexec_fn=few_descriptors, check=True)
    with open("out/shard-000040.bin", "r+b") as shard:
        shard.write(b"\xff\xff")
    failed = run("verify out", preexec_fn=few_descriptors)
    assert failed.returncode == 1 and "shard-000040" in failed.stderr
    run(encode, check=True)
    assert "no damage" in run("verify out").stdout and stored() == DOCUMENTS


def test_a_sample_comes_from_all_over_large_files():
    for name in ("a.txt", "b.txt"):
        write(Path("data", name), "".join(f"{tenth} loom\n" * 2000 for tenth in range(10)))
    write(Path("data/README.md"), "# About")
    run("encode-files tok.json data -o out --max-bytes 50000", check=True)
    sample = "".join(stored())
    assert 45_000 <= len(sample) <= 50_000 and set("0123456789") <= set(sample)


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("a.parquet", ["a"] * 499 + [None], "row 500: the text is null. To pass over such"),
        ("a.jsonl", [None], "use --on-missing skip"),
        ("a.tsv", 'text\n"a\nb"', "Use --quoting if they do, and --no-quoting if"),
    ],
    ids=len,
)
def test_a_fault_comes_with_its_place_and_its_option(name, content, advice):
    (write_as if isinstance(content, list) else write)(Path(name), content)
    failed = run(f"count tok.json {name}")
    assert failed.returncode == 1 and advice in failed.stderr


def test_an_output_is_what_its_name_says():
    write_as(Path("a.jsonl"), DOCUMENTS)
    train = "train a.jsonl --vocab-size 270 --special-tokens <a>,<b> -o"
    run(f"{train} new/", check=True)
    assert list(pairloom.load("new").special_tokens) == ["<a>", "<b>"]
    failed = run(f"{train} tokenizer.model")
    assert ".json" in failed.stderr and not os.path.exists("tokenizer.model")
    assert "names a folder" in run("show tok.json -t a --html page/").stderr


def test_a_mapping_is_no_list_of_paths():
    with pytest.raises(TypeError, match="mapping"):
        Corpus({"tok.json": 3})


def test_an_extra_is_not_spelled_as_an_option():
    hiding = "import sys, pairloom.cli; sys.modules['matplotlib'] = None; pairloom.cli.main()"
    assert "`plot` extra" in run("compare tok.json --plot a.png", program=("-c", hiding)).stderr
