"""count, spans, max_length, pad, streaming and dropout."""

import random

import numpy as np
import pytest
from generated_text import generated_texts
from samples import sample, train_on, trained, unmerged
from test_chunks import MODELS, model


def test_each_part_of_a_character_spans_all_of_it():
    spans = unmerged().spans("ñ🦉字!")
    assert spans.tolist() == [[0, 1]] * 2 + [[1, 2]] * 4 + [[2, 3]] * 3 + [[3, 4]]
    assert unmerged().spans("ñ!".encode()).tolist() == [[0, 1], [1, 2], [2, 3]]
    assert unmerged().spans("").shape == (0, 2)


def test_spans_around_unknown_characters():
    tokenizer = train_on(["xy"], 4, alphabet="chars", unk_token="<unk>", split="none")
    assert tokenizer.spans("x字🦉xy").tolist() == [[0, 1], [1, 2], [2, 3], [3, 5]]


@pytest.mark.parametrize("name", MODELS)
def test_all_calls_agree_on_the_tokens(name):
    tokenizer = model(name)
    texts = [*generated_texts(150, list(tokenizer.special_tokens)), sample("code") * 3]
    for options in [{}, {"allowed_special": "all"}, {"max_length": 5}, {"dropout": 0.3, "seed": 1}]:
        for text in texts:
            ids, spans = tokenizer.encode(text, **options), tokenizer.spans(text, **options)
            assert tokenizer.encode_batch([text], **options).tolist() == [ids]
            assert tokenizer.count(text, **options) == len(ids) == len(spans)
            assert len(tokenizer.tokenize(text, **options)) == len(ids)
            assert ((spans[:, 0] <= spans[:, 1]) & (spans[:, 1] <= len(text))).all()


def test_max_length_must_have_room_for_the_template():
    with pytest.raises(ValueError, match="template"):
        model("roberta").encode("abc", max_length=1)


def test_max_length_keeps_the_template():
    tokenizer, texts = model("roberta"), ["", "one", sample("english") * 9]
    for length in [2, 3, 50, 10**6]:
        expected = [[*tokenizer.encode(text)[:-1][: length - 1], 2] for text in texts]
        assert [tokenizer.encode(text, max_length=length) for text in texts] == expected
        assert tokenizer.encode_batch(texts, max_length=length).tolist() == expected


def test_pad():
    batch, (a, b) = unmerged().encode_batch(["ab", "", "b"]), unmerged().encode("ab")
    ids, mask = batch.pad(-1)
    assert (ids.tolist(), mask.tolist()) == ([[a, b], [-1, -1], [b, -1]], [[1, 1], [0, 0], [1, 0]])
    assert ids.dtype == mask.dtype == np.int64
    assert batch.pad(0, 3, side="left")[0].tolist() == [[0, a, b], [0, 0, 0], [0, 0, b]]
    assert unmerged().encode_batch([]).pad(0)[0].shape == (0, 0)
    with pytest.raises(ValueError, match="max_length"):
        batch.pad(0, 1)


@pytest.mark.parametrize(
    ("data", "steps"),
    [
        (b"\xf0\x9f\xa6\x89", ["", "", "", "🦉", ""]),
        (b"\xe5\xadA", ["", "", "\ufffdA", ""]),
        ("\ufffd".encode(), ["", "", "\ufffd", ""]),
        (b"\xf0\x9f", ["", "", "\ufffd"]),
        (b"\xff\xed\xa0", ["\ufffd", "", "\ufffd\ufffd", ""]),
    ],
)
def test_a_stream_holds_back_only_unfinished_characters(data, steps):
    stream = unmerged().decode_stream()
    assert [*map(stream.step, unmerged().encode(data)), stream.flush()] == steps


@pytest.mark.parametrize("name", ["trained", "mistral"])
def test_a_stream_adds_up_to_decode(name):
    tokenizer, rng = model(name), random.Random(0)
    for skip in [False, True] * 100:
        ids = rng.choices(range(400), k=rng.randrange(12))
        stream = tokenizer.decode_stream(skip_special_tokens=skip)
        text = "".join(map(stream.step, ids)) + stream.flush()
        assert text == tokenizer.decode(ids, skip_special_tokens=skip)


def test_dropout_is_fixed_by_its_seed():
    tokenizer, texts = trained(), [sample("english")] * 6
    one, two, other = (
        tokenizer.encode_batch(texts, dropout=0.4, seed=seed, threads=threads).tolist()
        for seed, threads in [(1, 1), (1, 2), (2, 2)]
    )
    assert one == two != other
    assert one[0] != one[1]
    assert tokenizer.decode_batch(one) == texts
    assert tokenizer.count(texts[0]) < len(one[0]) < len(texts[0].encode())
    assert tokenizer.count(texts[0], dropout=1.0) == len(texts[0].encode())


def test_dropout_without_a_seed_differs_from_call_to_call():
    first, second = (trained().encode(sample("english"), dropout=0.4) for _ in range(2))
    assert first != second
