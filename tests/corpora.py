"""Corpora for the tests of reading, counting and storing."""

import gzip
import json
import random

import pairloom

EOS = "<|endoftext|>"
_WORDS = "the of and weave loom Pair 12 345 it's é 世界 🦉 . , \" \\"
_ATOMS = [*_WORDS.split(), "\n", "\r\n", "\t"]


def random_documents(count, longest=60, seed=0):
    rng = random.Random(seed)
    return [" ".join(rng.choices(_ATOMS, k=rng.randint(1, longest))) for _ in range(count)]


def json_lines(documents, field="text"):
    records = ({"id": number, field: text} for number, text in enumerate(documents))
    return "".join(json.dumps(row, ensure_ascii=row["id"] % 2) + "\n" for row in records).encode()


def write(path, data):
    """Write text or bytes, compressed as the extension says."""
    data = data.encode() if isinstance(data, str) else data
    if path.suffix.lower() == ".gz":
        data = gzip.compress(data, 1)
    elif path.suffix.lower() == ".zst":
        import zstandard

        data = zstandard.compress(data)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def write_parquet(path, column, **options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"id": range(len(column)), "text": column}), path, **options)
    return path


def small_tokenizer(size=290):
    texts = pairloom.Corpus.from_texts(random_documents(100))
    return pairloom.train(texts, size, special_tokens=[EOS])


def shard_files(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.glob("shard-*"))}
