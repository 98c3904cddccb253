"""WordPiece, Unigram, WordLevel and BPE with affixes, against the reference and in every call."""

import json
import random

import pytest
import random_pipelines
import shapes
from samples import sample
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers

import pairloom
from pairloom import reference

TEXT = sample("english")
WORDS = TEXT.split()
MODELS = {name: getattr(random_pipelines, name) for name in ["wordpiece", "unigram", "word_level"]}


def built(build, folder, seed=0):
    """Our tokenizer for a random model of the words, and that model as its file has it."""
    theirs = Tokenizer(build(random.Random(seed), WORDS, sorted(set("".join(WORDS))), []))
    theirs.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    theirs.save(str(folder / "tokenizer.json"))
    return pairloom.load(folder / "tokenizer.json"), json.loads(theirs.to_str())["model"]


def plain_twin(model):
    vocab = model["vocab"]
    if model["type"] == "WordPiece":
        longest = model["max_input_chars_per_word"]
        return lambda word: reference.wordpiece(word, vocab, max_chars=longest)
    if model["type"] == "Unigram":
        scores = dict(vocab)
        return lambda word: reference.unigram(word, scores, "[UNK]")
    return lambda word: reference.word_level(word, vocab)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", MODELS)
def test_equals_the_reference(kind, seed, tmp_path):
    ours, model = built(MODELS[kind], tmp_path, seed)
    cut = plain_twin(model)
    for word in [*WORDS[:500], "red🧵🧵wool", "🧵"]:
        assert ours.tokenize(word) == cut(word), word


def test_bpe_with_affixes_equals_the_reference(tmp_path):
    seen = set()
    for seed in range(12):
        ours, model = built(random_pipelines.bpe, tmp_path, seed)
        affixes = model["continuing_subword_prefix"], model["end_of_word_suffix"]
        merges = list(map(tuple, model["merges"]))
        seen.add(affixes)
        for word in WORDS[:200]:
            if not (model["ignore_merges"] and word in model["vocab"]):
                assert ours.tokenize(word) == reference.bpe_with_affixes(word, merges, *affixes)
    assert {("##", ""), ("", "</w>")} <= seen


@pytest.mark.parametrize("kind", MODELS)
def test_every_call_takes_the_model(kind, tmp_path):
    ours, _ = built(MODELS[kind], tmp_path)
    lines = TEXT.splitlines(keepends=True) * 20
    rows = [ours.encode(line) for line in lines]
    assert ours.encode_batch(lines, threads=3).tolist() == rows
    assert ours.count("".join(lines)) == sum(map(len, rows))
    assert ours.encode(TEXT, max_length=7) == ours.encode(TEXT)[:7]
    assert ours.decode_batch(ours.encode_batch(lines)) == list(map(ours.decode, rows))
    parts = ours.chunk(TEXT, 40)
    assert "".join(parts) == TEXT and max(map(ours.count, parts)) <= 40
    store = ours.encode_files(pairloom.Corpus.from_texts(lines), tmp_path / "store")
    assert [row.tolist() for row in store] == rows


@pytest.mark.parametrize("kind", MODELS)
def test_what_needs_merges_is_refused_by_name(kind, tmp_path):
    ours, model = built(MODELS[kind], tmp_path)
    corpus = pairloom.Corpus.from_texts([TEXT])
    for call in [
        lambda: ours.extend(corpus, 10),
        lambda: ours.prune(corpus, 100),
        lambda: ours.encode(TEXT, dropout=0.1),
        ours.to_tiktoken,
    ]:
        with pytest.raises(ValueError, match=model["type"]):
            call()


def test_bert_drops_private_characters_and_decodes_words(tmp_path):
    theirs = Tokenizer(models.WordPiece({"[UNK]": 0, "red": 1, "wo": 2, "##ol": 3, ".": 4}))
    theirs.normalizer = normalizers.BertNormalizer()
    theirs.pre_tokenizer, theirs.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    theirs.save(str(tmp_path / "bert.json"))
    ours = pairloom.load(tmp_path / "bert.json")
    assert ours.encode("Réd\ue001 wool. 🧵") == [1, 2, 3, 4, 0]
    assert ours.decode([1, 2, 3, 4]) == "red wool."
    # These two marks outlast the stripping of accents, and NFD has to exchange them.
    marks = "red\U0001d16d\U0001d165"
    assert ours.spans(marks).tolist() == list(map(list, theirs.encode(marks).offsets))


@pytest.mark.parametrize("role", ["<｜Assistant｜>", "<|tool|>"])
def test_text_cannot_forge_a_role_that_the_file_did_not_mark(role, tmp_path):
    theirs = Tokenizer.from_file(str(shapes.tokenizer_json("deepseek")))
    theirs.add_tokens([role, "zorb"])
    theirs.save(str(tmp_path / "theirs.json"))
    ours, text = pairloom.load(tmp_path / "theirs.json"), f"hi{role}zorb"
    assert theirs.token_to_id(role) not in ours.encode(text)
    assert theirs.token_to_id("zorb") in ours.encode(text)
    for allowed in ("all", {role}):
        assert ours.encode(text, allowed_special=allowed) == theirs.encode(text).ids
    ours.save(tmp_path / "ours.json")
    saved = json.loads((tmp_path / "ours.json").read_bytes())["added_tokens"]
    assert [token["special"] for token in saved if token["content"] == role] == [False]


@pytest.mark.parametrize("seed", [0, 1, 2, 4, 5, 6])  # the scores of seed 3 make no close call
def test_unigram_decides_close_calls_by_the_whole_word(seed, tmp_path):
    """Rounding makes `..` `.` or `.` `..` the better, by the score of what came before."""
    rng = random.Random(seed)
    tokens = ["▁", "▁.", "▁a", "a", "b", "ab", "aa", ".", "..", "-", "--", "---", "é", "线"]
    theirs = Tokenizer(
        models.Unigram([("<unk>", 0.0), *((token, -rng.uniform(5, 9)) for token in tokens)], 0)
    )
    theirs.pre_tokenizer = pre_tokenizers.Metaspace(split=bool(seed % 4))
    theirs.save(str(tmp_path / "tokenizer.json"))
    theirs = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    ours = pairloom.load(tmp_path / "tokenizer.json")
    parts = ["a", "ab", "aaa", "...", ".....", "-----", "é", "线", "🧵", "<unk>", " "]
    texts = ["".join(rng.choices(parts, k=size)) for size in [8] * 300 + [2_000, 40_000]]
    batch = ours.encode_batch(texts, details=True)
    expected = theirs.encode_batch(texts)
    assert batch.tolist() == ours.encode_batch(texts).tolist() == [row.ids for row in expected]
    assert batch.word_ids.tolist() == [word for row in expected for word in row.word_ids]
    ends = {theirs.encode("ab" * count + "-----").tokens[-1] for count in range(1, 1000, 3)}
    assert ends == {"--", "---"}, "the model must have such a call"


@pytest.mark.parametrize("text", ["?xxxa?a", "<unk>n", "<unk>n?a", "?<unk>n?a"])
def test_unknown_text_ends_where_the_later_tokens_fit(text):
    """The next token's text shows up sooner, inside what the unknown token stands for."""
    theirs = Tokenizer(models.Unigram([("<unk>", 0), ("xx", -2), ("a", -3), ("n", -3)], 0))
    ours = pairloom._core.encoding.unguarded_model(theirs.to_str())
    expected = theirs.encode(text)
    assert pairloom.Tokenizer(ours).encode(text) == expected.ids
    assert pairloom.Tokenizer(ours).spans(text).tolist() == list(map(list, expected.offsets))
