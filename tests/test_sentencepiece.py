"""SentencePiece models of every kind give SentencePiece's own ids and text."""

import pickle
import random

import pytest
import shapes
from generated_text import generated_texts
from samples import KINDS, sample
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2
from tokenizers import Tokenizer

import pairloom

Piece = sentencepiece_model_pb2.ModelProto.SentencePiece
LINES = [line for kind in KINDS for line in sample(kind).splitlines()]
TEXTS = [*generated_texts(300, ["<sep>", "zorb", "......."]), *LINES, *map(sample, KINDS)]


def normal_pieces(model):
    return [piece for piece in model.pieces if piece.type == Piece.NORMAL]


def as_trained(model):
    pass


def without_scores(model):
    for piece in model.pieces:
        piece.ClearField("score")


def with_unused_pieces(model):
    for piece in random.Random(0).sample(normal_pieces(model), 150):
        piece.type = Piece.UNUSED if len(piece.piece) > 1 else piece.type


def without_some_characters(model):
    for piece in normal_pieces(model):
        if piece.piece in "th的":
            piece.piece = f"<no {piece.piece}>".replace(" ", "_")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
@pytest.mark.parametrize(
    "options",
    [
        {"normalization_rule_name": "nmt_nfkc", "remove_extra_whitespaces": True},
        {"normalization_rule_name": "nmt_nfkc_cf", "remove_extra_whitespaces": False},
        {"normalization_rule_name": "nmt_nfkc", "user_defined_symbols": "<sep>,zorb,\n"},
        {"byte_fallback": False, "add_dummy_prefix": False, "user_defined_symbols": "<sep>"},
        {"byte_fallback": False, "remove_extra_whitespaces": True},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "change", [as_trained, without_scores, with_unused_pieces, without_some_characters]
)
def test_ids_and_text(kind, options, change, tmp_path):
    trained = shapes.sentencepiece_model(
        model_type=kind, hard_vocab_limit=False, **options
    ).read_bytes()
    model = sentencepiece_model_pb2.ModelProto.FromString(trained)
    change(model)
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    theirs = SentencePieceProcessor(model_file=str(tmp_path / "m.model"))
    ours = pairloom.load(tmp_path / "m.model")
    expected = theirs.encode(TEXTS)
    for text, ids in zip(TEXTS, expected, strict=True):
        assert ours.encode(text) == ids, text
        assert len(ours.spans(text)) == len(ids)
        if theirs.unk_id() not in ids:
            assert ours.decode(ids) == theirs.decode(ids), text
    assert pickle.loads(pickle.dumps(ours)).encode_batch(TEXTS).tolist() == expected
    if change is as_trained:
        ours.save(tmp_path / "tokenizer.json")
        reopened = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        for line in LINES:
            # The two libraries round differently, which can reorder cuts of equal score.
            order = sorted if kind == "unigram" else list
            assert order(reopened.encode(line).ids) == order(ours.encode(line)), line


@pytest.mark.parametrize("change", [without_scores, with_unused_pieces, without_some_characters])
def test_scores_that_no_list_of_merges_equals_are_not_saved(change, tmp_path):
    model = sentencepiece_model_pb2.ModelProto.FromString(shapes.sentencepiece_model().read_bytes())
    change(model)
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    ours = pairloom.load(tmp_path / "m.model")
    for path in (tmp_path / "tokenizer.json", f"{tmp_path}/folder/"):
        with pytest.raises(ValueError, match="no list of merges"):
            ours.save(path)
    assert [path.name for path in tmp_path.iterdir()] == ["m.model"]
    store = ours.encode_files(pairloom.Corpus.from_texts(LINES), tmp_path / "store")
    assert store.tokenizer.encode_batch(LINES).tolist() == [ids.tolist() for ids in store]


def test_byte_fallback_for_the_space_mark_is_refused(tmp_path):
    model = sentencepiece_model_pb2.ModelProto.FromString(shapes.sentencepiece_model().read_bytes())
    next(piece for piece in model.pieces if piece.piece == "▁").piece = "<gone>"
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    with pytest.raises(ValueError, match='without the piece "▁" is not supported'):
        pairloom.load(tmp_path / "m.model")


def test_a_piece_with_nul_is_never_used(tmp_path):
    model = sentencepiece_model_pb2.ModelProto.FromString(shapes.sentencepiece_model().read_bytes())
    model.pieces.add(piece="\0", score=-1e4)
    (tmp_path / "m.model").write_bytes(model.SerializeToString())
    ours = pairloom.load(tmp_path / "m.model")
    ours.save(tmp_path / "tokenizer.json")
    ids = ours.encode("a\0b")
    assert len(model.pieces) - 1 not in ids and ours.decode(ids) == "a\0b"
    assert Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode("a\0b").ids == ids


def test_a_stream_after_a_prompt_keeps_the_space(tmp_path):
    (tmp_path / "m.model").write_bytes(shapes.sentencepiece_model().read_bytes())
    ours = pairloom.load(tmp_path / "m.model")
    stream = ours.decode_stream(ours.encode("deep"))
    assert "".join(map(stream.step, ours.encode("red"))) == " red"
