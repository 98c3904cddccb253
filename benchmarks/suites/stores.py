"""From a token store to a trainer: reading, packing, and conversations."""

import json
import os
import random
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import digests, texts
from ..job import Job, Task, our_library

ROW_LENGTH = 2048
SHARDS = 250
# ChatML. transformers needs the `generation` marks to give a mask.
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.role == 'assistant' %}"
    "{% generation %}{{ message.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ message.content }}<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def _stored(task: Task, documents: Any, **options: Any) -> Any:
    corpus = our_library().Corpus.from_texts(documents)
    return our_library().load(task.vocabulary).encode_files(corpus, "tokens", **options)


def _exhaust(items: Any) -> None:
    deque(items, maxlen=0)


def _passages(task: Task, typical_characters: int) -> Iterator[str]:
    """Endless stretches of the text. Their lengths are log-normal, as those of chats are."""
    text, rng = task.text.read_bytes().decode(), random.Random(0)
    while True:
        start = rng.randrange(len(text))
        yield text[start : start + 1 + int(typical_characters * rng.lognormvariate(0, 0.7))]


def iterate(task: Task) -> str:
    documents = list(texts.documents(task.text, 256))
    if task.entrant == "pairloom":
        rows = _stored(task, documents)
    else:
        rows = our_library().load(task.vocabulary).encode_batch(documents, add_special_tokens=False)
    task.timed(lambda: _exhaust(rows))
    return digests.of_arrays(rows)


def windows(task: Task) -> None:
    documents = texts.documents(task.text, 1024)
    store = _stored(task, documents, shard_bytes=task.text.stat().st_size // SHARDS)
    seed = 0 if task.entrant == "pairloom" else None
    task.timed(lambda: _exhaust(store.windows(1024, 8, seed=seed)))


def packing(task: Task, documents: int) -> None:
    """Each library may break ties in its own way, so the note says how full the rows are.

    Every row is read, since until then pairloom has copied no id.
    """
    passages = _passages(task, 1000)
    store = _stored(task, (next(passages) for _ in range(documents)))
    if task.entrant == "pairloom":

        def pack() -> Any:
            return store.packed(ROW_LENGTH)
    else:
        import datasets
        import pyarrow as pa
        from trl import pack_dataset

        datasets.disable_progress_bars()
        offsets = np.cumsum([0, *map(len, store)], dtype=np.int32)
        ids = pa.ListArray.from_arrays(offsets, np.concatenate(list(store), dtype=np.int32))
        dataset = datasets.Dataset(pa.table({"input_ids": ids}))

        def pack() -> Any:
            return pack_dataset(dataset, ROW_LENGTH, "bfd_split").with_format("numpy")

    def work() -> int:
        rows = pack()
        _exhaust(rows[index] for index in range(len(rows)))
        return len(rows)

    task.note = f"rows {store.token_count / (task.timed(work) * ROW_LENGTH):.2%} full"


def chats(task: Task, conversations: int) -> str:
    passages = _passages(task, 150)
    with open("chats.jsonl", "w", encoding="utf-8") as file:
        for number in range(conversations):
            roles = ["system"] + ["user", "assistant"] * (1 + number % 3)
            # Where an answer starts with a line break, it is moot whose that token is.
            messages = [{"role": role, "content": "." + next(passages)} for role in roles]
            print(json.dumps({"messages": messages}), file=file)
    os.sync()
    rows = (_our_chats if task.entrant == "pairloom" else _transformers_chats)(task)
    return digests.of_arrays(array for ids_and_mask in rows for array in ids_and_mask)


def _our_chats(task: Task) -> Iterator[tuple[Any, Any]]:
    encode = our_library().load(task.vocabulary).encode_files
    # transformers always takes a special token's spelling in a message for that token.
    options = {"chat_template": TEMPLATE, "allowed_special": "all"}
    store = task.timed(lambda: encode("chats.jsonl", "tokens", chat=True, **options))
    return ((ids, store.assistant_mask(index)) for index, ids in enumerate(store))


def _transformers_chats(task: Task) -> Iterator[tuple[Any, Any]]:
    """The dataset is loaded before the clock starts."""
    import datasets
    from transformers import PreTrainedTokenizerFast

    datasets.disable_progress_bars()
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=task.vocabulary, chat_template=TEMPLATE)
    dataset = datasets.Dataset.from_json("chats.jsonl", cache_dir="cache")

    def encode(messages: Any) -> dict[str, Any]:
        chats = tokenizer.apply_chat_template(messages, return_assistant_tokens_mask=True)
        return {"ids": chats["input_ids"], "mask": chats["assistant_masks"]}

    processes = len(os.sched_getaffinity(0)) if task.entrant.endswith("processes") else None
    columns = {"input_columns": "messages", "remove_columns": "messages"}
    encoded = task.timed(lambda: dataset.map(encode, batched=True, num_proc=processes, **columns))
    return ((row["ids"], row["mask"]) for row in encoded.with_format("numpy"))


_reading = Job(
    "Iterating a store, against a Batch",
    iterate,
    peers=("pairloom/batch",),
    vocabularies=("gpt2",),
    corpora=("english",),
    unit="ms",
    target="0.33x",
)
_packing = replace(
    _reading,
    title="Packing 100,000 documents, and reading each row",
    workload=packing,
    options={"documents": 100_000},
    peers=("trl",),
    target="10x",
    site_packages=True,
)
_chats = replace(
    _packing,
    title="10,000 conversations → disk",
    workload=chats,
    options={"conversations": 10_000},
    peers=("transformers/processes", "transformers"),
    vocabularies=("smollm2",),
    own_inputs=True,
    target="5x",
)

JOBS = {
    "store-iterate": _reading,
    "store-windows": replace(
        _reading,
        title=f"Shuffled windows over {SHARDS} shards, against ordered",
        workload=windows,
        peers=("pairloom/ordered",),
        target="0.5x",
    ),
    "packing": _packing,
    "chat-store": _chats,
    "chat-store-million": replace(
        _chats,
        title="A million conversations → disk",
        options={"conversations": 1_000_000},
        peers=("transformers/processes",),
        large=True,
    ),
}
