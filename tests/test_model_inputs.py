"""Pairs, truncation, windows and details of `encode_batch`, against tokenizers."""

import pickle
import random
from functools import cache

import numpy as np
import pyarrow
import pytest
import shapes
import tokenizers
from differences import first_difference
from random_pipelines import random_tokenizer
from samples import KINDS, sample
from tokenizers import processors

import pairloom

CLS, SEP = ("<s>", 0), ("</s>", 2)


def template(single, pair):
    return processors.TemplateProcessing(single, pair, [CLS, SEP])


def trimming(add_prefix_space):
    return processors.ByteLevel(add_prefix_space=add_prefix_space, trim_offsets=True)


POST_PROCESSORS = {
    "bert": processors.BertProcessing(SEP, CLS),
    "roberta-prefix": processors.RobertaProcessing(SEP, CLS, add_prefix_space=True),
    "roberta-untrimmed": processors.RobertaProcessing(SEP, CLS, trim_offsets=False),
    "trimming": trimming(True),
    "xlnet": template("$A:0 </s>:0 <s>:2", "$A:0 </s>:0 $B:1 </s>:1 <s>:2"),
    "second-first": template("<s>:1 $A:3", "$B:0 </s>:0 $A:1"),
    "sequence": processors.Sequence(
        [trimming(False), trimming(True), template("<s> $A", "<s> $A <s>:1 $B:1")]
    ),
}
NAMES = [*shapes.NAMES, *POST_PROCESSORS]


@cache
def both(name):
    """The same tokenizer in pairloom, where it has been saved and read again, and in tokenizers."""
    shape = name if name in shapes.NAMES else "roberta"
    theirs = tokenizers.Tokenizer.from_file(str(shapes.tokenizer_json(shape)))
    if name not in shapes.NAMES:
        theirs.post_processor = POST_PROCESSORS[name]
    theirs.add_tokens([tokenizers.AddedToken("zorb", rstrip=True, normalized=False)])
    ours = pairloom.Tokenizer(pairloom._core.formats.from_json(theirs.to_str().encode(), True))
    return pickle.loads(pickle.dumps(ours)), theirs


def random_text(rng, longest=120):
    source = sample(rng.choice(KINDS))
    start = rng.randrange(len(source))
    text = source[start : start + rng.choice([0, 3, longest // 4, longest])]
    for _ in range(rng.randrange(3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice([" ", "  ", " <mask>", "</s>", "zorb  ", "é🧵"]) + text[at:]
    return text


def rows_of(batch):
    def split(column):
        return [row.tolist() for row in np.split(column, batch.offsets[1:-1])]

    columns = [batch.ids, batch.type_ids, batch.spans, batch.word_ids]
    return list(zip(batch.sources.tolist(), *map(split, columns), strict=True))


def their_rows(theirs, texts, pairs=None, *, max_length=None, stride=None, **options):
    theirs.no_truncation()
    if max_length is not None:
        theirs.enable_truncation(
            max_length,
            stride=stride or 0,
            strategy=options.get("truncation", "longest_first"),
            direction=options.get("truncation_side", "right"),
        )
    encodings = theirs.encode_batch(
        list(zip(texts, pairs, strict=True)) if pairs else texts,
        is_pretokenized=options.get("is_split_into_words", False),
        add_special_tokens=options.get("add_special_tokens", True),
    )
    return [
        (
            source,
            row.ids,
            row.type_ids,
            [list(span) for span in row.offsets],
            [-1 if word is None else word for word in row.word_ids],
        )
        for source, encoding in enumerate(encodings)
        for row in [encoding, *(encoding.overflowing if stride is not None else [])]
    ]


def random_call(rng):
    options = {
        "is_split_into_words": rng.random() < 0.2,
        "add_special_tokens": rng.random() < 0.8,
        "max_length": rng.choice([None, 8, 9, 20, 33]),
        "truncation": rng.choice(["longest_first", "longest_first", "only_first", "only_second"]),
        "truncation_side": rng.choice(["left", "right"]),
    }
    options["stride"] = options["max_length"] and rng.choice([None, None, 0, 1])
    count, longest = rng.randint(1, 4), 120 if options["stride"] is not None else 600

    def texts():
        whole = [random_text(rng, longest) for _ in range(count)]
        return [text.split(" ") for text in whole] if options["is_split_into_words"] else whole

    return texts(), texts() if rng.random() < 0.5 else None, options


@pytest.mark.parametrize("name", NAMES)
def test_random_calls_equal_tokenizers(name):
    (ours, theirs), rng, compared = both(name), random.Random(name), 0
    for _ in range(150):
        texts, pairs, options = random_call(rng)
        try:
            batch = ours.encode_batch(texts, pairs, details=True, allowed_special="all", **options)
        except ValueError as error:
            if "stride must be less" not in str(error):  # there, tokenizers panics
                with pytest.raises(Exception, match="Truncation error"):
                    their_rows(theirs, texts, pairs, **options)
            continue
        expected = their_rows(theirs, texts, pairs, **options)
        assert first_difference(rows_of(batch), expected) is None, (texts, pairs, options)
        plain = ours.encode_batch(texts, pairs, allowed_special="all", **options)
        assert plain.tolist() == batch.tolist()
        compared += 1
    assert compared > 80


@pytest.mark.parametrize("seed", range(40))
def test_word_ids_of_random_tokenizers_equal_tokenizers(seed):
    theirs, texts = random_tokenizer(seed)
    ours = pairloom.Tokenizer(pairloom._core.formats.from_json(theirs.to_str().encode(), True))
    for options in [{}, {"max_length": 4}]:
        batch = ours.encode_batch(texts, details=True, allowed_special="all", **options)
        expected = their_rows(theirs, texts, **options)
        assert [row[-1] for row in rows_of(batch)] == [row[-1] for row in expected]


@pytest.mark.parametrize("threads", [1, 3])
def test_word_ids_start_afresh_in_each_long_text(threads):
    """Blocks end both inside these texts and between them."""
    ours, texts = both("roberta")[0], ["wool " * count for count in range(1_000, 5_000, 97)]
    rows = [ours.encode_batch([text], details=True).word_ids for text in texts]
    batch = ours.encode_batch(texts, details=True, threads=threads)
    assert np.array_equal(batch.word_ids, np.concatenate(rows))


def test_an_arrow_column_counts_spans_in_characters():
    ours, texts = both("roberta")[0], ["é 🧵  <mask> wool", "plain", ""]
    options = {"details": True, "allowed_special": "all"}
    column = pyarrow.array(texts)
    assert rows_of(ours.encode_batch(column, column, **options)) == rows_of(
        ours.encode_batch(texts, texts, **options)
    )
    assert ours.encode_batch(column).tolist() == ours.encode_batch(texts).tolist()


@pytest.mark.parametrize("name", shapes.NAMES)
@pytest.mark.parametrize("threads", [1, 5])
def test_details_go_on_across_the_parts_of_a_long_text(name, threads):
    ours, theirs = both(name)
    texts = ["short", "zorb ".join(map(sample, KINDS)) * 2, "", sample(KINDS[0])]
    batch = ours.encode_batch(texts, details=True, allowed_special="all", threads=threads)
    assert first_difference(rows_of(batch), their_rows(theirs, texts)) is None


@pytest.mark.parametrize("name", ["roberta", *POST_PROCESSORS])
def test_a_saved_file_keeps_the_post_processor(name, tmp_path):
    ours, theirs = both(name)
    ours.save(tmp_path / "tokenizer.json")
    saved = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for call in [(["a b", " a  b "],), (["a b"], [" c d"])]:
        assert their_rows(saved, *call) == their_rows(theirs, *call)


def test_one_template_can_wrap_another():
    theirs = tokenizers.Tokenizer.from_file(str(shapes.tokenizer_json("roberta")))
    bert, outer = POST_PROCESSORS["bert"], POST_PROCESSORS["xlnet"]
    for steps in [[bert, outer], [bert, bert], [POST_PROCESSORS["roberta-untrimmed"], bert]]:
        theirs.post_processor = processors.Sequence(steps)
        ours = pairloom.Tokenizer(pairloom._core.formats.from_json(theirs.to_str().encode(), True))
        for call in [(["a b"],), (["a b"], ["c"])]:
            assert rows_of(ours.encode_batch(*call, details=True)) == their_rows(theirs, *call)
    theirs.post_processor = processors.Sequence([outer, bert])
    with pytest.raises(ValueError, match="a second template after TemplateProcessing"):
        pairloom._core.formats.from_json(theirs.to_str().encode(), True)


def test_a_batch_trims_spans_and_one_text_keeps_them_whole():
    ours, _ = both("roberta")
    assert ours.encode_batch(["a b"], details=True).spans[2].tolist() == [2, 3]
    assert ours.spans("a b")[2].tolist() == [1, 3]


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_covers_the_details(side):
    ours, theirs = both("bert")
    texts, pairs = ["a b c", "d"], ["e", "f"]
    padded = ours.encode_batch(texts, pairs, details=True).pad(1, 12, side)
    theirs.no_truncation()
    rows = theirs.encode_batch(list(zip(texts, pairs, strict=True)))
    for row in rows:
        row.pad(12, direction=side, pad_id=1)
    ids, mask = padded
    assert ids.tolist() == padded.ids.tolist() == [row.ids for row in rows]
    assert mask.tolist() == [row.attention_mask for row in rows]
    assert padded.type_ids.tolist() == [row.type_ids for row in rows]
    assert padded.spans.tolist() == [[list(span) for span in row.offsets] for row in rows]
    for name in ["word_ids", "sequence_ids"]:
        expected = [[-1 if n is None else n for n in getattr(row, name)] for row in rows]
        assert getattr(padded, name).tolist() == expected


def test_padding_knows_the_models_id():
    plain, _ = both("roberta")
    with pytest.raises(ValueError, match="no padding token"):
        plain.encode_batch(["a"]).pad()
    batch = pairloom.Tokenizer(plain._model, {"pad_token": "<pad>"}).encode_batch(["a b", "", ""])
    assert batch.pad().ids[1].tolist() == [0, 2, 1, 1]
    assert batch[1:].pad(length=3).ids.tolist() == [[0, 2, 1]] * 2
    assert batch.pad().spans is None


def test_a_slice_keeps_details_and_sources():
    ours, _ = both("roberta")
    batch = ours.encode_batch(["a", "b c d e f g"], max_length=5, stride=1, details=True)
    assert batch.sources.tolist() == [0, 1, 1, 1]
    assert rows_of(batch[2:]) == rows_of(batch)[2:]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"texts": ["a", "b", None]}, TypeError, "row 2: a text must be str or bytes"),
        ({"pairs": ["a"]}, ValueError, "2 texts but 1 pairs"),
        ({"pairs": "ab"}, TypeError, "put it in a list"),
        ({"texts": {"text": ["a"]}}, TypeError, "only the keys of a dict"),
        ({"pairs": {"a": "b", "c": "d"}}, TypeError, "only the keys"),
        ({"texts": {("a",): 1}, "is_split_into_words": True}, TypeError, "only the keys"),
        ({"texts": [{"words": ["a"]}], "is_split_into_words": True}, TypeError, "row 0: only the"),
        ({"is_split_into_words": True}, TypeError, "row 0: .* a list of words"),
        ({"texts": [["a"], ["b", 1]], "is_split_into_words": True}, TypeError, "row 1"),
        ({"stride": 1}, ValueError, "stride needs max_length"),
        ({"stride": -1, "max_length": 4}, ValueError, "stride must be at least 0"),
        ({"stride": 2, "max_length": 4}, ValueError, "stride must be less than the 2 .* row 1"),
        ({"truncation": "both"}, ValueError, "truncation must be"),
        ({"truncation_side": "top"}, ValueError, "truncation_side must be"),
        ({"pairs": ["a", "b"], "max_length": 3}, ValueError, "template's 4 tokens"),
        (
            {"pairs": ["a", "b"], "max_length": 7, "truncation": "only_second"},
            ValueError,
            "row 1",
        ),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        both("roberta")[0].encode_batch(**{"texts": ["a", "a b c d e"], **arguments})


def test_text_that_cannot_be_spelled_names_its_row():
    tok = pairloom.train(pairloom.Corpus.from_texts(["abc"]), 5, alphabet="chars")
    with pytest.raises(ValueError, match='cannot spell "z" .* in row 2'):
        tok.encode_batch(["a", "b", "az", "z"])
