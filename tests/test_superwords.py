"""Tokens that span words: training them, and encoding with them."""

import gzip
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import tokenizers
from generated_text import generated_texts
from samples import DATA, KINDS, sample, train_on, trained
from test_adapt import tables

import pairloom
from pairloom import Corpus, _core, reference
from pairloom.training.counting import count_into

pytestmark = pytest.mark.filterwarnings("ignore:no pair is left", "ignore:the corpus ran out")
WORDS = ["the", "of", "loom", "a", "note:", "12345", "...", "织布", "\n", " ", "<s>", "it's"]
SAMPLES = [sample(kind) for kind in KINDS]


def sentences(seed, count):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=rng.randint(1, 40))) for _ in range(count)]


TEXTS = [
    *SAMPLES,
    *sentences(1, 30),
    *generated_texts(60, WORDS, 0),
    "of the " * 300,
    "." * 999,
    "",
]


@cache
def with_superwords(alphabet="bytes"):
    options = {"superwords": 0.4, "alphabet": alphabet, "unk_token": "<s>"}
    return train_on([*SAMPLES, *sentences(0, 50)], 1500, **options)


@pytest.mark.parametrize("seed", range(20))
def test_training_equals_the_reference(seed):
    rng = random.Random(seed)
    texts = sentences(seed, 10) + generated_texts(4, WORDS, seed)
    options = {
        "superwords": rng.choice([0.1, 0.25, 0.9]),
        "split": rng.choice(["o200k", "gpt2", "whitespace"]),
        "alphabet": rng.choice(["bytes", "chars"]),
        "special_tokens": rng.choice([[], ["<s>"]]),
        "min_frequency": rng.choice([1, 2]),
        "max_token_length": rng.choice([None, 9]),
    }
    fast, plain = train_on(texts, 350, **options), reference.train(texts, 350, **options)
    assert tables(fast) == tables(plain)
    for text in texts:
        assert fast.encode(text, allowed_special="all") == plain.encode(text, "all")


def test_tokens_span_up_to_four_words_and_never_a_colon():
    tokenizer = train_on(sentences(0, 50) * 3, 1000, superwords=0.6)
    tokens = [tokenizer.token_bytes(id) for id in range(tokenizer.vocab_size)]
    assert max(len(token.split()) for token in tokens) == 4
    assert not any(b": " in token for token in tokens)


def test_every_way_of_reading_gives_one_vocabulary(tmp_path):
    texts = sentences(0, 4000)
    (tmp_path / "a.jsonl.gz").write_bytes(
        gzip.compress("\n".join(json.dumps({"text": text}) for text in texts).encode())
    )

    def merges(corpus, **options):
        return pairloom.train(corpus, 500, superwords=0.4, **options).merges

    expected = merges(Corpus.from_texts(texts), threads=1)
    assert merges(Corpus.from_texts(iter(texts)), threads=7) == expected
    assert merges(tmp_path / "a.jsonl.gz", threads=3) == expected
    assert merges({text: texts.count(text) for text in set(texts)}) == expected
    with ThreadPoolExecutor(2) as executor:
        assert merges(Corpus.from_texts(iter(texts)), executor=executor) == expected
        assert merges(tmp_path / "a.jsonl.gz", executor=executor) == expected


def test_a_sample_comes_from_all_over_its_corpus_on_any_threads():
    """A corpus's sample follows its weight, so this one has room for a tenth of its text."""
    phrases = ["red wool ", "blue silk ", "grey flax ", "pink yarn "]
    texts = [phrase * 20 for phrase in phrases for _ in range(8000)]
    corpora = [Corpus.from_texts(texts), {"x y": 1}]
    results = [
        pairloom.train(corpora, 400, superwords=0.25, weights=[1, 200], threads=threads)
        for threads in (1, 5)
    ]
    assert results[0].merges == results[1].merges
    assert all(results[0].count(phrase * 20) < 20 for phrase in phrases)


@pytest.mark.parametrize("counts", [pairloom.count_words({"of the": 1}), {"of": 2, " the": 1}])
def test_word_counts_cannot_serve(counts):
    with pytest.raises(ValueError, match="word counts do not say"):
        pairloom.train(counts, 300, superwords=0.1)


@pytest.mark.parametrize("share", [-0.1, 1, 20, float("nan")])
def test_the_share_is_checked_before_any_reading(share):
    with pytest.raises(ValueError, match="superwords is a share"):
        pairloom.train("no such file.txt", 300, superwords=share)


def test_retraining_keeps_the_share():
    old = pairloom.train(DATA / "english.txt", 1000, superwords=0.3)
    new = old.retrain(Corpus.from_texts(sentences(0, 50)), 400)
    spanning = sum(len((left + right).split()) > 1 for left, right in new.merges)
    assert 60 < spanning <= 120


@pytest.mark.parametrize("counted", [False, True])
def test_extend_and_prune_equal_the_reference(counted):
    first = sentences(0, 10)
    fast, plain = train_on(first, 330, superwords=0.1), reference.train(first, 330, superwords=0.1)
    texts = {"looms": 3, " of": 2} if counted else sentences(1, 10)
    corpus = texts if counted else Corpus.from_texts(texts)
    assert tables(fast.extend(corpus, 30)) == tables(reference.extend(plain, texts, 30))
    assert tables(fast.prune(corpus, 290)) == tables(reference.prune(plain, texts, 290))


@pytest.mark.parametrize("make", [with_superwords, lambda: trained("none")])
def test_adapting_keeps_a_sample_and_no_counts_where_words_are_phrases(make):
    counter = _core.training.Counter.for_model(make()._model, "pruning")
    count_into(counter, Corpus.from_texts(sentences(0, 50)), threads=None, progress=False)
    assert (len(counter), counter.sample_bytes) == (0, 128 << 20)
    design = _core.training.Design.like(make()._model, 400, _core.training.Limits(1, None))
    assert design.counter(0.5).sample_bytes == 64 << 20
    assert _core.training.Counter.for_model(trained()._model, "pruning").sample_bytes is None


def test_tokens_span_signs_and_line_ends_but_no_number():
    line = "if (x) {\n\treturn 1234;\n}\n"
    tokenizer = train_on([line * 9], 400, superwords=0.3)
    assert tokenizer.tokenize(line)[:3] == ["if (x) {\n\treturn ", "123", "4"]


def test_plain_training_under_the_same_split_has_no_limit_of_words():
    tokenizer = train_on(["a b c d e: f"], 300, split=pairloom.Regex(r"\p{N}{1,3}"))
    assert tokenizer.count("a b c d e: f") == 1


def test_retraining_keeps_the_authors_split(tmp_path):
    old, _ = reshaped("authors' split", tmp_path)
    new = old.retrain(Corpus.from_texts(sentences(0, 50)), 400)
    old_file, new_file = (json.loads(each._snapshot()[0]) for each in (old, new))
    assert new_file["pre_tokenizer"] == old_file["pre_tokenizer"]
    assert max(len((left + right).split()) for left, right in new.merges) == 4


def reshaped(change, folder):
    """A file as someone else might have made it, in pairloom and in tokenizers."""
    file = json.loads(with_superwords("chars" if change == "chars" else "bytes")._snapshot()[0])
    model, rng = file["model"], random.Random(0)
    if change == "no split":
        file["pre_tokenizer"] = file["pre_tokenizer"]["pretokenizers"][-1]
    elif change == "authors' split":
        pattern = r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]{2,}[\r\n/]*| +(?!\S)"
        file["pre_tokenizer"]["pretokenizers"][0]["pattern"] = {"Regex": pattern}
    elif change == "ignore_merges":
        model["ignore_merges"] = True
        model["merges"] = [merge for merge in model["merges"] if rng.random() < 0.9]
    elif change == "out of order":
        for _ in range(60):
            moved = model["merges"].pop(rng.randrange(len(model["merges"])))
            model["merges"].insert(rng.randrange(len(model["merges"])), moved)
    elif change == "listed twice":
        model["merges"] += rng.sample(model["merges"], 60)
    elif change == "every way to a token":
        vocab = model["vocab"]
        ways = ([token[:at], token[at:]] for token in vocab for at in range(1, len(token)))
        model["merges"] = [way for way in ways if way[0] in vocab and way[1] in vocab]
    (folder / "tokenizer.json").write_text(json.dumps(file))
    path = str(folder / "tokenizer.json")
    return pairloom.load(path), tokenizers.Tokenizer.from_file(path)


@pytest.mark.parametrize(
    "change",
    [
        *("none", "chars", "no split", "authors' split", "ignore_merges"),
        *("out of order", "listed twice", "every way to a token"),
    ],
)
def test_encoding_equals_tokenizers(change, tmp_path):
    ours, theirs = reshaped(change, tmp_path)
    tokens = [ours.decode([id]) for id in range(ours.vocab_size)]
    texts = [*TEXTS, *tokens, "".join(TEXTS) * 3]
    expected = [encoding.ids for encoding in theirs.encode_batch(texts)]
    for _ in ("with an empty cache", "with a full one"):
        assert ours.encode_batch(texts, allowed_special="all").tolist() == expected
    assert [ours.count(text, allowed_special="all") for text in texts] == list(map(len, expected))
    cut = ours.encode_batch(texts, allowed_special="all", max_length=7).tolist()
    assert cut == [ids[:7] for ids in expected]


def test_bytes_that_are_not_text_encode_as_plain_merging_does():
    tokenizer, rng = with_superwords(), random.Random(0)
    vocab, merges, special = tables(tokenizer)
    plain = reference.Tokenizer(vocab, merges, reference.training.SUPERWORD_SPLIT, "bytes", special)
    whole = " ".join(TEXTS).encode()
    for _ in range(100):
        text = b"".join(whole[rng.randrange(len(whole)) :][:20] for _ in range(5))
        assert tokenizer.encode(text) == plain.encode(text)


def test_dropout_reaches_every_merge():
    tokenizer, text = with_superwords(), sample("english")
    assert len(tokenizer.encode(text, dropout=1.0)) == len(text.encode())
    assert tokenizer.encode(text, dropout=1e-12, seed=0) == tokenizer.encode(text)
    sampled = tokenizer.encode(text, dropout=0.2, seed=0)
    assert len(sampled) > tokenizer.count(text) and tokenizer.decode(sampled) == text


@pytest.mark.parametrize("pattern", [None, r"[^\n]+|\n+", r"\p{N}"])
def test_a_long_text_with_few_word_ends_keeps_its_ids_spans_and_words(pattern, tmp_path):
    """Such a text is cut at seams, for pages and for threads."""
    text = re.sub(r"[\d\n]", " ", sample("english")) * 40 + "12\n织布 the end"
    if pattern is None:
        ours = with_superwords()
    else:
        file = json.loads(trained()._snapshot()[0])
        file["pre_tokenizer"]["pretokenizers"][0]["pattern"] = {"Regex": pattern}
        (tmp_path / "lines.json").write_text(json.dumps(file))
        ours = pairloom.load(tmp_path / "lines.json")
    expected = tokenizers.Tokenizer.from_str(ours._snapshot()[0].decode()).encode(text)
    assert ours.encode(text, threads=3) == expected.ids
    assert ours.count(text, threads=3) == len(expected.ids)
    assert ours.encode(text, max_length=9000) == expected.ids[:9000]
    batch = ours.encode_batch([text], details=True, threads=3)
    assert batch.word_ids.tolist() == expected.word_ids
    assert list(map(tuple, batch.spans.tolist())) == expected.offsets
