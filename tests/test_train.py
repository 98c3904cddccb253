import json
import random
import re

import pytest
import tokenizers
from generated_text import generated_texts, random_words
from samples import DATA, KINDS, SPLITS, sample, train_on, trained
from tokenizers import models, pre_tokenizers, trainers

import pairloom
from pairloom import Corpus, reference

pytestmark = pytest.mark.filterwarnings("ignore:no pair is left")


def assert_same(fast, plain):
    assert fast.merges == plain.merges
    assert fast.special_tokens == plain.special_tokens
    assert fast.vocab_size == plain.vocab_size
    assert {token: fast.token_to_id(token) for token in plain.vocab} == plain.vocab


@pytest.mark.parametrize("seed", range(120))
def test_equals_the_reference(seed):
    rng = random.Random(seed)
    if seed % 2:
        texts = generated_texts(12, ["<s>", "aaaa", "abab"], seed)
    else:
        texts = ["".join(rng.choices("aab c", k=rng.randint(1, 90))) for _ in range(8)]
    options = {
        "split": rng.choice(SPLITS),
        "alphabet": rng.choice(["bytes", "chars"]),
        "special_tokens": rng.choice([[], ["<s>", "<s>>"]]),
        "min_frequency": rng.choice([0, 1, 2, 5]),
        "max_token_length": rng.choice([None, None, 2, 5]),
    }
    size = rng.randint(260, 330)
    assert_same(train_on(texts, size, **options), reference.train(texts, size, **options))


@pytest.mark.parametrize("seed", range(20))
def test_counts_that_span_many_floors_equal_the_reference(seed):
    rng = random.Random(seed)
    words = ("".join(rng.choices("abcd", k=rng.randint(2, 12))) for _ in range(40))
    counts = {word: int(2 ** rng.uniform(0, 50)) for word in words}
    assert_same(pairloom.train(counts, 350), reference.train(counts, 350))


@pytest.mark.parametrize("kind", KINDS)
def test_characters_by_line_equal_tokenizers(kind):
    special, path = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]"], DATA / f"{kind}.txt"
    theirs = tokenizers.Tokenizer(models.BPE())
    options = {"min_frequency": 2, "special_tokens": special}
    theirs.train(
        [str(path)], trainers.BpeTrainer(vocab_size=10_000, show_progress=False, **options)
    )
    with pytest.warns(match=f"has {theirs.get_vocab_size()} tokens"):
        ours = pairloom.train(
            Corpus(path, by_line=True), 10_000, alphabet="chars", split="none", **options
        )
    assert {token: ours.token_to_id(token) for token in theirs.get_vocab()} == theirs.get_vocab()
    for line in sample(kind).splitlines()[:20]:
        assert ours.tokenize(line) == theirs.encode(line).tokens


def assert_same_merges_as_tokenizers(lines, vocab_size, folder):
    theirs = tokenizers.Tokenizer(models.BPE())
    theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size, initial_alphabet=alphabet, show_progress=False
    )
    theirs.train_from_iterator(lines, trainer)
    train_on(lines, vocab_size, split="gpt2").save(folder / "ours.json")
    ours = tokenizers.Tokenizer.from_file(str(folder / "ours.json"))
    learned, expected = (json.loads(tokenizer.to_str())["model"] for tokenizer in (ours, theirs))
    assert learned["merges"] == expected["merges"]
    assert learned["vocab"] == expected["vocab"]


@pytest.mark.parametrize("kind", KINDS)
def test_equals_tokenizers_merge_for_merge(kind, tmp_path):
    assert_same_merges_as_tokenizers(sample(kind).splitlines(keepends=True), 900, tmp_path)


def test_counts_are_64_bits():
    assert pairloom.train({"mn": 2**32 + 3, "pq": 9}, 257).merges == [(b"m", b"n")]
    assert pairloom.train({"abc": 2**63, "bc": 1}, 257).merges == [(b"b", b"c")]
    for counts in [{"mn": 2**63, "pq": 2**63}, {"aaa": 2**63}, {"mn": 2**64}]:
        with pytest.raises(ValueError, match="64 bits"):
            pairloom.train(counts, 257)


def test_running_out_of_pairs_warns_with_the_real_size():
    with pytest.warns(match="has 259 tokens"):
        tokenizer = pairloom.train({"rst": 3, "st": 4, "rs": 2}, 266)
    assert tokenizer.merges == [(b"s", b"t"), (b"r", b"st"), (b"r", b"s")]
    with pytest.warns(match="has 256 tokens"):
        assert pairloom.train(Corpus.from_texts(["q"]), 10**30).merges == []


def test_order_and_threads_change_nothing():
    lines = ["gh", "jk", "rs", "tu", *random_words(60_000)]
    saved = set()
    for threads in [1, 2, 7]:
        random.Random(threads).shuffle(lines)
        saved.add(pairloom._core.formats.to_json(train_on(lines, 3000, threads=threads)._model))
    assert len(saved) == 1


@pytest.mark.parametrize("longest", [1, 2, 3])
def test_max_token_length_is_exact(longest):
    tokenizer = train_on(["zig"] * 20, 300, max_token_length=longest)
    assert max(len(tokenizer.token_bytes(id)) for id in range(tokenizer.vocab_size)) == longest


def test_special_tokens_are_cut_out():
    tokenizer = train_on(["aa<|cut|>bb"] * 50, 300, special_tokens=["<|cut|>"])
    assert tokenizer.merges == [(b"a", b"a"), (b"b", b"b")]


def test_a_long_line_is_learned_from():
    line = "".join(random.Random(0).choices("ACGT", k=300_000))
    tokenizer = train_on([line], 500)
    assert tokenizer.vocab_size == 500
    assert tokenizer.count(line) < len(line) / 3


def test_words_follow_unicode():
    assert train_on(["किताब"], 300).tokenize("किताब") == ["किताब"]
    assert train_on(["a\x1cb"], 300, split="whitespace").tokenize("a\x1cb") == ["a\x1cb"]


def test_broken_bytes_are_learned_too():
    texts = [b"\xff\xfe\xff\xfe ab\xe4\xb8", b"\x80 \xe4\xb8\xad\xe4"]
    assert_same(train_on(texts, 280), reference.train(texts, 280))
    with pytest.raises(ValueError, match="needs UTF-8"):
        train_on(texts, 280, alphabet="chars")


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["ab"], {"vocab_size": 257, "special_tokens": ["<a>", "<b>", "<c>"]}, "at least 259"),
        (["abc"], {"vocab_size": 3, "alphabet": "chars", "unk_token": "<u>"}, "at least 4"),
        (["ab"], {"vocab_size": -1}, "vocab_size"),
        ([], {}, "no text"),
        (["", ""], {}, "no text"),
        (["ab"], {"special_tokens": [""]}, "empty"),
        (["ab"], {"special_tokens": ["<a>", "<a>"]}, "twice"),
        (["ab"], {"special_tokens": ["Ġ"]}, "cannot be a special token"),
        (["ab"], {"split": "gpt-2"}, "unknown split"),
        (["ab"], {"split": pairloom.Regex("(")}, "pattern"),
        (["ab"], {"alphabet": "words"}, "alphabet"),
        (["ab"], {"max_token_length": 0}, "max_token_length"),
        (["ab"], {"min_frequency": -1}, "min_frequency"),
        (["ab"], {"threads": 0}, "threads"),
    ],
)
def test_mistakes_are_named(texts, options, message):
    with pytest.raises(ValueError, match=message):
        train_on(texts, **{"vocab_size": 300} | options)


@pytest.mark.parametrize("split", [None, re.compile("a", re.I), pairloom.Regex(b"a"), ("gpt2",)])
def test_a_split_is_a_name_or_our_own_regex(split):
    with pytest.raises(TypeError, match="split must be a name"):
        train_on(["ab"], 300, split=split)


@pytest.mark.parametrize(
    "call",
    [
        lambda n: pairloom.train(DATA / "english.txt", n).vocab_size,
        lambda n: trained().prune(DATA / "english.txt", n).vocab_size,
        lambda n: len(trained().encode(sample("english"), max_length=n)),
        lambda n: pairloom.Embedding(n, 2).vocab_size,
    ],
)
def test_every_count_follows_one_rule(call):
    assert call(300) == call(3e2) == 300
    for wrong in (True, 300.5, float("inf"), "300"):
        with pytest.raises(TypeError, match="must be a whole number"):
            call(wrong)
    with pytest.raises(ValueError, match="must be at least"):
        call(-(10**30))


def test_progress_shows_only_when_asked_for_in_a_pipe(capsys):
    pairloom.train(DATA / "english.txt", 300)
    assert capsys.readouterr() == ("", "")
    pairloom.train(DATA / "english.txt", 300, progress=True)
    output, bars = capsys.readouterr()
    assert output == ""
    assert "reading and counting: 100%" in bars
    assert "merging: 100%" in bars
