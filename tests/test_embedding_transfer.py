import numpy as np
import pytest
from samples import DATA
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import pairloom
from pairloom import Corpus, Embedding


def train(name, size, **options):
    return pairloom.train(DATA / f"{name}.txt", size, **options)


def test_rows_follow_their_tokens_and_new_ones_start_at_a_mean():
    old = train("english", 400, special_tokens=["<end>", "<pad>"], split="none")
    new = train("code", 420, special_tokens=["<pad>", "<new>"])
    embedding = Embedding(512, 8, dtype=np.float32, padding_idx=1)
    embedding.weight[400:] = 1000  # rows past the vocabulary take no part
    moved = embedding.transfer(old, new)

    assert (moved.weight.shape, moved.weight.dtype, moved.padding_idx) == ((420, 8), np.float32, 0)
    assert not moved.weight[0].any()
    np.testing.assert_allclose(moved.weight[1], embedding.weight[:400].mean(axis=0), atol=1e-6)
    fresh = 0
    for id in range(2, 420):
        token = new.token_bytes(id)
        if (old_id := old.token_to_id(token)) is not None:
            assert moved.weight[id].tobytes() == embedding.weight[old_id].tobytes()
        else:
            mean = embedding(old.encode(token)).mean(axis=0)
            np.testing.assert_allclose(moved.weight[id], mean, atol=1e-6)
            fresh += 1
    assert 50 < fresh < 162


def test_a_token_that_the_old_tokenizer_cannot_spell_starts_at_the_mean_row():
    old, new = (
        pairloom.train(Corpus.from_texts([text]), 3, alphabet="chars") for text in ("ab", "bc")
    )
    moved = Embedding.from_weight([[1.0], [2.0], [6.0]], padding_idx=0).transfer(old, new)
    assert moved.weight.ravel().tolist() == [2, 3, 3] and moved.padding_idx is None


def test_too_few_rows_are_refused():
    tokenizer = train("english", 300)
    with pytest.raises(ValueError, match="299 rows.* 300 ids"):
        Embedding(299, 2).transfer(tokenizer, tokenizer)


def built(model, pre_tokenizer, normalizer=None):
    theirs = Tokenizer(model)
    theirs.pre_tokenizer, theirs.normalizer = pre_tokenizer, normalizer
    return pairloom.load(theirs)


def numbered(tokens):
    return {token: id for id, token in enumerate(tokens.split())}


def wordpiece(tokens):
    model = models.WordPiece(numbered(f"[UNK] {tokens}"), unk_token="[UNK]")
    return built(model, pre_tokenizers.BertPreTokenizer(), normalizers.Lowercase())


def unigram(tokens):
    model = models.Unigram([(token, -1.0) for token in ["<unk>", *tokens.split()]], 0)
    return built(model, pre_tokenizers.Metaspace())


def with_word_ends(tokens, merges):
    model = models.BPE(numbered(tokens), merges, end_of_word_suffix="</w>")
    return built(model, pre_tokenizers.Whitespace())


def sources(old, new):
    """For each new token, the old tokens that its row is made of; None for all of them."""
    rows = Embedding.from_weight(np.eye(len(old))).transfer(old, new).weight
    return {
        new.token_bytes(id).decode(): None
        if row.all()
        else [old.token_bytes(each).decode() for each in np.flatnonzero(row)]
        for id, row in enumerate(rows)
    }


def test_wordpiece_keeps_the_start_of_a_word_apart_from_its_rest():
    old = wordpiece("# ### play ing s ##ing ##s x")
    assert sources(old, wordpiece("##s plays ##ings ings ##x Play ##")) == {
        "[UNK]": ["[UNK]"],
        "##s": ["##s"],
        "plays": ["play", "##s"],
        "##ings": ["##ing", "##s"],
        "ings": ["ing", "##s"],
        "##x": None,
        "Play": ["play"],
        "##": ["#"],
    }


def test_an_added_token_of_several_words_is_split_as_the_old_tokenizer_splits():
    old = wordpiece("new york ##er")
    new = old.with_added_tokens(["New Yorker"])
    assert sources(old, new)["new yorker"] == ["new", "york", "##er"]


def test_unigram_takes_its_best_spelling_and_never_the_unknown_token():
    found = sources(unigram("▁ ▁play play s p l a y"), unigram("▁plays plays 猫"))
    assert found == {
        "<unk>": ["<unk>"],
        " plays": [" play", "s"],
        "plays": ["play", "s"],
        "猫": None,
    }


def test_the_marks_of_a_word_are_translated_between_kinds_of_model():
    marked, spaced = wordpiece("play ##play s ##s , ##,"), unigram("▁play play ▁s s ,")
    assert list(sources(marked, spaced).values())[1:] == [
        ["play"],
        ["##play"],
        ["s"],
        ["##s"],
        [","],
    ]
    assert list(sources(spaced, marked).values())[1:5] == [[" play"], ["play"], [" s"], ["s"]]


def test_only_a_token_that_ends_a_word_is_spelled_with_the_suffix():
    old = with_word_ends("a b a</w> b</w>", [])
    new = with_word_ends("a b a</w> b</w> ab ab</w>", [("a", "b"), ("a", "b</w>")])
    found = sources(old, new)
    assert (found["ab"], found["ab</w>"]) == (["a", "b"], ["a", "b</w>"])
