"""Damage a small token store at random: `python store.py SECONDS [SEED]`. An odd seed makes
a store of chats.

It is opened from Python, so this is a seeded loop and no libFuzzer target. Reading a damaged store
may raise only a ValueError, and one that passes `verify` must give its own contents.
"""

import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import pairloom

ROLES = ["user", "assistant"]
CHAT_TEMPLATE = "{% for m in messages %}{{ m.role }}:{{ m.content }}<e>{% endfor %}"
VALUES = [None, True, -1, 0, 1, 2.0, 2**62, 1e999, "", "int32", "../shard-000000", [], [[]], {}]


def changed_value(value: Any, rng: random.Random) -> Any:
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1:
        return (
            value + rng.choice([-1, 1])
            if rng.random() < 0.3 and type(value) is int
            else rng.choice(VALUES)
        )
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = changed_value(value[key], rng)
    return value


def damaged(path: Path, data: bytes, rng: random.Random) -> bytes:
    if not data or rng.random() < 0.2:
        return (data * 2)[: rng.randrange(2 * len(data) + 1)]
    if path.suffix == ".json" and rng.random() < 0.7:
        return json.dumps(changed_value(json.loads(data), rng)).encode()
    at, length = rng.randrange(len(data)), rng.choice([1, 1, 2, 4, 8, 20])
    new = rng.choice(
        [b"", rng.randbytes(length), b"\xff" * length, rng.choice([data[:length], bytes(length)])]
    )
    return data[:at] + new + data[at + rng.choice([0, length, length]) :]


def contents(store: pairloom.TokenStore) -> list[Any]:
    windows = [inputs.tolist() for inputs, _ in store[1:].windows(7, 2, seed=0)]
    rows = [row["labels"].tolist() for rows in (store.dataset(7), store.packed(9)) for row in rows]
    ids = store.tokenizer and store.tokenizer.encode("one two<e>", allowed_special="all")
    return [store.token_count, [document.tolist() for document in store], windows, rows, ids]


def write_store(folder: str, of_chats: bool) -> pairloom.TokenStore:
    tokenizer = pairloom.train({"one two": 1}, 259, special_tokens=["<e>"])
    texts: list[Any] = ["one two three", "", "four five", "six"] * 3
    options: dict[str, Any] = {"eos": "<e>", "shard_bytes": 40}
    if of_chats:
        texts = [[{"role": role, "content": text} for role in ROLES] for text in texts]
        options |= {"chat": True, "chat_template": CHAT_TEMPLATE, "shard_bytes": 400}
    return tokenizer.encode_files(pairloom.Corpus.from_texts(texts), folder, **options)


def fuzz(folder: str, seconds: float, seed: int) -> Counter[str]:
    expected = contents(write_store(folder, of_chats=seed % 2 == 1))
    files = {path: path.read_bytes() for path in sorted(Path(folder).glob("[ms]*"))}
    rng, outcomes = random.Random(seed), Counter[str]()
    while time.process_time() < seconds:
        chosen = {Path(folder, "manifest.json"), *rng.sample(list(files), 2)}
        victims = rng.sample(sorted(chosen), rng.choice([1, 1, 2]))
        for path in victims:
            path.write_bytes(damaged(path, files[path], rng))
        try:
            store = pairloom.TokenStore(folder)
            found = contents(store)
            store.verify()
            assert found == expected, {path: path.read_bytes() for path in victims}
            outcomes["read"] += 1
        except ValueError as error:
            assert folder in str(error), error
            outcomes["refused"] += 1
        for path in victims:
            path.write_bytes(files[path])
    return outcomes


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(fuzz(scratch, float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
