"""Spans that a file asks to have trimmed are those of tokenizers, or else are refused."""

import pytest
from random_pipelines import random_tokenizer
from tokenizers import AddedToken, Tokenizer, models, normalizers, processors

import pairloom


def spans(tokenizer, text):
    batch = tokenizer.encode_batch([text], allowed_special="all", details=True)
    return list(map(tuple, batch.spans.tolist()))


@pytest.mark.parametrize("seed", range(140))
def test_random_tokenizers(seed):
    theirs, texts = random_tokenizer(seed)
    theirs.post_processor = processors.ByteLevel(trim_offsets=True, add_prefix_space=seed % 2 == 0)
    ours, compared = pairloom.load(theirs), 0
    for text in texts:
        try:
            found = spans(ours, text)
        except ValueError as error:
            assert "trim_offsets" in str(error)
        else:
            assert found == theirs.encode(text).offsets, text
            compared += 1
    assert compared > len(texts) / 4


def with_mask(normalizer):
    theirs = Tokenizer(models.WordLevel({"?": 0}, "?"))
    theirs.normalizer, theirs.post_processor = normalizer, processors.ByteLevel(trim_offsets=True)
    theirs.add_tokens([AddedToken("<mask>", lstrip=True, normalized=True)])
    return theirs


@pytest.mark.parametrize("normalizer", [None, normalizers.NFKC(), normalizers.Replace("_", "  ")])
def test_the_spaces_that_count_are_those_of_the_normalized_text(normalizer):
    theirs, text = with_mask(normalizer), "a_\u3000<mask> b"
    assert spans(pairloom.load(theirs), text) == theirs.encode(text).offsets


def test_spaces_that_cannot_be_counted_are_refused():
    ours = pairloom.load(with_mask(normalizers.Prepend(" ")))
    with pytest.raises(ValueError, match='trim_offsets on "<mask>"'):
        spans(ours, "<mask>")
    assert ours.spans("<mask>").tolist() == [[0, 6]]
