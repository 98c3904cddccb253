"""A store's datasets in PyTorch's loaders and in a transformers model."""

import numpy as np
import pytest
import torch
import transformers
from torch.utils.data import (
    ConcatDataset,
    DataLoader,
    DistributedSampler,
    IterableDataset,
    default_collate,
)

import pairloom
from tests.corpora import EOS, random_documents, small_tokenizer

TOKENIZER = small_tokenizer()


@pytest.fixture
def store(tmp_path):
    corpus = pairloom.Corpus.from_texts(random_documents(60, 12))
    return TOKENIZER.encode_files(corpus, tmp_path / "tokens", eos=EOS, shard_bytes=2000)


def tiny_model(attention="sdpa"):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    # Large weights make a token's loss depend on what it attends to.
    config = transformers.LlamaConfig(
        vocab_size=TOKENIZER.vocab_size, num_hidden_layers=1, initializer_range=0.5, **sizes
    )
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation=attention)


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_a_loader_with_workers_gives_the_examples(store, start_method):
    mixture = pairloom.mix([store.dataset(32), store.packed(32)], seed=3)
    loader = DataLoader(mixture, 4, num_workers=1, multiprocessing_context=start_method)
    batches = list(loader)
    for key in "input_ids", "labels", "position_ids":
        loaded = torch.cat([batch[key] for batch in batches])
        assert loaded.dtype == torch.int64
        assert loaded.tolist() == [example[key].tolist() for example in mixture]


def test_a_distributed_sampler_shares_the_examples_out(store):
    dataset, seen = store.dataset(16), []
    for rank in range(3):
        loader = DataLoader(dataset, 2, sampler=DistributedSampler(dataset, 3, rank), num_workers=2)
        seen += [tuple(row) for batch in loader for row in batch["input_ids"].tolist()]
    assert set(seen) == {tuple(example["input_ids"].tolist()) for example in dataset}


def loss_of_documents_apart(model, rows):
    """The mean over all labelled tokens, with a call of the model for each document."""
    total, count = 0.0, 0
    for row in rows:
        starts = np.flatnonzero(row["position_ids"] == 0)[1:]
        documents = np.split(row["input_ids"], starts)
        for ids, labels in zip(documents, np.split(row["labels"], starts), strict=True):
            if (labels != -100).any():
                ids = torch.from_numpy(ids)[None]
                total += model(input_ids=ids, labels=ids).loss.item() * (ids.numel() - 1)
                count += ids.numel() - 1
    return total / count


@pytest.mark.parametrize("attention", ["sdpa", "eager"])
def test_the_loss_of_packed_rows_is_that_of_their_documents_apart(store, attention):
    model, rows = tiny_model(attention), store[:12].packed(64)
    batch = next(iter(DataLoader(rows, len(rows))))
    apart = loss_of_documents_apart(model, rows)
    assert model(**batch).loss.item() == pytest.approx(apart, rel=1e-5)
    del batch["position_ids"]
    assert model(**batch).loss.item() != pytest.approx(apart, rel=1e-3)


class Stream(IterableDataset):
    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


@pytest.mark.parametrize("given", ["workers", "stream", "collator", "function"])
def test_a_loop_of_ones_own_keeps_packed_documents_apart(store, tmp_path, given):
    model, rows, tokenizer = tiny_model(), store[:12].packed(64), transformers_tokenizer(tmp_path)
    options = {
        "workers": {"num_workers": 1, "multiprocessing_context": "spawn"},
        "collator": {"collate_fn": transformers.DataCollatorWithPadding(tokenizer)},
        "function": {"collate_fn": lambda rows: tokenizer.pad(rows, return_tensors="pt")},
    }.get(given, {})
    [batch] = DataLoader(Stream(rows) if given == "stream" else rows, len(rows), **options)
    loss = model(**{key: value.to("cpu") for key, value in batch.items()}).loss.item()
    assert loss == pytest.approx(loss_of_documents_apart(model, rows), rel=1e-5)


def test_a_sampler_may_read_the_rows_that_it_orders(store):
    rows = store.packed(16)

    class ByFirstId:
        def __iter__(self):
            return iter([sorted(range(len(rows)), key=lambda index: rows[index]["input_ids"][0])])

    [batch] = DataLoader(rows, batch_sampler=ByFirstId())
    assert batch["input_ids"][:, 0].tolist() == sorted(row["input_ids"][0] for row in rows)
    assert not batch["use_cache"]


def test_what_a_collator_chose_is_kept(store):
    def first_batch(collator):
        return next(iter(DataLoader(store.packed(16), 2, collate_fn=collator)))

    chosen = {"attention_mask": torch.eye(2, 16), "use_cache": True}
    batch = first_batch(lambda rows: default_collate(rows) | chosen)
    assert all(batch[key] is value for key, value in chosen.items())
    assert first_batch(len) == 2


def trainer_of(model, rows, folder, **options):
    arguments = transformers.TrainingArguments(
        folder / "model",
        per_device_train_batch_size=len(rows),
        per_device_eval_batch_size=len(rows),
        dataloader_num_workers=options.pop("workers", 0),
        remove_unused_columns=options.pop("drops_columns", True),
        max_steps=1,
        use_cpu=True,
        save_strategy="no",
        report_to=[],
    )
    return transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows, **options)


def transformers_tokenizer(folder):
    TOKENIZER.save(folder / "tokenizer.json")
    file = str(folder / "tokenizer.json")
    return transformers.PreTrainedTokenizerFast(tokenizer_file=file, pad_token=EOS)


@pytest.mark.parametrize(
    "given", ["nothing", "tokenizer", "workers", "collator", "wrapped rows", "all columns"]
)
def test_the_trainer_keeps_packed_documents_apart(store, tmp_path, given):
    model, rows, tokenizer = tiny_model(), store[:12].packed(64), transformers_tokenizer(tmp_path)
    apart = pytest.approx(loss_of_documents_apart(model, rows), rel=1e-5)
    options = {
        "nothing": {},
        "all columns": {"drops_columns": False},
        "workers": {"processing_class": tokenizer, "workers": 1},
        "collator": {"data_collator": transformers.DataCollatorForSeq2Seq(tokenizer)},
    }.get(given, {"processing_class": tokenizer})
    if given == "wrapped rows":
        rows = ConcatDataset([pairloom.mix([rows])])
    trainer = trainer_of(model, rows, tmp_path, **options)
    model.config.use_cache = True  # as the Trainer of transformers 4 leaves it
    assert trainer.evaluate()["eval_loss"] == apart
    assert trainer.train().training_loss == apart


def test_windows_are_collated_as_any_other_examples(store, tmp_path):
    collator = transformers.DataCollatorWithPadding(transformers_tokenizer(tmp_path))
    assert "attention_mask" in next(iter(DataLoader(store.dataset(16), 2, collate_fn=collator)))
    assert "attention_mask" not in next(iter(DataLoader(store.packed(16), 2, collate_fn=collator)))


def test_the_trainer_refuses_packed_rows_for_a_model_without_positions(store, tmp_path):
    config = transformers.BloomConfig(vocab_size=TOKENIZER.vocab_size, hidden_size=8, n_layer=1)
    trainer = trainer_of(transformers.BloomForCausalLM(config), store[:12].packed(64), tmp_path)
    with pytest.raises(ValueError, match="takes no position_ids"):
        trainer.train()
