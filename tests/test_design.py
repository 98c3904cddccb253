"""Weights, normalizers, roles, retraining and preserving."""

import json
import math
import random
import unicodedata

import pytest
import shapes
import tokenizers
from generated_text import generated_texts
from samples import DATA, sample, train_on, trained
from test_adapt import assert_opens_in_tokenizers, tables

import pairloom
from pairloom import Corpus, reference

pytestmark = pytest.mark.filterwarnings("ignore:no pair is left", "ignore:the corpus ran out")
ENGLISH, CHINESE = DATA / "english.txt", DATA / "chinese.txt"


@pytest.mark.parametrize("options", [{}, {"superwords": 0.2}, {"min_frequency": 9}])
def test_weights_equal_repeats_of_corpora_of_one_size(options):
    english, code = (sample(kind).encode()[:3000] for kind in ("english", "code"))
    corpora = [Corpus.from_texts([english]), Corpus.from_texts([code])]
    weighted = pairloom.train(corpora, 500, weights=[3, 1], **options)
    assert tables(weighted) == tables(train_on([english] * 3 + [code], 500, **options))


def test_weights_do_not_depend_on_sizes():
    def chinese_tokens(weights, english=ENGLISH):
        return pairloom.train([english, CHINESE], 600, weights=weights).count(sample("chinese"))

    assert chinese_tokens([1, 9]) < chinese_tokens([1, 1]) < chinese_tokens([9, 1])
    larger = Corpus.from_texts([sample("english")] * 50)
    assert chinese_tokens([1, 1], larger) == pytest.approx(chinese_tokens([1, 1]), rel=0.01)


def test_any_kind_of_corpus_takes_a_weight():
    expected = pairloom.train([ENGLISH, CHINESE], 500, weights=[0.5, 0.25])
    corpora = [pairloom.count_words(ENGLISH), {sample("chinese"): 1}, "not read.txt"]
    assert pairloom.train(corpora, 500, weights=(2, 1, 0)).merges == expected.merges


@pytest.mark.parametrize(
    "weights",
    [[1], [1, 2, 3], [0, 0], [-1, 2], [1, math.nan], [1, math.inf], "31", 3, {3, 1}, {0: 3, 1: 1}],
)
def test_wrong_weights_are_named(weights):
    with pytest.raises((ValueError, TypeError), match="weights"):
        pairloom.train([ENGLISH, CHINESE], 500, weights=weights)


@pytest.mark.parametrize("key", [str, lambda path: path, Corpus, lambda path: f"{path}*"])
def test_a_mapping_of_files_is_refused(key):
    with pytest.raises(ValueError, match=r"a mapping gives texts.*weights=\["):
        pairloom.train({key(ENGLISH): 1, key(CHINESE): 3}, 300)


def test_words_that_are_also_names_of_files_are_words(monkeypatch):
    monkeypatch.chdir(DATA.parent)
    assert len(pairloom.count_words({".": 1, "data": 2, "/": 3})) == 3
    with pytest.raises(ValueError, match="names a corpus"):
        pairloom.count_words({"data": 1, "docs": 3})


def test_a_normalizer_serves_training_and_encoding(tmp_path):
    text = "Café ﬁne CAFE\u0301 " * 20
    tokenizer = train_on([text], 270, normalizer=["NFKC", "lowercase"])
    normal = unicodedata.normalize("NFKC", text).lower()
    assert tokenizer.merges == train_on([normal], 270).merges
    assert tokenizer.decode(tokenizer.encode(text)) == normal
    assert_opens_in_tokenizers(tokenizer, [text], tmp_path)
    with pytest.raises(ValueError, match='unknown normalizer "NFX"'):
        train_on([text], 270, normalizer="NFX")


@pytest.mark.parametrize(
    ("roles", "tokens"),
    [
        ({"bos_token": "<s>", "eos_token": "</s>"}, ["<s>", "a", "</s>"]),
        ({"bos_token": "<s>", "eos_token": "<s>"}, ["<s>", "a", "<s>"]),
        ({"bos_token": "<s>"}, ["<s>", "a"]),
        ({"eos_token": "</s>", "pad_token": "<pad>"}, ["a", "</s>"]),
    ],
)
def test_begin_and_end_tokens_have_a_template_and_roles(roles, tokens, tmp_path):
    pairloom.train(ENGLISH, 300, special_tokens=["<x>"], **roles).save_pretrained(tmp_path)
    tokenizer = pairloom.load(tmp_path)
    assert tokenizer.tokenize("a") == tokens
    for role, token in roles.items():
        assert getattr(tokenizer, f"{role}_id") == tokenizer.special_tokens[token] > 0
    pair = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("a", "a")
    assert (pair.tokens, pair.type_ids) == (tokens * 2, [0] * len(tokens) + [1] * len(tokens))


@pytest.mark.parametrize("role", ["unk_token", "bos_token"])
def test_a_special_token_cannot_also_be_a_character(role, tmp_path):
    with pytest.raises(ValueError, match="also a character"):
        pairloom.train(pairloom.count_words({"a?b": 3}), 10, alphabet="chars", **{role: "?"})
    cut_out = pairloom.train({"a?b": 3}, 10, alphabet="chars", **{role: "?"})
    assert_opens_in_tokenizers(cut_out, ["a?b"], tmp_path)


def test_no_token_takes_the_name_of_a_special_token(tmp_path):
    tokenizer = train_on([" x x x"], 260, special_tokens=["Ġx"])
    assert (b" ", b"x") not in tokenizer.merges
    assert_opens_in_tokenizers(tokenizer, [" xĠx"], tmp_path)


@pytest.mark.parametrize("name", shapes.NAMES)
def test_retraining_keeps_everything_but_the_vocabulary(name, tmp_path):
    pairloom.load(shapes.tokenizer_json(name)).save_pretrained(tmp_path, eos_token="</s>")
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    old = pairloom.load(tmp_path).with_added_tokens(["zorb"])
    new = old.retrain(CHINESE, 600)
    assert (new.vocab_size, new.chat_template) == (600, "{{ messages }}")
    assert list(new.special_tokens) == list(old.special_tokens)
    assert new.eos_token_id == new.special_tokens["</s>"]
    assert new.tokenize("") == old.tokenize("")
    assert new.tokenize("zorb") == old.tokenize("zorb")
    assert new.count(sample("chinese")) < 0.5 * len(sample("chinese").encode())
    text = "Unseen 🧵\tzorb 123"
    assert new.decode(new.encode(text)) == old.decode(old.encode(text))
    files = [json.loads(tokenizer._snapshot()[0]) for tokenizer in (old, new)]
    for step in ("normalizer", "pre_tokenizer", "decoder"):
        assert files[0][step] == files[1][step]
    assert_opens_in_tokenizers(new, [text, sample("chinese"), "</s>a"], tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"split": "gpt2", "normalizer": "NFC", "bos_token": "<s>"},
        {"alphabet": "chars", "unk_token": "<u>"},
    ],
)
def test_retraining_equals_training_with_the_same_options(options):
    retrained = pairloom.train(CHINESE, 900, **options).retrain(ENGLISH, 400)
    assert retrained._snapshot() == pairloom.train(ENGLISH, 400, **options)._snapshot()


@pytest.mark.parametrize("name", shapes.NAMES)
def test_extending_preserves_the_ids_of_another_corpus(name):
    old = pairloom.load(shapes.tokenizer_json(name))
    kept = generated_texts(30, ["</s>", "    ", "🧵"], 1)
    corpus = Corpus.from_texts(generated_texts(100, ["</s", "    ", "🧵"], 2) + kept)
    free, careful = (
        old.extend(corpus, 200),
        old.extend(corpus, 200, preserve=Corpus.from_texts(kept)),
    )
    assert careful.vocab_size > old.vocab_size
    for allowed in ("all", ()):
        before = old.encode_batch(kept, allowed_special=allowed).tolist()
        assert careful.encode_batch(kept, allowed_special=allowed).tolist() == before
        assert free.encode_batch(kept, allowed_special=allowed).tolist() != before


@pytest.mark.parametrize("seed", range(10))
def test_preserving_equals_the_reference(seed):
    first, second, kept = (generated_texts(9, ["<s>", "abab"], seed + n) for n in (0, 100, 200))
    options = {"unk_token": "<s>", "alphabet": random.Random(seed).choice(["bytes", "chars"])}
    fast = train_on(first, 300, **options).extend(
        Corpus.from_texts(second), 50, preserve=Corpus.from_texts(kept)
    )
    plain = reference.extend(reference.train(first, 300, **options), second, 50, preserve=kept)
    assert tables(fast) == tables(plain)


@pytest.mark.parametrize("name", ["gpt2", "mistral"])
def test_added_words_always_match(name, tmp_path):
    old = pairloom.load(shapes.tokenizer_json(name))
    new = old.with_added_tokens(["zorb", "zorb", "织布机器"])
    assert (new.vocab_size, new.special_tokens) == (old.vocab_size + 2, old.special_tokens)
    assert new.encode("zorb") == [old.vocab_size]
    assert new.decode(new.encode("zorbloom")) == "zorbloom"
    assert_opens_in_tokenizers(new, ["zorbloom", "a zorb, azorb 织布机器"], tmp_path)


@pytest.mark.parametrize(
    ("token", "message"), [("", "empty"), ("é", "spells"), ("<s>", "already a special token")]
)
def test_a_word_that_cannot_be_added_is_named(token, message):
    with pytest.raises(ValueError, match=message):
        trained().with_special_tokens(["<s>"]).with_added_tokens([token])
