"""The columns and folders of `datasets`, and pandas' files."""

import datasets
import pandas as pd
import pytest

from pairloom import Bpe, Corpus
from tests.corpora import random_documents, read, small_tokenizer

DOCUMENTS = random_documents(300)
DATASET = datasets.Dataset.from_dict({"id": range(300), "text": DOCUMENTS})


def test_a_saved_dataset_is_a_corpus(tmp_path):
    DATASET.save_to_disk(tmp_path, num_shards=3)
    datasets.load_from_disk(tmp_path).map(lambda row: {"text": "mapped"})
    assert read(tmp_path) == DOCUMENTS


def test_a_column_follows_its_datasets_order_and_makes_no_strings(monkeypatch):
    shuffled, tokenizer = DATASET.shuffle(seed=0).select(range(200)), small_tokenizer()
    texts = list(shuffled["text"])
    monkeypatch.delattr(type(shuffled["text"]), "__iter__")
    monkeypatch.setattr(type(shuffled["text"]), "__getitem__", None)
    assert read(Corpus.from_texts(shuffled["text"])) == texts
    assert tokenizer.encode_batch(shuffled["text"]).tolist() == list(map(tokenizer.encode, texts))


@pytest.mark.parametrize("dtype", [object, "string[pyarrow]"])
def test_a_pandas_series(dtype):
    assert read(Corpus.from_texts(pd.Series(DOCUMENTS, dtype=dtype))) == DOCUMENTS


@pytest.mark.parametrize(
    "table", [pd.DataFrame({"text": DOCUMENTS}), datasets.DatasetDict(train=DATASET)]
)
def test_the_names_of_columns_or_splits_are_not_taken_for_texts(table):
    for call in Corpus.from_texts, small_tokenizer().encode_batch:
        with pytest.raises(TypeError, match="only the keys"):
            call(table)


@pytest.mark.parametrize("is_split", [False, True])
def test_the_rows_of_a_dataset_are_not_taken_for_texts(is_split):
    with pytest.raises(TypeError, match="row 0: .*dict"):
        small_tokenizer().encode_batch(DATASET, is_split_into_words=is_split)


def test_the_classic_form_does_not_learn_the_names_of_columns():
    with pytest.raises(TypeError, match="only the keys"):
        Bpe(9).train(pd.DataFrame({"text": DOCUMENTS}))


def test_what_pandas_writes(tmp_path):
    frame = pd.DataFrame({"text": DOCUMENTS, "score": float("nan")})
    frame.to_csv(tmp_path / "a.csv.bz2", encoding="utf-8-sig")
    frame.to_csv(tmp_path / "b.tsv", sep="\t", encoding="utf-16")
    frame.to_json(tmp_path / "c.json", orient="records")
    frame.to_feather(tmp_path / "d.feather")
    assert read(tmp_path) == DOCUMENTS * 4
