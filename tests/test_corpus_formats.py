"""Records in every format, as people and programs save them."""

import gc
import json
import re
import subprocess
import sys

import pyarrow as pa
import pytest

import pairloom
from pairloom import Corpus
from tests.corpora import (
    delimited,
    json_lines,
    random_documents,
    read,
    write,
    write_arrow,
    write_as,
    write_parquet,
)

DOCUMENTS = random_documents(300)
FORMATS = ["jsonl", "json", "csv", "tsv", "parquet", "arrow"]
NAMES = [*(f"a.{format}" for format in FORMATS), "a.json.xz", "a.csv.gz", "a.arrows"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("shard_bytes", "threads"), [(None, 1), (None, 5), (5000, 2)])
def test_every_format_gives_the_same_documents(tmp_path, name, shard_bytes, threads):
    documents = [*DOCUMENTS, "", "a long one, " * 60_000, "last"]
    assert read(write_as(tmp_path / name, documents), shard_bytes, threads) == documents


@pytest.mark.parametrize("format", FORMATS)
def test_format_overrules_the_name(tmp_path, format):
    write_as(tmp_path / f"a.{format}", DOCUMENTS).rename(tmp_path / "part-00")
    assert read(tmp_path / "part-00", format=format) == DOCUMENTS
    assert read(tmp_path, format=format) == DOCUMENTS


def test_records_can_be_read_as_text(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"text": "a"}\n')
    assert read(path, format="text") == ['{"text": "a"}\n']
    assert read(write(tmp_path / "a.csv", "a,b\n1,2"), by_line=True) == ["a,b\n", "1,2"]


@pytest.mark.parametrize(
    "text",
    [
        json_lines(DOCUMENTS, "body"),
        '[\n {"text": "a"}]',
        '[{"n": 1}, {"n": 2}]',
        '{\n"text": "a"}',
    ],
    ids=len,
)
def test_json_under_no_name_is_not_taken_for_text(tmp_path, text):
    path = write(tmp_path / "part-00.gz", text)
    with pytest.raises(ValueError, match='line 1: .*`field`.*format="text"'):
        read(path)


@pytest.mark.parametrize(
    ("text", "fault"),
    [('{"text": "a b c d e f g"}\n' * 3, "JSON records"), ("some words here and there \0", "NUL")],
    ids=["records", "binary"],
)
def test_a_file_that_starts_at_the_end_of_a_block_is_looked_at_too(tmp_path, text, fault):
    paths = [write(tmp_path / "a.txt", "a" * ((256 << 10) - 15)), write(tmp_path / "b", text)]
    with pytest.raises(ValueError, match=fault):
        read(paths)


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a"])
def test_a_stated_field_is_never_ignored(tmp_path, name):
    with pytest.raises(ValueError, match="line 1: .*`field`"):
        read(write(tmp_path / name, "plain words\n"), field="text")


@pytest.mark.parametrize(
    "text",
    [
        '[{"text": "a"}, {"text": "b"}]',
        '\ufeff \r\n[\r\n  {\r\n "text": "a"\r\n },\r\n {"n": [NaN], "text": "b"}\r\n]\r\n',
        '{\n "text": "a"\n}\n{\n "text": "b"\n}',
        '[{"text": "a"}]\n\ufeff[][{"text": "b"}]',
        '["a", "b"]',
        '{"text": "a", "score": NaN}\n{"n": {"m": [-Infinity, Infinity, "NaN"]}, "text": "b"}',
        '\ufeff{"text": "a"}\n\ufeff{"text": "b"}\n',
        '\ufeff{"text": "a"}\ufeff{"text": "b"}',
        '{"text": "a"}{"text": "b"}',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_json_as_people_save_it(tmp_path, text, encoding):
    assert read(write(tmp_path / "a.json", text.encode(encoding)), encoding=encoding) == ["a", "b"]


@pytest.mark.parametrize("number", ["-1", "1.5", "1e-5", "1E+5", "-Infinity"])
def test_a_block_of_json_may_end_inside_a_number(tmp_path, number):
    block_bytes = 256 << 10
    for inside in range(1, len(number)):
        start = '[{"scores": [1234567890,'.ljust(block_bytes - inside)
        assert read(write(tmp_path / "a.json", start + number + '], "text": "a"}]')) == ["a"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[{"text": "a"},\n{"text": "b"}', "line 2: .*truncated"),
        ('[{"text": "a"}\n{"text": "b"}]', "line 2: expected"),
        ('[\n{"body": "a"}]', "line 2: .*`field`"),
        ("[1, 2]", "line 1: expected"),
        ('[{"text": "a"}]\n{"text": "b"}', "line 2: .*in an array and outside"),
        ('{\n"text": "a"}\n[{"text": "b"}]', "line 3: .*in an array and outside"),
        ('{\n"name": "a package"\n}', 'line 1: .*format="text"'),
    ],
)
def test_broken_json_is_named(tmp_path, text, fault):
    with pytest.raises(ValueError, match=rf"a\.json, {fault}"):
        read(write(tmp_path / "a.json", text))


@pytest.mark.parametrize(
    "text",
    [
        "text\na b\nc",
        "\ufeffid,text\r\n1,a b\r\n\r\n  \r\n2,c\r\n,\r\n",
        "id,text\r1,a b\r2,c\r",
        '"id";"text"\n"1,5";"a b"\n2;c\n',
        "id, text ,\n1,a b,\n2,c\n",
        "\ufeffid,text\n1,a b\n\ufeffid,text\n2,c\n",
    ],
)
def test_csv_as_people_save_it(tmp_path, text):
    assert read(write(tmp_path / "a.CSV", text)) == ["a b", "c"]


@pytest.mark.parametrize(
    "texts",
    [
        ['"Hi" she said', '"never closed', "plain", 'it is 5" long', '"last'],
        ['"A whole quotation"', "she said"],
        ['"One, two"', '"Three, four"', '"Five, six"', "seven, eight"],
        ['"A whole quotation"', '"Hi" she said', '"a ""b"" c"'],
        ["so plain"] * 12_000 + ['"A whole quotation"', '"Hi" she said', '"last'],
    ],
    ids=len,
)
@pytest.mark.parametrize("line", ["{}\t1\n", "1\t{}\r\n", "1\t{}\t2\n"])
@pytest.mark.parametrize("shard_bytes", [None, 30_000])
def test_tsv_with_no_quoting_has_a_record_a_line(tmp_path, texts, line, shard_bytes):
    path = write(tmp_path / "a.tsv", "".join(map(line.format, ["text", *texts])))
    assert read(path, shard_bytes) == texts


@pytest.mark.parametrize("proof", ["two\nlines", "a\ttab", 'a "quote"'])
def test_tsv_with_quoting_keeps_lines_that_look_like_rows(tmp_path, proof):
    texts = ["if x:\n\tweave()", proof]
    assert read(write_as(tmp_path / "a.tsv", texts)) == texts


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ('text\r\n"a, b"\r\nc\r\n"d, e"\r\n"f, g"\r\n', ["a, b", "c", "d, e", "f, g"]),
        ('n\t"text"\n1\t"a"\n', ["a"]),
        ('title\ttext\n"a"\tb\n', ["b"]),
        ('text\n""\na\n', ["", "a"]),
    ],
    ids=["excel", "quoted header", "another column", "empty cell"],
)
def test_tsv_whose_quotes_leave_no_doubt(tmp_path, text, texts):
    assert read(write(tmp_path / "a.tsv", text)) == texts


def test_an_unclear_tsv_row_is_refused_however_late_it_comes(tmp_path):
    path = write_as(tmp_path / "a.tsv", ["plain"] * 12_000 + ["if x:\n\tweave()"])
    with pytest.raises(ValueError, match="line 12002: .*quoting=True"):
        read(path)


@pytest.mark.parametrize(
    ("text", "with_quoting", "without"),
    [
        ('text\n"a\nb"\n', ["a\nb"], ['"a', 'b"']),
        ('n\ttext\n1\t"if x:\n\tweave()"\n', ["if x:\n\tweave()"], ['"if x:', 'weave()"']),
        ('n\ttext\n"1\ta\n2"\tb\n3\tc', ["b", "c"], ["a", "b", "c"]),
        ('n\ttext\n1\t"a\n2\t""b"\n', ['a\n2\t"b'], ['"a', '""b"']),
        ('n\ttext\n1\t"a"\n', ["a"], ['"a"']),
        ('text\n"a b"\nNA\n', ["a b", "NA"], ['"a b"', "NA"]),
        ('text\r\n"a, b"\r\nc d\r\n', ["a, b", "c d"], ['"a, b"', "c d"]),
        ('text\tn\n"a\nb"\t1\n5" c\t2', ["a\nb", '5" c'], ['"a', 'b"', '5" c']),
    ],
)
def test_tsv_that_reads_both_ways_needs_the_option(tmp_path, text, with_quoting, without):
    path = write(tmp_path / "a.tsv", text)
    with pytest.raises(ValueError, match="quoting=True.*quoting=False"):
        read(path)
    assert (read(path, quoting=True), read(path, quoting=False)) == (with_quoting, without)


@pytest.mark.parametrize("second", ["text,id\nb,2", "\ufefftext,label\nb,2"])
def test_csv_files_with_other_columns_cannot_be_joined(tmp_path, second):
    with pytest.raises(ValueError, match="line 3: another header"):
        read(write(tmp_path / "a.csv", f"id,text\n1,a\n{second}"))


@pytest.mark.parametrize("name", ["a.jsonl.gz", "a.jsonl.xz", "a.jsonl.bz2"])
def test_zeros_may_pad_compressed_files(tmp_path, name):
    path = write_as(tmp_path / name, DOCUMENTS)
    path.write_bytes((path.read_bytes() + bytes(512)) * 2)
    assert read(path) == DOCUMENTS * 2


@pytest.mark.parametrize("extension", ["gz", "zst", "xz", "parquet", "arrow"])
def test_a_misnamed_file_is_told_what_it_is(tmp_path, extension):
    write_as(tmp_path / f"a.{extension}", DOCUMENTS).rename(tmp_path / "part-00")
    with pytest.raises(ValueError, match=f"part-00 is not text, but .*{extension}"):
        read(tmp_path / "part-00", field="text")


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        (b'1,"never closed\n2,b\n', "not closed"),
        (b'1,"Hi" she said\n', "closing quote"),
        (b'"Hi" or "bye","so"\n', "closing quote"),
        (b"1,one, two\n", "3 cells"),
        (b"1\n", 'on_missing="skip"'),
        (b"1,caf\xe9\n", "`encoding`"),
    ],
)
@pytest.mark.parametrize("shard_bytes", [None, 2000])
def test_a_broken_csv_row_is_named(tmp_path, row, fault, shard_bytes):
    sound = delimited(DOCUMENTS)
    line = sound.count(b"\n") + 1
    with pytest.raises(ValueError, match=rf"a\.csv, line {line}: .*{fault}"):
        read(write(tmp_path / "a.csv", sound + row), shard_bytes)


def test_a_csv_without_the_column_shows_its_header(tmp_path):
    with pytest.raises(ValueError, match='"id,body".*`field`'):
        read(write(tmp_path / "a.csv", "id,body\n1,a\n"))


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.arrow"])
@pytest.mark.parametrize("shard_bytes", [None, 5000])
def test_missing_texts_are_an_error_or_counted(tmp_path, name, shard_bytes):
    path = write_as(tmp_path / name, [None, *DOCUMENTS, None, None, "last"])
    with pytest.raises(ValueError, match=rf'{name}, (line|row) [12]: .*on_missing="skip"'):
        read(path, shard_bytes)
    with pytest.warns(UserWarning) as caught:
        assert read(path, shard_bytes, on_missing="skip") == [*DOCUMENTS, "last"]
        pairloom.count_words(Corpus(path, on_missing="skip"))
    assert [str(it.message)[:21] for it in caught] == ["passed over 3 records"] * 2
    assert caught[1].filename == __file__


def test_an_absent_field_and_nan_are_missing(tmp_path):
    path = write(tmp_path / "a.jsonl", '{"id": 1}\n{"text": NaN}\n{"text": "a"}')
    with pytest.warns(UserWarning, match="2 records"):
        assert read(path, on_missing="skip") == ["a"]


def test_an_arrow_stream_that_is_cut_between_batches_is_refused(tmp_path):
    path = write_arrow(tmp_path / "a.arrow", DOCUMENTS, stream=True)
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(ValueError, match=r"a\.arrow .*truncated"):
        read(path)


def test_many_tiny_row_groups(tmp_path):
    texts = [str(number) for number in range(3000)]
    assert read(write_parquet(tmp_path / "a.parquet", texts, row_group_size=1), 50_000) == texts


def test_parquet_that_repeats_long_texts_is_decoded_a_little_at_a_time(tmp_path):
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 1000), ["a word " * 15_000])
    path = write_parquet(tmp_path / "a.parquet", column, store_schema=False)
    script = f"""
import pairloom, pyarrow
assert len(pairloom.count_words({str(path)!r})) == 4
print(pyarrow.default_memory_pool().max_memory())"""
    assert int(subprocess.check_output([sys.executable, "-c", script])) < 20_000_000


def test_a_table_that_was_read_in_part_holds_no_memory(tmp_path):
    path = write_as(tmp_path / "a.parquet", DOCUMENTS)
    gc.collect()
    before = pa.total_allocated_bytes()
    gc.disable()
    try:
        pairloom.count_words(Corpus([path] * 3, max_bytes=20_000), threads=1)
        assert pa.total_allocated_bytes() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_whole_records_come_with_their_place(tmp_path, name):
    from pairloom.corpus import plan
    from pairloom.corpus.records import records

    rows = [{"messages": [{"content": text}], "tools": ["t"]} for text in DOCUMENTS]
    path = tmp_path / name
    if name == "a.parquet":
        import pyarrow.parquet as pq

        pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=40)
    else:
        lines = list(map(json.dumps, rows))
        write(path, "\n".join(lines) if name == "a.jsonl" else "[" + ",\n".join(lines) + "]")
    units = list(plan.units(Corpus(path)._contents("messages"), 9000, None))
    found = [entry for unit in units for entry in records(unit, None)]
    assert len(units) > 3 and [record for record, _, _ in found] == rows
    assert re.fullmatch(rf".*{name}, (line|row) 300", str(found[-1][2]))
    sample = records(Corpus(path, max_bytes=10_000)._contents("messages"), None)
    numbers = [rows.index(record) for record, _, _ in sample]
    assert 20 < len(numbers) < 100 and numbers[-1] > 270
