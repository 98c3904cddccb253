"""`pairloom count`, and advice in the words of the command line."""

import gzip
import subprocess
import sys

import pytest

from tests.corpora import json_lines, random_documents, small_tokenizer, write, write_as

DOCUMENTS = random_documents(100)
TOKENIZER = small_tokenizer()
TOKENS = sum(map(TOKENIZER.count, DOCUMENTS))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TOKENIZER.save("tok.json")


def run(line, stdin=b""):
    command = [sys.executable, "-m", "pairloom", *line.split()]
    result = subprocess.run(command, input=stdin, capture_output=True)
    return result.stdout.decode().split(), result.stderr.decode()


def test_a_row_for_each_argument_counts_the_texts(tmp_path):
    for name in ("a.jsonl", "more/b.csv", "more/c.json.gz"):
        write_as(tmp_path / name, DOCUMENTS)
    rows = f"{TOKENS} a.jsonl {2 * TOKENS} more {TOKENS} */*.csv {4 * TOKENS} total"
    assert run("count tok.json a.jsonl more */*.csv --threads 3") == (rows.split(), "")


@pytest.mark.parametrize("options", ["--field text", "- --format jsonl --max-bytes 1000000"])
def test_records_on_standard_input(options):
    assert run(f"count tok.json {options}", json_lines(DOCUMENTS)) == ([str(TOKENS)], "")


def test_a_repository(tmp_path):
    kept = {"README.md": "# Loom\n", "main.py": "weave()\n", "package.json": '{"name": "loom"}'}
    others = {".gitignore": "build/\n", "build/out.js": "x", "logo.png": b"\x89PNG\0"}
    for name, content in (kept | others).items():
        write(tmp_path / "repository" / name, content)
    rows, warning = run("count tok.json repository/")
    assert rows == [str(sum(map(TOKENIZER.count, kept.values()))), "repository/"]
    assert warning.count("\n") == 1 and "logo.png" in warning and "build" in warning


def test_literal_text_and_bytes():
    data = gzip.compress(b"no text")
    assert run("count tok.json -t loom")[0] == [str(TOKENIZER.count("loom"))]
    assert run("count tok.json --bytes", data)[0] == [str(TOKENIZER.count(data))]


@pytest.mark.parametrize(
    ("line", "stdin", "advice"),
    [
        ("count tok.json --field text", b'{"text": null}', "use --on-missing skip"),
        (
            "count tok.json",
            b'{"text": "a"}\n',
            "--field option, or read it as it is with --format text",
        ),
        ("count tok.json", b"caf\xe9", "--encoding"),
        ("count tok.json hello", b"", "--text"),
        ("count tok.json --bytes --by-line", b"", "--bytes or --by-line"),
        ("count tok.json --by-line --separator x", b"", "--by-line or --separator"),
        ("train none.txt --vocab-size 300 -o new.json", b"", "none.txt"),
        ("train --vocab-size 300 -o new.json", b"caf\xe9", "error: standard input, line 1"),
    ],
)
def test_advice_is_for_the_command_line(line, stdin, advice):
    rows, error = run(line, stdin)
    assert not rows and advice in error and "`" not in error and "Corpus" not in error
