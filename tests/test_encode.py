import json
import pickle
import random
import sys
import threading
from itertools import pairwise

import numpy as np
import pytest
from generated_text import generated_texts
from samples import KINDS, SPLITS, reference_of, sample, train_on, trained, unmerged

import pairloom


@pytest.mark.parametrize("split", SPLITS)
def test_equals_the_reference(split):
    fast, plain = trained(split), reference_of(trained(split), split)
    texts = generated_texts(300, ["<|stop|>", "the", "def "])
    texts += [line for kind in KINDS for line in sample(kind).splitlines()[:25]]
    for allowed in [(), "all", {"<|pad|>"}]:
        expected = [plain.encode(text, allowed) for text in texts]
        assert [fast.encode(text, allowed_special=allowed) for text in texts] == expected
        assert fast.encode_batch(texts, allowed_special=allowed).tolist() == expected
        assert fast.decode_batch(expected) == texts


@pytest.mark.parametrize("split", SPLITS)
def test_any_bytes_equal_the_reference_and_come_back(split):
    fast, plain, rng = trained(split), reference_of(trained(split), split), random.Random(0)
    pieces = [
        b"the",
        b" ",
        b"\n",
        b"\xe4",
        b"\xb8",
        b"\xad",
        b"\xff",
        b"\xf0\x9f",
        b"\0",
        b"'s",
        b"1",
    ]
    texts = [b"".join(rng.choices(pieces, k=rng.randrange(12))) for _ in range(400)]
    for text, ids in zip(texts, fast.encode_batch(texts).tolist(), strict=True):
        assert ids == plain.encode(text) == fast.encode(text)
        assert fast.decode_bytes(ids) == text
        assert fast.decode(ids) == text.decode(errors="replace")


@pytest.mark.parametrize("split", SPLITS[:-1])
@pytest.mark.parametrize("widest", ["\x7f", "\xff", "\uffff", "\U0010ffff"])
def test_a_large_text_is_cut_for_threads_without_a_trace(split, widest):
    tokenizer = trained(split)
    text = "".join(c for c in "x\n ".join(generated_texts(3000, ["<|stop|>"])) if c <= widest)
    expected = reference_of(tokenizer, split).encode(text, "all")
    assert tokenizer.encode(text, allowed_special="all") == expected
    assert tokenizer.encode_to_numpy(text.encode(), allowed_special="all").tolist() == expected
    assert tokenizer.encode_batch([text], allowed_special="all", threads=1).tolist() == [expected]
    assert tokenizer.count(text, allowed_special="all") == len(expected)


def test_only_the_end_of_a_text_is_its_end():
    cl100k, llama3 = (train_on(["x\n "] * 3, 300, split=split) for split in ["cl100k", "llama3"])
    assert llama3.tokenize("x\n ") == ["x", "\n", " "]
    assert cl100k.tokenize("x\n ") == ["x", "\n "]
    assert cl100k.tokenize("x\n " * 50_000).count("\n ") == 1


@pytest.mark.parametrize("unit", ["w", "ko", " ", "\n", "字"])
def test_long_runs(unit):
    tokenizer = train_on([unit * 64 + "z"], 270)
    plain = reference_of(tokenizer)
    for length in [*range(1, 70), 127, 300]:
        assert tokenizer.encode(unit * length + "z") == plain.encode(unit * length + "z")
    text = unit * 2**18
    ids = tokenizer.encode(text)
    assert len(ids) <= 2**18 // 32
    assert len(set(ids)) == 1
    assert tokenizer.decode(ids) == text


def test_the_cache_stays_right_as_it_grows_and_starts_afresh():
    tokenizer, rng = train_on([sample("english")], 400), np.random.default_rng(0)
    letters = np.frombuffer(b"etaoinshrdlu ", np.uint8)
    probe = "".join(map(sample, KINDS))
    expected = reference_of(tokenizer).encode(probe)
    for _ in range(8):
        noise = rng.choice(letters, 1_500_000).tobytes()
        assert tokenizer.decode_bytes(tokenizer.encode_batch([noise], threads=1).ids) == noise
        assert tokenizer.encode_batch([probe], threads=1).tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "meant"),
    [("x\udc9fy", "x\ufffdy"), ("🦉\ud800", "🦉\ufffd"), ("\ud83e\udd89!", "🦉!")],
)
def test_surrogates_follow_one_rule(text, meant):
    tokenizer = trained()
    assert tokenizer.encode(text) == tokenizer.encode(meant)
    assert tokenizer.encode_batch([text]).tolist() == [tokenizer.encode(meant)]
    assert tokenizer.spans(text)[-1, 1] == len(text)
    assert train_on([text], 270).merges == train_on([meant], 270).merges


def test_an_unknown_character_is_never_passed_over():
    with pytest.raises(ValueError, match='"q"'):
        train_on(["xy"], 3, alphabet="chars").encode("xqy")
    tokenizer = train_on(["xy"], 4, alphabet="chars", unk_token="<unk>")
    assert tokenizer.tokenize("xqqy xy") == ["x", "<unk>", "<unk>", "y", "<unk>", "xy"]


def test_a_special_token_is_plain_text_unless_allowed():
    tokenizer, text = trained(), "note <|stop|> here"
    assert 0 not in tokenizer.encode(text)
    assert 0 not in tokenizer.encode(text, allowed_special={"<|pad|>"})
    ids = tokenizer.encode(text, allowed_special={"<|stop|>"})
    assert ids == [*tokenizer.encode("note "), 0, *tokenizer.encode(" here")]
    assert tokenizer.decode(ids) == text
    assert tokenizer.decode(ids, skip_special_tokens=True) == "note  here"


@pytest.mark.parametrize("container", [list, tuple, iter, np.array])
@pytest.mark.parametrize("id", [1500, -100, 2**40, 2**32, 2**70])
def test_decode_names_a_bad_id_and_its_position(container, id):
    with pytest.raises(ValueError, match=f"id {id} at position 2"):
        trained().decode(container([70, 71, id]))
    with pytest.raises(ValueError, match=f"row 1: id {id} at position 2"):
        trained().decode_batch([[70], container([70, 71, id])])


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("skip", [False, True])
def test_decode_batch_equals_joining_the_tokens(threads, skip):
    tokenizer, rng = trained(), random.Random(0)
    tokens = [tokenizer.token_bytes(id) for id in range(tokenizer.vocab_size)]
    for id in tokenizer.special_tokens.values() if skip else ():
        tokens[id] = b""
    # Enough rows for several runs of blocks, and one that is long enough to be decoded alone.
    lengths = [rng.choice([0, 1, 5, 40]) for _ in range(30_000)] + [70_000, 3]
    rows = [rng.choices(range(len(tokens)), k=length) for length in lengths]
    expected = [b"".join(tokens[id] for id in row).decode(errors="replace") for row in rows]
    kinds = [list, list, list, tuple, lambda row: list(map(np.int64, row))]
    mixed = [rng.choice(kinds)(row) for row in rows]
    batch = pairloom.Batch(np.array(sum(rows[-99:], []), "u4"), np.cumsum([0, *lengths[-99:]]))
    options = {"skip_special_tokens": skip, "threads": threads}
    assert tokenizer.decode_batch(rows, **options) == expected
    assert tokenizer.decode_batch(mixed, **options) == expected
    assert tokenizer.decode_batch(batch, **options) == expected[-99:]


@pytest.mark.parametrize("id", [1500, -1, 2**30, 2**30 + 70])
def test_decode_batch_names_the_first_bad_row_on_any_threads(id):
    rows = [[70] * 100] * 3000
    rows[1234] = rows[2999] = [70, id]
    with pytest.raises(ValueError, match=f"row 1234: id {id} at position 1"):
        trained().decode_batch(rows, threads=7)


@pytest.mark.parametrize("highest", [2000, 2**21 - 1, 2**21, 2**32 - 1])
def test_millions_of_ids_become_lists_that_own_their_references(highest):
    rng = np.random.default_rng(0)
    offsets = np.cumsum([7, *rng.choice([0, 300, 5000], 2500)])
    ids = rng.integers(0, 2000, offsets[-1], np.uint32)
    ids[-1] = highest
    # Python 3.15 counts no references to ints up to 1,024.
    shared = pairloom.Batch(np.array([1999], np.uint32), np.array([0, 1])).tolist()[0][0]
    references = sys.getrefcount(shared)
    rows = pairloom.Batch(ids, offsets).tolist()
    assert sys.getrefcount(shared) - references == np.count_nonzero(ids[7:] == 1999)
    for row, (start, end) in zip(rows, pairwise(offsets), strict=True):
        assert row == ids[start:end].tolist()
    del rows, row
    assert sys.getrefcount(shared) == references


def test_ids_that_another_thread_changes_become_lists_of_ints():
    unused_id, done = 1_500_000, threading.Event()
    batch = pairloom.Batch(np.full(2**21, unused_id, np.uint32), np.arange(0, 2**21 + 1, 1024))

    def raise_the_ids():
        while not done.is_set():
            np.add(batch.ids, 1, out=batch.ids)

    threading.Thread(target=raise_the_ids).start()
    try:
        for _ in range(10):
            assert min(map(min, batch.tolist())) >= unused_id
    finally:
        done.set()


def test_decode_batch_reads_a_row_before_an_iterator_fills_it_again():
    def rows():
        row = []
        for text in "abc":
            row[:] = unmerged().encode(text)
            yield row

    assert unmerged().decode_batch(rows()) == ["a", "b", "c"]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "u4", "i8", "u8", ">i4"])
def test_decode_takes_any_integer_array(dtype):
    ids = np.array(unmerged().encode("abcdef"), dtype)
    assert unmerged().decode(ids) == "abcdef"
    assert unmerged().decode(ids[::2]) == "ace"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda t: t.encode(None), TypeError, "str or bytes"),
        (lambda t: t.encode(["a"]), TypeError, "not list"),
        (lambda t: t.encode_batch("abc"), TypeError, "list"),
        (lambda t: t.encode_batch(["a", 1]), TypeError, "not int"),
        (lambda t: t.encode_batch(["a"], threads=0), ValueError, "threads"),
        (lambda t: t.encode("a", allowed_special="<|stop|>"), ValueError, "set of special"),
        (lambda t: t.encode("a", allowed_special={"<|no|>"}), ValueError, r"<\|no\|>"),
        (lambda t: t.encode("a", max_length=-1), ValueError, "max_length"),
        (lambda t: t.encode("a", dropout=float("nan")), ValueError, "dropout"),
        (lambda t: t.encode("a", padding=True), TypeError, "padding"),
        (lambda t: t.decode("abc"), TypeError, "ids"),
        (lambda t: t.decode([1.0]), TypeError, "float"),
        (lambda t: t.decode([[1, 2]]), TypeError, "list"),
        (lambda t: t.token_bytes(-1), ValueError, "-1"),
    ],
)
def test_mistakes_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call(trained())


def test_looking_tokens_up():
    tokenizer = train_on([" world\n\n"] * 2, 300, special_tokens=["\n"])
    assert tokenizer.tokenize(" world中") == [" world", "\\xe4", "\\xb8", "\\xad"]
    assert tokenizer.token_bytes(tokenizer.token_to_id(" world")) == b" world"
    assert (
        tokenizer.token_to_id(b"\n") == tokenizer.encode("\n")[0] != tokenizer.special_tokens["\n"]
    )
    assert tokenizer.token_to_id("planet") is None


def test_a_batch_is_a_sequence_of_rows():
    texts = ["one two", "", "three"]
    rows, batch = [unmerged().encode(text) for text in texts], unmerged().encode_batch(iter(texts))
    assert (len(batch), batch.ids.dtype, batch.offsets.tolist()) == (3, np.uint32, [0, 7, 7, 12])
    assert [row.tolist() for row in batch] == rows == pickle.loads(pickle.dumps(batch)).tolist()
    assert (batch[-1].tolist(), batch[1:].tolist(), batch[2:1].tolist()) == (rows[2], rows[1:], [])
    assert unmerged().decode_batch(batch) == texts
    assert unmerged().encode_batch([]).tolist() == []
    with pytest.raises(IndexError):
        batch[3]


@pytest.mark.parametrize("unknown", [None, "<unk>"])
def test_ignore_merges_takes_a_token_that_the_alphabet_cannot_spell(unknown, tmp_path):
    model = {"vocab": {"<unk>": 0, " ": 1, "字字": 2}, "merges": [], "ignore_merges": True}
    model |= {"type": "BPE", "unk_token": unknown, "fuse_unk": True}
    (tmp_path / "t.json").write_text(json.dumps({"model": model, "decoder": {"type": "Fuse"}}))
    assert pairloom.load(tmp_path / "t.json").encode("字字") == [2]


def test_ignore_merges_takes_a_whole_word_but_not_a_piece_of_one(tmp_path):
    plain = train_on(["ab"], 257)
    file = json.loads(pairloom._core.formats.to_json(plain._model))
    file["model"]["vocab"]["åŃĹ"], file["model"]["ignore_merges"] = 257, True
    (tmp_path / "t.json").write_text(json.dumps(file))
    tokenizer = pairloom.load(tmp_path / "t.json")
    expected = [[257], plain.encode("字典"), [257], plain.encode("典字")]
    assert tokenizer.encode_batch(["字", "字典", "字", "典字"] * 2).tolist() == expected * 2


def test_a_text_with_no_place_to_cut_it_may_have_any_number_of_words():
    options = {"split": pairloom.Regex(r"\w+|\W"), "special_tokens": ["<|stop|>"]}
    tokenizer = train_on([sample("english")], 600, **options)
    # Tokens stand before, on and after each edge between the portions of 65,536 words.
    parts = ["the loom, ", "."] * 13_000 + ["."] * 1000 + ["the 字 " * 40_000, "", "end"]
    text, stop = "<|stop|>".join(parts), tokenizer.special_tokens["<|stop|>"]
    expected = [id for row in tokenizer.encode_batch(parts).tolist() for id in [*row, stop]][:-1]
    assert tokenizer.encode_batch([text, ""], allowed_special="all").tolist() == [expected, []]
    assert tokenizer.encode(text, allowed_special="all", max_length=150_000) == expected[:150_000]
    assert tokenizer.count(text, allowed_special="all") == len(expected)
    spans = tokenizer.spans(text, allowed_special="all").tolist()
    assert [text[start:end] == "<|stop|>" for start, end in spans] == [
        id == stop for id in expected
    ]
