"""Damage a small token store at random: `python store.py SECONDS [SEED]`.

Its reader is Python, so this is a seeded loop and no libFuzzer target. A damaged store must either
be refused with a ValueError or still give its own documents. The ids have no checksum, so only the
length of a `.bin` is changed.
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
    if path.suffix == ".bin":
        return (data * 2)[: rng.randrange(2 * len(data) + 1)]
    if path.suffix == ".json" and rng.random() < 0.7:
        return json.dumps(changed_value(json.loads(data), rng)).encode()
    at, length = rng.randrange(len(data)), rng.choice([1, 1, 2, 4, 8, 20])
    new = rng.choice(
        [b"", rng.randbytes(length), b"\xff" * length, rng.choice([data[:length], bytes(length)])]
    )
    return data[:at] + new + data[at + rng.choice([0, length, length]) :]


def contents(folder: str) -> list[Any]:
    store = pairloom.TokenStore(folder)
    windows = [inputs.tolist() for inputs, _ in store[1:].windows(7, 2, seed=0)]
    return [store.token_count, [document.tolist() for document in store], windows]


def fuzz(folder: str, seconds: float, seed: int) -> Counter[str]:
    corpus = pairloom.Corpus.from_texts(["one two three", "", "four five", "six"] * 3)
    pairloom.train({"one two": 1}, 258).encode_files(corpus, folder, shard_bytes=40)
    expected = contents(folder)
    files = {path: path.read_bytes() for path in sorted(Path(folder).glob("[ms]*"))}
    rng, outcomes = random.Random(seed), Counter[str]()
    while time.process_time() < seconds:
        chosen = {Path(folder, "manifest.json"), *rng.sample(list(files), 2)}
        victims = rng.sample(sorted(chosen), rng.choice([1, 1, 2]))
        for path in victims:
            path.write_bytes(damaged(path, files[path], rng))
        try:
            assert contents(folder) == expected, {path: path.read_bytes() for path in victims}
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
