"""extend, prune and with_special_tokens."""

import random

import pytest
import shapes
import tokenizers
from generated_text import generated_texts
from samples import SPLITS, reference_of, sample, train_on, trained

import pairloom
from pairloom import Corpus, reference

pytestmark = pytest.mark.filterwarnings("ignore:no pair is left", "ignore:the corpus ran out")


def tables(tokenizer):
    plain = tokenizer if isinstance(tokenizer, reference.Tokenizer) else reference_of(tokenizer)
    return plain.vocab, plain.merges, plain.special_tokens


def assert_opens_in_tokenizers(tokenizer, texts, folder):
    tokenizer.save(folder / "tokenizer.json")
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    expected = [encoding.ids for encoding in theirs.encode_batch(texts)]
    for ours in [tokenizer, pairloom.load(folder / "tokenizer.json", on_unknown="skip")]:
        assert ours.encode_batch(texts, allowed_special="all").tolist() == expected


@pytest.mark.parametrize("alphabet", ["bytes", "chars"])
@pytest.mark.parametrize("split", ["o200k", "none"])
def test_training_then_extending_equals_training_further(alphabet, split):
    lines = sample("english").splitlines(keepends=True)
    options = {"split": split, "alphabet": alphabet, "special_tokens": ["<s>"]}
    extended = train_on(lines, 400, **options).extend(Corpus.from_texts(lines), 300)
    assert tables(extended) == tables(train_on(lines, 700, **options))


def test_a_word_that_many_threads_encode_is_extended_as_one():
    whole = [" ".join(random.Random(0).choices(sample("english").split(), k=20_000))]
    extended = train_on(whole, 300, split="none").extend(Corpus.from_texts(whole), 400, threads=3)
    assert tables(extended) == tables(train_on(whole, 700, split="none"))


@pytest.mark.parametrize("seed", range(40))
def test_extend_and_prune_equal_the_reference(seed):
    rng = random.Random(seed)
    first, second = (generated_texts(12, ["<s>", "abab"], seed + more) for more in (0, 1000))
    options = {"split": rng.choice(SPLITS), "alphabet": rng.choice(["bytes", "chars"])}
    fast = train_on(first, 330, unk_token="<s>", **options)
    plain = reference.train(first, 330, unk_token="<s>", **options)
    limits = {"min_frequency": rng.choice([1, 2]), "max_token_length": rng.choice([None, 4])}
    extended = fast.extend(Corpus.from_texts(second), 60, **limits)
    assert tables(extended) == tables(reference.extend(plain, second, 60, **limits))
    size = fast.vocab_size - rng.randrange(len(fast.merges))
    pruned = fast.prune(Corpus.from_texts(second), size)
    assert tables(pruned) == tables(reference.prune(plain, second, size))


def test_prune_names_the_sizes_it_cannot_give():
    with pytest.raises(ValueError, match="at least 258"):
        trained().prune({"text": 1}, 257)
    with pytest.warns(match="has 1500 tokens"):
        assert tables(trained().prune({"text": 1}, 2000)) == tables(trained())


def test_special_tokens_are_added_without_moving_an_id(tmp_path):
    old = pairloom.load(shapes.tokenizer_json("roberta"))
    new = old.with_special_tokens(["<|user|>", "<s>", "<|bot|>", "<|user|>"])
    size = old.vocab_size
    assert new.special_tokens == old.special_tokens | {"<|user|>": size, "<|bot|>": size + 1}
    assert new.encode("hi <|user|>") == old.encode("hi <|user|>")
    assert_opens_in_tokenizers(new, ["hi <|user|> <|bot|><mask>"], tmp_path)
    for refused in ["", "t", "Ġthe"]:
        with pytest.raises(ValueError, match="cannot be a special token"):
            old.with_special_tokens([refused])


@pytest.mark.parametrize(
    "add",
    [lambda new: train_on(["ab"], 300, special_tokens=new), trained().with_special_tokens],
)
def test_special_tokens_get_the_same_ids_in_every_run(add):
    names = [f"<{letter}>" for letter in "abcdefghijkl"]
    assert add(set(names)).special_tokens == add(names).special_tokens
    for mistake in ("<pad>", {"pad_token": "<pad>"}):
        with pytest.raises(TypeError, match="list of strings"):
            add(mistake)
