"""The reference against independent sources: tokenizers 0.23, and results worked out on paper."""

import json
import random

import numpy as np
import pytest
import tokenizers
from samples import KINDS, sample
from tokenizers import models, pre_tokenizers, trainers

from pairloom import reference

PIECES = [*"aaabbc  \n'sA1é字", "the", " the", "ing", "🦉", "\r\n", "\x1c", "\xa0"]

pytestmark = pytest.mark.filterwarnings("ignore:no pair is left")


def random_texts(rng):
    return ["".join(rng.choices(PIECES, k=rng.randint(1, 40))) for _ in range(rng.randint(1, 8))]


def train_theirs(texts, vocab_size, alphabet, **options):
    theirs = tokenizers.Tokenizer(models.BPE())
    if alphabet == "bytes":
        theirs.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        options["initial_alphabet"] = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=vocab_size, show_progress=False, **options)
    theirs.train_from_iterator(texts, trainer)
    return theirs


def assert_same_training(texts, vocab_size, alphabet, **options):
    split = "gpt2" if alphabet == "bytes" else "none"
    ours = reference.train(texts, vocab_size, split=split, alphabet=alphabet, **options)
    theirs = train_theirs(texts, vocab_size, alphabet, **options)
    merges = json.loads(theirs.to_str())["model"]["merges"]
    assert [[ours.vocab[part] for part in pair] for pair in ours.merges] == [
        [theirs.token_to_id(part) for part in pair] for pair in merges
    ]
    assert ours.vocab_size == theirs.get_vocab_size()
    for text in [*texts, "".join(texts)[::-1]]:
        assert ours.encode(text) == theirs.encode(text).ids
        assert ours.decode(ours.encode(text)) == text


@pytest.mark.parametrize("alphabet", ["bytes", "chars"])
def test_training_equals_tokenizers_on_random_corpora(alphabet):
    for seed in range(60):
        rng = random.Random(seed)
        assert_same_training(
            random_texts(rng),
            (260 if alphabet == "bytes" else 30) + rng.randrange(40),
            alphabet,
            special_tokens=["<pad>", "<end>"][: rng.randrange(3)],
            min_frequency=rng.randint(1, 3),
        )


@pytest.mark.parametrize("kind", KINDS)
def test_training_equals_tokenizers_on_the_samples(kind):
    assert_same_training(sample(kind).splitlines(keepends=True), 330, "bytes")


@pytest.mark.parametrize(
    ("text", "split", "words"),
    [
        ("It's 2024!\n", "gpt2", ["It", "'s", " 2024", "!", "\n"]),
        ("It's 2024!\n", "o200k", ["It's", " ", "202", "4", "!\n"]),
        ("It's 24", "qwen2", ["It", "'s", " ", "2", "4"]),
        ("x\n ", "cl100k", ["x", "\n "]),
        ("x\n ", "llama3", ["x", "\n", " "]),
        ("किताब", "o200k", ["किताब"]),
        ("a\x1cb \xa0c", "whitespace", ["a\x1cb", " \xa0", "c"]),
        ("a b\n", "none", ["a b\n"]),
        ("", "none", []),
        ("x\udc9fy\ud83e\udd89", "gpt2", ["x", "\ufffd", "y", "🦉"]),
        (b"ab\xff\xfe!c", "gpt2", [b"ab", b"\xff\xfe!", b"c"]),
    ],
)
def test_split_words(text, split, words):
    assert reference.split_words(text, split) == words


def test_special_tokens_are_cut_out_and_match_only_when_allowed():
    tok = reference.train(["aa<|cut|>bb"] * 50, 300, special_tokens=["<|cut|>"])
    assert tok.merges == [(b"a", b"a"), (b"b", b"b")]
    assert tok.encode("aa<|cut|>bb", "all") == [257, 0, 258]
    assert 0 not in tok.encode("aa<|cut|>bb")


def test_counts_and_limits():
    with pytest.warns(UserWarning, match="259"):
        tok = reference.train({"rst": 3, "st": 4, "rs": 2}, 266)
    assert tok.merges == [(b"s", b"t"), (b"r", b"st"), (b"r", b"s")]
    for limit in (1, 2, 3):
        tok = reference.train(["zig"] * 20, 300, max_token_length=limit)
        assert max(map(len, tok.vocab)) == limit
    with pytest.raises(ValueError, match="259"):
        reference.train(["ab"], 257, special_tokens=["<a>", "<b>", "<c>"])


def test_an_unseen_character_is_never_skipped():
    tok = reference.train(["xy"], 4, alphabet="chars", unk_token="<unk>")
    assert tok.encode("xqy") == [1, 0, 2]
    with pytest.raises(ValueError, match="'q'"):
        reference.train(["xy"], 3, alphabet="chars").encode("xqy")


def test_classic_bpe():
    bpe = reference.Bpe(16)
    bpe.train(["low " * 5 + "lower " * 2, "newest " * 6 + "widest " * 3])
    assert bpe.merges == [("e", "s"), ("es", "t"), ("est", "</w>"), ("l", "o"), ("lo", "w")]
    assert bpe.tokenize("lowest slow?") == ["low", "est</w>", "s", "low", "?"]


def test_text_that_spells_the_end_of_a_word_stays_text():
    bpe = reference.Bpe(100)
    bpe.train(["a a a </w>x </w>y"])
    assert bpe.tokenize("a</w>z a") == ["a", "</w>", "z", "a</w>"]


def test_embedding_step():
    embedding = reference.Embedding(3, 2)
    embedding.forward([0, 1])
    embedding.backward([[0.1, -0.2], [-0.3, 0.4]], learning_rate=0.1)
    expected = [[0.03967142, 0.00617357], [0.09476885, 0.11230299], [-0.02341534, -0.0234137]]
    np.testing.assert_allclose(embedding.weight, expected, atol=1e-8)
