"""Every pre-tokenizer that cuts or drops text finds the words that Hugging Face finds."""

import json
import random

import pytest
import tokenizers
from generated_text import generated_texts
from random_pipelines import BEHAVIORS
from tokenizers import Regex
from tokenizers import pre_tokenizers as steps

import pairloom

TEXTS = [text for text in generated_texts(150) if text] + ["a--b-", "--", " x▁y  ▁", "1234567 89"]
NAMED = [
    steps.BertPreTokenizer(),
    steps.CharDelimiterSplit(" "),
    steps.CharDelimiterSplit("▁"),
    steps.CharDelimiterSplit("-"),
    steps.Digits(individual_digits=False),
    steps.Digits(individual_digits=True),
    steps.FixedLength(1),
    steps.FixedLength(7),
    steps.UnicodeScripts(),
    steps.Whitespace(),
    steps.WhitespaceSplit(),
    *(steps.Punctuation(behavior) for behavior in BEHAVIORS),
]
NEEDLES = ["-", " ", "▁", "e ", ""] + [
    Regex(pattern)
    for pattern in [
        r"\s",
        r"\S+",
        r" ?\p{L}+",
        r"\d{2,3}",
        r"e*",
        r"\.?",
        r"(?=\p{Lu})",
        r"^\s+|\s+$",
        r"\w+|[^\w\s]+",
        r"(?<=\w\w)\W",
        r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
    ]
]


def with_a_token_for_each_word(pre_tokenizers, texts, marks_spaces=False):
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = steps.Sequence(pre_tokenizers)
    if marks_spaces:
        theirs.normalizer = tokenizers.normalizers.Replace(" ", "▁")
        texts = [text.replace(" ", "▁") for text in texts]
    words = {word for text in texts for word, _ in theirs.pre_tokenizer.pre_tokenize_str(text)}
    vocab = {word: id for id, word in enumerate(sorted(words | set("".join(texts))))}
    theirs.model = tokenizers.models.BPE(vocab, [], ignore_merges=True)
    return theirs


def assert_same_ids(theirs, texts, folder):
    theirs.save(str(folder / "theirs.json"))
    ours = pairloom.load(folder / "theirs.json")
    ours.save(folder / "saved.json")
    saved = tokenizers.Tokenizer.from_file(str(folder / "saved.json"))
    for text, ids in zip(texts, ours.encode_batch(texts), strict=True):
        expected = theirs.encode(text).ids
        assert list(ids) == expected, (theirs.pre_tokenizer, text)
        assert saved.encode(text).ids == expected, (theirs.pre_tokenizer, text)


@pytest.mark.parametrize("marks_spaces", [False, True])
@pytest.mark.parametrize("step", NAMED, ids=str)
def test_a_named_step_splits_alike_and_is_saved_under_its_name(step, marks_spaces, tmp_path):
    assert_same_ids(with_a_token_for_each_word([step], TEXTS, marks_spaces), TEXTS, tmp_path)
    saved = json.loads((tmp_path / "saved.json").read_text())
    assert saved["pre_tokenizer"] == json.loads(step.__getstate__())


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", BEHAVIORS)
def test_every_behavior_of_a_split(behavior, invert, tmp_path):
    for number, needle in enumerate(NEEDLES):
        step, marks_spaces = steps.Split(needle, behavior, invert), number % 3 == 2
        assert_same_ids(with_a_token_for_each_word([step], TEXTS, marks_spaces), TEXTS, tmp_path)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_sequence_of_steps_on_short_and_long_texts(seed, tmp_path):
    rng = random.Random(seed)

    def step():
        split = steps.Split(rng.choice(NEEDLES), rng.choice(BEHAVIORS), rng.random() < 0.2)
        return rng.choice([split, rng.choice(NAMED)])

    texts = [*TEXTS, "".join(rng.choices(TEXTS, k=700))]
    sequence = [step() for _ in range(rng.randint(2, 4))]
    assert_same_ids(with_a_token_for_each_word(sequence, texts, seed % 4 == 0), texts, tmp_path)


POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
# All but the middle of the largest blocks, in which one character is like the next.
UNIFORM = [(0x3500, 0x9F00), (0xAD00, 0xD700), (0xD800, 0xF800), (0x17100, 0x18700)]
CHARACTERS = [
    chr(code)
    for code in [*range(0x20000), *range(0x20000, 0x110000, 97), *range(0xE0000, 0xE0200)]
    if not any(start <= code < end for start, end in UNIFORM)
]


def word_starts(pre_tokenizer, text, folder):
    """Where tokens start, by us and by Hugging Face, when each word is one unknown token."""
    theirs = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, unk_token="?"))
    theirs.pre_tokenizer = pre_tokenizer
    theirs.save(str(folder / "theirs.json"))
    spans = pairloom.load(folder / "theirs.json").encode_batch([text], details=True).spans
    return spans[:, 0].tolist(), [start for start, _ in theirs.encode(text).offsets]


@pytest.mark.parametrize(
    "step",
    [steps.BertPreTokenizer(), steps.Digits(), steps.UnicodeScripts(), steps.Whitespace()],
    ids=str,
)
def test_a_named_step_knows_every_character(step, tmp_path):
    ours, theirs = word_starts(step, "".join(CHARACTERS) + "a".join(CHARACTERS), tmp_path)
    assert ours == theirs


@pytest.mark.parametrize(
    "pattern",
    [f"[[:{name}:]]+" for name in POSIX.split()]
    + [r"\p{Punct}+", r"\p{Word}+", r"\p{Print}+", r"(?i)[^\p{Lu}]+", r"(?i)[a-zà-ĩа-я]+"],
)
def test_a_class_holds_the_characters_that_it_does_in_oniguruma(pattern, tmp_path):
    step = steps.Split(Regex(pattern), "isolated")
    ours, theirs = word_starts(step, "".join(CHARACTERS), tmp_path)
    assert ours == theirs


def test_a_fixed_length_of_zero_is_refused(tmp_path):
    file = json.loads(with_a_token_for_each_word([], ["a"]).to_str())
    file["pre_tokenizer"] = {"type": "FixedLength", "length": 0}
    (tmp_path / "zero.json").write_text(json.dumps(file))
    with pytest.raises(ValueError, match="FixedLength .* length 0"):
        pairloom.load(tmp_path / "zero.json")
