"""Which files of a folder are documents."""

import json

import pytest

from pairloom import Corpus
from tests.corpora import json_lines, random_documents, read, write, write_arrow

DOCUMENTS = random_documents(50)
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SIDE_FILES = {
    "README.md": "# About\n",
    "LICENSE.txt": "Free.\n",
    "SHA256SUMS": "00ff  train.jsonl\n",
    "_SUCCESS": "",
    "train.jsonl~": '{"text": "old"}\n',
    "Thumbs.db": b"\xd0\xcf\0\0",
    "logo.png": PNG,
    "stats.csv": "a\n1",
    "backup.zip": b"PK\3\4",
    "metadata.json": '{"rows": 50, "columns": {"text": "string"}}',
}


def fill(folder, files):
    for name, content in files.items():
        write(folder / name, content)


def read_with_warning(*arguments, **options):
    with pytest.warns(UserWarning) as caught:
        documents = read(*arguments, **options)
    [warning] = caught
    return documents, str(warning.message)


@pytest.mark.parametrize("options", [{}, {"field": "text"}, {"format": "jsonl"}])
@pytest.mark.parametrize("pattern", ["", "/*"])
def test_side_files_are_no_documents(tmp_path, options, pattern):
    fill(tmp_path, SIDE_FILES | {"train.jsonl": json_lines(DOCUMENTS)})
    documents, warning = read_with_warning(f"{tmp_path}{pattern}", **options)
    assert documents == DOCUMENTS and all(name in warning for name in SIDE_FILES)


@pytest.mark.parametrize(
    "name", ["NOTES", "_DONE", "LICENSE-CC-BY-4.0", "TERMS_OF_USE.txt", "dataset_card.txt"]
)
def test_notes_beside_records_are_no_documents(tmp_path, name):
    fill(tmp_path, {name: "about", "train.jsonl": json_lines(DOCUMENTS)})
    documents, warning = read_with_warning(tmp_path)
    assert documents == DOCUMENTS and name in warning


def test_side_files_beside_text_files(tmp_path):
    texts = {"a.txt": "one", "notice_001.txt": "two", "train.pt": "três", "wiki_00": "four"}
    fill(tmp_path, SIDE_FILES | texts | {"weights": PNG})
    assert read_with_warning(tmp_path)[0] == list(texts.values())


def test_data_is_read_though_git_ignores_it(tmp_path):
    fill(tmp_path, {".gitignore": "*\n", "train.jsonl": json_lines(DOCUMENTS)})
    assert read(tmp_path) == DOCUMENTS


def test_a_script_beside_records_is_no_document(tmp_path):
    fill(tmp_path, {"load.py": "print()", "train.jsonl": json_lines(DOCUMENTS)})
    documents, warning = read_with_warning(tmp_path)
    assert documents == DOCUMENTS and "load.py" in warning


def test_a_stated_field_finds_records_under_any_name(tmp_path):
    lines = json_lines(DOCUMENTS, "body")
    fill(tmp_path, {"notes.txt": "words", "part-00.gz": lines, "part-01.data": lines})
    documents, warning = read_with_warning(tmp_path, field="body")
    assert documents == DOCUMENTS * 2 and "notes.txt" in warning


def test_records_with_another_field_are_an_error_and_never_text(tmp_path):
    fill(tmp_path, {f"{number}.json": '{\n"body": "a"\n}' for number in range(3)})
    with pytest.raises(ValueError, match="`field`"):
        read(tmp_path)
    assert read(tmp_path, field="body") == ["a"] * 3


def test_a_named_side_file_is_read(tmp_path):
    fill(tmp_path, {"README.md": "about"})
    assert read(tmp_path / "README.md") == read(tmp_path) == read(f"{tmp_path}/*.md") == ["about"]


def test_a_repository_is_its_text_files_that_git_keeps(tmp_path):
    kept = {
        "README.md": "# Loom\n",
        "package.json": '{\n  "name": "loom"\n}\n',
        "src/keep.log": "kept\n",
        "src/main.js": "weave();\n",
        "src/unicode.js": "été".encode("utf-16"),
        "src/util.jl": "f(x) = x\n",
        "table.csv": "a,b\n1,2\n",
    }
    rules = {".gitignore": "node_modules/\n*.log\n", "src/.gitignore": "!keep.log\n"}
    rules[".git/info/exclude"] = "/mine.js"
    others = {
        "debug.log": "x",
        "node_modules/a/index.js": "x",
        "logo.png": PNG,
        "a.c": b"\xe9t\xe9",
        "late.c": b"a line\n" * 5000 + b"\xe9",
        "mine.js": "x",
    }
    fill(tmp_path, kept | rules | others)
    documents, warning = read_with_warning(tmp_path)
    assert documents == list((kept | {"src/unicode.js": "été"}).values())
    assert all(name.split("/")[0] in warning for name in others)


def test_a_package_with_no_code_is_a_repository(tmp_path):
    kept = {"README.md": "# Loom\n", "package.json": '{"name": "loom"}'}
    fill(tmp_path, kept | {".gitignore": "out", "out": "x"})
    assert read_with_warning(tmp_path)[0] == list(kept.values())


def test_a_folder_within_a_repository_heeds_its_rules(tmp_path):
    fill(
        tmp_path, {".git/HEAD": "", ".gitignore": "*.min.js", "src/a.js": "a", "src/a.min.js": "b"}
    )
    assert read_with_warning(tmp_path / "src")[0] == ["a"]


def test_a_folder_that_datasets_saved(tmp_path):
    write_arrow(tmp_path / "data-00000-of-00001.arrow", DOCUMENTS, stream=True)
    write_arrow(tmp_path / "cache-0123456789abcdef.arrow", ["mapped"], stream=True)
    fill(tmp_path, {"state.json": "{}", "dataset_info.json": json.dumps({"text": "a"})})
    assert read(tmp_path) == DOCUMENTS


def test_one_warning_serves_all_the_paths(tmp_path):
    fill(tmp_path, {f"{folder}/{name}": "a" for folder in "ab" for name in ("README", "a.txt")})
    with pytest.warns(UserWarning, match="a/README, b/README") as caught:
        Corpus([tmp_path / "a", tmp_path / "b"])
    assert len(caught) == 1 and caught[0].filename == __file__
