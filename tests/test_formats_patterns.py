"""A pattern splits here as it does in the library that it comes from or goes to."""

import json

import pytest
import tiktoken
import tokenizers
from generated_text import generated_texts
from tiktoken_ext.openai_public import r50k_pat_str

import pairloom
from benchmarks.inputs import PATTERNS

TEXTS = [text for text in generated_texts(400) if text]
NANOCHAT = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,2}"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*|\s*[\r\n]|\s+(?!\S)|\s+"
)
IN_BOTH_DIALECTS = [
    r"\p{N}{1,3}+",
    r"\d{2}?\D",
    r"^.|..$",
    r"\A..|.\z",
    r"\w+",
    r"[\w.]+|\W{2}",
    r"\b.",
    r"\B..",
    r"\h+",
    r"(?i:'s|'ll|the)",
    r"(?i)http|[a-e]+",
    r"\d{1,3}(?=(?:\d{3})*\b)",
    r"(?=(\d{3})+(?!\d))",
    r"[\p{L}&&[^\p{Han}]]+|\p{Han}|\p{Devanagari}+",
    r" ?[^(\s|[.,!?…。，、।۔،])]+",
    r"(?<=\s)\S+?\p{L}|[\-\]\\]|\x{1F989}|\u3000",
    NANOCHAT,
    r"(?i)'s|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,2}",
    r"(?i:é|[а-я]+|[^\s\p{Ll}]{2})",
    r"\p{Nd}{1,510}(?=(?>\p{Nd}{510})*(?:\P{Nd}|$))|\G\p{Nd}{510}",
    r"\A\p{L}{3}|\G\p{L}{3}",
    r"[()]|([!?.\- ])\1*",
    r"(?i: ?(?:[jtmsl]['’]|jusqu['’])|['’][stmd])| (?!\h?\p{N})\h?(?:\p{L}\p{M}*)+",
    r"(\[[^\]]+]|Br?|\(|\\|\/|>>?|\%[0-9]{2}|[0-9])",
    r"(?<!\n)^ |(?<=[\u0980-\u09ff]):",
    r"[[:space:]]+|[[:alpha:]_]+|[^[:^punct:]!]",
]
ONLY_IN_ONIGURUMA = [r"(?m:..)", r"(?mi)a.", r"\p{^L}\P{^Alnum}", r"\R|.\Z", r"(?i)\p{Lu}+"]
ONLY_IN_TIKTOKEN = [
    r"(?m)^.|.$",
    r"(?s)..",
    r"[[:alpha:]]+|[[:punct:]]",
    r"(?x) \pL+ \d  # a comment",
    r"(?i)\p{Ll}+|ss",
    r"[\p{L}--a-z]+|\xa0",
    r"(?:^| )+\w|\z{,2}#|()?e|((?=t))+.",
]


def whole_words(split):
    """Trained until no pair is left, so that each word is one token."""
    with pytest.warns(UserWarning):
        return pairloom.train(dict.fromkeys(TEXTS, 1), 1_000_000, split=split)


def assert_same_words(ours, theirs):
    for text in TEXTS:
        words = [text[start:end] for _, (start, end) in theirs.pre_tokenizer.pre_tokenize_str(text)]
        assert [ours.decode([id]) for id in ours.encode(text)] == words, text


@pytest.mark.parametrize("pattern", IN_BOTH_DIALECTS + ONLY_IN_TIKTOKEN)
def test_a_saved_pattern_splits_the_same_in_hugging_face(pattern, tmp_path):
    ours = whole_words(pairloom.Regex(pattern))
    ours.save(tmp_path / "saved.json")
    assert_same_words(ours, tokenizers.Tokenizer.from_file(str(tmp_path / "saved.json")))
    again = pairloom.load(tmp_path / "saved.json")
    assert again.encode_batch(TEXTS).tolist() == ours.encode_batch(TEXTS).tolist()


# tiktoken drops the character after an empty match, so the bare look-ahead is left out.
@pytest.mark.parametrize(
    "pattern", [p for p in IN_BOTH_DIALECTS + ONLY_IN_TIKTOKEN if p[:4] != "(?=("]
)
def test_a_regex_splits_as_in_tiktoken(pattern):
    pattern += "\n|[\\s\\S]" if pattern.startswith("(?x)") else r"|[\s\S]"
    ours = whole_words(pairloom.Regex(pattern))
    ranks = {ours.token_bytes(id): id for id in range(ours.vocab_size)}
    theirs = tiktoken.Encoding("t", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    for text in TEXTS:
        assert ours.encode(text) == theirs.encode(text), text


def file_with(pattern, path):
    """A tokenizer in which each word that Hugging Face finds is a token."""
    theirs = tokenizers.Tokenizer(tokenizers.models.BPE())
    theirs.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(pattern), "isolated")
    words = {word for text in TEXTS for word, _ in theirs.pre_tokenizer.pre_tokenize_str(text)}
    words = sorted(words | set("".join(TEXTS)))
    file = json.loads(theirs.to_str())
    file["model"] |= {"vocab": {word: id for id, word in enumerate(words)}, "ignore_merges": True}
    path.write_text(json.dumps(file))
    return theirs


@pytest.mark.parametrize("pattern", IN_BOTH_DIALECTS + ONLY_IN_ONIGURUMA)
def test_a_loaded_pattern_splits_as_in_hugging_face(pattern, tmp_path):
    theirs = file_with(pattern, tmp_path / "theirs.json")
    ours = pairloom.load(tmp_path / "theirs.json")
    assert_same_words(ours, theirs)
    ours.save(tmp_path / "saved.json")
    assert_same_words(ours, tokenizers.Tokenizer.from_file(str(tmp_path / "saved.json")))


@pytest.mark.parametrize(
    "pattern",
    [r"(?x) a", r"(?i)[ß]", r"a(?i)b|c", r"(?i:ss)", r"\xc3\xa9", r"(.)\1", r"\X", r"a\G"],
)
def test_what_oniguruma_reads_in_its_own_way_is_refused(pattern, tmp_path):
    file_with(pattern, tmp_path / "theirs.json")
    with pytest.raises(ValueError, match="in the pattern .* is not supported"):
        pairloom.load(tmp_path / "theirs.json")


@pytest.mark.parametrize(
    "pattern, message",
    [
        (r"(.)\1", "back-reference"),
        ("(", "not valid"),
        (r"(?<=\ba)b", "inside a look-behind"),
        ("a{1,100001}", "repeat count"),
    ],
)
def test_a_regex_that_could_not_be_saved_is_refused_before_training(pattern, message):
    with pytest.raises(ValueError, match=message):
        pairloom.train({"ab": 1}, 257, split=pairloom.Regex(pattern))


@pytest.mark.parametrize(
    "name, pattern",
    [
        ("gpt2", r50k_pat_str),
        ("gpt2", r"'s|'t|'re|'ve|'m|'ll|'d| ?[\p{L}]+| ?[\p{N}]+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"),
        ("llama3", NANOCHAT.replace("{1,2}", "{1,3}")),
        ("llama3", PATTERNS["llama3"].replace(r"\p{L}\p{N}", r"\p{Number}\pL")),
        ("cl100k", NANOCHAT.replace("{1,2}", "{1,3}+").replace(r"|\s*", r"|\s++$|\s*")),
        ("qwen2", NANOCHAT.replace("{1,2}", "")),
        ("o200k", f"({PATTERNS['o200k']})"),
    ],
)
def test_a_known_pattern_is_recognized_however_it_is_spelled(name, pattern, tmp_path):
    for file, split in [("named", name), ("spelled", pairloom.Regex(pattern))]:
        pairloom.train({"ab": 1}, 257, split=split).save(tmp_path / file)
    assert (tmp_path / "named").read_bytes() == (tmp_path / "spelled").read_bytes()


def test_runs_of_two_million_characters():
    ours = pairloom.train({"   ": 1}, 257, split=pairloom.Regex(NANOCHAT))
    assert ours.count(" " * 2_000_001 + "z") == 1_000_002
    assert ours.count("w" * 2_000_000) == 2_000_000
