import pickle
import random

import pytest
from samples import DATA, KINDS, sample

from pairloom import Bpe, Corpus, reference

PIECES = [*"aaabbcer  \n\x1c\xa0é字", "</w>", "</w", "te", "🦉"]


def trained(kind, size, corpus):
    bpe = kind(size)
    bpe.train(corpus)
    return bpe


@pytest.mark.filterwarnings("ignore:the alphabet alone")
@pytest.mark.parametrize("seed", range(100))
def test_equals_the_reference(seed):
    rng = random.Random(seed)
    lines = ["a " + "".join(rng.choices(PIECES, k=rng.randrange(60))) for _ in range(5)]
    size = rng.randrange(5, 90)
    fast, plain = trained(Bpe, size, lines), trained(reference.Bpe, size, lines)
    assert (fast.merges, fast.vocab) == (plain.merges, plain.vocab)
    text = "".join(rng.choices([*PIECES, "z", "ß"], k=200))
    assert fast.tokenize(text) == plain.tokenize(text)


@pytest.mark.parametrize("kind", KINDS)
def test_equals_the_reference_on_the_samples(kind):
    size = len(set(sample(kind))) + 120
    fast, plain = (
        trained(Bpe, size, DATA / f"{kind}.txt"),
        trained(reference.Bpe, size, sample(kind)),
    )
    assert fast.merges == plain.merges
    assert len(fast.vocab) == size
    assert pickle.loads(pickle.dumps(fast)).tokenize(sample(kind)) == plain.tokenize(sample(kind))


def test_a_large_alphabet_leaves_no_merges():
    with pytest.warns(match="alphabet alone") as caught:
        bpe = trained(Bpe, 10, [str(DATA / "english.txt")])
    assert (len(caught), bpe.merges) == (1, [])
    assert bpe.tokenize("lowest newest") == list("lowestnewest")


def test_words_are_those_of_str_split():
    assert trained(Bpe, 99, "a\x1cb").tokenize("a\x1cb") == ["a</w>", "b</w>"]


def test_files_and_text_mix_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ["one.TXT", "two.md"]:
        (tmp_path / name).write_text("\ufeffcd\r\n", encoding="utf-8")
    assert trained(Bpe, 6, ["one.TXT", "ab"]).merges == [("c", "d")]
    assert trained(Bpe, 6, ["ab", "two.md"]).merges == [("a", "b")]
    assert trained(Bpe, 6, Corpus.from_texts(["on", "cd"])).merges == [("o", "n")]
    assert "one.TXT</w>" in trained(Bpe, 99, Corpus.from_texts(["one.TXT"])).vocab
    assert "three.md</w>" in trained(Bpe, 99, "three.md").vocab
    with pytest.raises(FileNotFoundError):
        trained(Bpe, 99, "three.txt")


def test_paths_are_not_learned_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "notes").write_text("ab")
    existing = ["data", ".", "data/notes", str(tmp_path)]
    missing = ["data/*", "*.md", "data/gone", "gone/", "./gone", "gone/a.md", "a.jsonl.gz"]
    for path in existing + missing:
        for corpus in path, [path], iter(["first.txt", path]):
            with pytest.raises(ValueError, match="looks like a path"):
                trained(Bpe, 99, corpus)
    for words in ["data", "loom"], ["and/or"], ["a*b"], ["1/2.5"], ["see", "data/a.md"]:
        for corpus in words, " ".join(words):
            assert {f"{word}</w>" for word in words} <= trained(Bpe, 99, corpus).vocab


def test_training_again_starts_afresh():
    bpe = trained(Bpe, 4, "ab")
    bpe.train("cd")
    assert (bpe.vocab, bpe.merges) == ({"c", "d", "</w>", "cd"}, [("c", "d")])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="not trained"):
        Bpe(9).tokenize("a")
    with pytest.raises(ValueError, match="no words"):
        Bpe(9).train([" \n"])


def test_a_mapping_brings_its_counts():
    counted, spelled_out = Bpe(14), Bpe(14)
    counted.train({"low": 1, "newest": 6, "widest": 3})
    spelled_out.train("low " + "newest " * 6 + "widest " * 3)
    assert counted.merges == spelled_out.merges
