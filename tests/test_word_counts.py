import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pairloom
from pairloom import Corpus, WordCounts, count_words
from pairloom.corpus import plan
from tests.corpora import EOS, json_lines, random_documents, write, write_parquet

DOCUMENTS = random_documents(400)

# Written by the first release. It has to open in every later one, so never make it again.
VERSION_1 = (Path(__file__).parent / "fixtures" / "counts-v1").read_bytes()


def counts_of(texts, **options):
    return count_words(Corpus.from_texts(texts), **options)


def test_counts_add_up():
    first, second = counts_of(DOCUMENTS[:100]), counts_of(DOCUMENTS[100:])
    assert first + second == second + first == sum([first, second]) == counts_of(DOCUMENTS)
    assert first == counts_of(DOCUMENTS[:100]) != second
    assert counts_of(["a b a b"]) == count_words({"a": 1, " b": 2, " a": 1})
    assert len(counts_of(["a b a b"])) == 3
    assert pairloom.train([first, second], 270).merges == pairloom.train(first + second, 270).merges


def test_counts_of_other_settings_or_past_64_bits_do_not_add():
    for name, value in [("split", "gpt2"), ("special_tokens", [EOS])]:
        with pytest.raises(ValueError, match=name):
            counts_of(["a"]) + counts_of(["a"], **{name: value})
    with pytest.raises(ValueError, match="64 bits"):
        count_words({"a": 2**63}) + count_words({"a": 2**63})


@pytest.mark.parametrize("split", ["gpt2", "none", pairloom.Regex(r"\w+")])
def test_counts_bring_their_settings_to_training(tmp_path, split):
    texts, settings = [text + EOS for text in DOCUMENTS], {"split": split, "special_tokens": [EOS]}
    counts_of(texts, **settings).save(tmp_path / "counts")
    counts = pickle.loads(pickle.dumps(WordCounts.load(tmp_path / "counts")))
    direct = pairloom.train(Corpus.from_texts(texts), 275, **settings)
    for trained in pairloom.train(counts, 275), pairloom.train(counts, 275, **settings):
        assert (trained.merges, trained.special_tokens) == (direct.merges, direct.special_tokens)
        assert trained.encode(texts[0]) == direct.encode(texts[0])
    for name, value in [("split", "o200k"), ("special_tokens", ["<s>"])]:
        with pytest.raises(ValueError, match=name):
            pairloom.train(counts, 275, **{name: value})


def test_saved_bytes_do_not_depend_on_order_or_threads(tmp_path):
    counts_of(DOCUMENTS, threads=1).save(tmp_path / "a")
    counts_of(DOCUMENTS[::-1], threads=3).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_the_first_format_still_opens(tmp_path):
    expected = counts_of(["to be<s> to be é", b"\xff"], split="gpt2", special_tokens=["<s>"])
    assert WordCounts.load(write(tmp_path / "counts", VERSION_1)) == expected
    expected.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == VERSION_1


def test_the_header_is_spelled_as_json_dumps_spells_it(tmp_path):
    odd = 'é🧵\x7f\x01\n"\\/'
    counts_of(["a"], split=pairloom.Regex(odd), special_tokens=[odd, "<s>"]).save(tmp_path / "a")
    header = {"version": 1, "split": {"pattern": odd}, "special_tokens": [odd, "<s>"]}
    assert (tmp_path / "a").read_bytes().split(b"\n")[1] == json.dumps(header).encode()


def test_counts_remember_their_normalizer(tmp_path):
    counts_of(["AB ab"], normalizer="lowercase").save(tmp_path / "counts")
    counts = WordCounts.load(tmp_path / "counts")
    assert counts.normalizer == ("lowercase",)
    assert pairloom.train(counts, 257).tokenize("AB") == ["ab"]
    with pytest.raises(ValueError, match="normalizer"):
        pairloom.train(counts, 257, normalizer="NFC")


def test_any_damage_to_the_file_is_refused(tmp_path):
    for at, byte in enumerate(VERSION_1):
        for data in VERSION_1[:at], VERSION_1[:at] + bytes([byte ^ 2]) + VERSION_1[at + 1 :]:
            with pytest.raises(ValueError, match=r"bad\.counts: .*word counts"):
                WordCounts.load(write(tmp_path / "bad.counts", data))
    with pytest.raises(ValueError, match="later release"):
        WordCounts.load(write(tmp_path / "later", VERSION_1.replace(b": 1,", b": 3,")))


@pytest.mark.parametrize("options", [{}, {"by_line": True}, {"separator": "\n "}])
def test_an_executor_gives_the_same_counts(tmp_path, monkeypatch, options):
    class Counting(ThreadPoolExecutor):
        tasks = 0

        def submit(self, *arguments):
            self.tasks += 1
            return super().submit(*arguments)

    monkeypatch.setattr(plan, "_SMALLEST_UNIT", 1000)
    monkeypatch.setattr(plan, "TEXT_UNIT_BYTES", 1000)
    corpora = [
        Corpus(write(tmp_path / "a.txt", "\ufeff" + EOS.join(DOCUMENTS)), **options),
        Corpus(write(tmp_path / "a.jsonl", json_lines(DOCUMENTS))),
        Corpus(write_parquet(tmp_path / "a.parquet", DOCUMENTS, row_group_size=20)),
        Corpus.from_texts(DOCUMENTS),
    ]
    for corpus in corpora:
        with Counting(2) as executor:
            shared_out = count_words(corpus, special_tokens=[EOS], executor=executor)
        assert shared_out == count_words(corpus, special_tokens=[EOS])
        assert executor.tasks > 10


def test_progress_reaches_the_size_of_the_files(tmp_path, capsys):
    write(tmp_path / "a.jsonl.gz", json_lines(DOCUMENTS))
    write_parquet(tmp_path / "b.parquet", DOCUMENTS)
    count_words(tmp_path)
    assert capsys.readouterr().err == ""
    count_words(tmp_path, progress=True)
    assert "counting: 100%" in capsys.readouterr().err
