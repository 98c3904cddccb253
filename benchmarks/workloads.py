"""The work of each job. Each function prepares, calls `task.timed`, and returns a digest of the
output, or None where outputs are not meant to be equal. The working folder is its own."""

import importlib
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from . import encoders, inputs, texts
from .trainers import TRAINERS
from .worker import Task

CHUNK_TOKENS = 512
BPE_MERGES = 100


def _digest(arrays: Iterable[Any]) -> str:
    digest = sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array, np.uint32).data)
    return digest.hexdigest()


def _digest_lists(rows: list[list[int]]) -> str:
    return _digest([np.fromiter(chain.from_iterable(rows), np.uint32), list(map(len, rows))])


def _digest_value(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()


def _encoder(task: Task, batches: bool = False) -> encoders.Encoder:
    if batches and task.entrant == "gigatoken":
        importlib.import_module("awkward")  # else its first batch pays for this import
    return encoders.loader(task.entrant)(task.vocabulary)


def _pairloom() -> Any:
    return importlib.import_module("pairloom")


def flat(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    return _digest([encoder.ids(task.timed(lambda: encoder.batch(documents)))])


def warm(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), texts.documents(task.text)

    def encode(batch: list[str]) -> Any:
        return encoder.ids(task.timed(lambda: encoder.batch(batch)))

    return _digest(map(encode, iter(lambda: list(islice(documents, 4096)), [])))


def string(task: Task) -> str:
    encoder, text = _encoder(task, batches=True), task.text.read_bytes().decode()
    if encode := encoder.string:
        return _digest([task.timed(lambda: encode(text))])
    return _digest([encoder.ids(task.timed(lambda: encoder.batch([text])))])


def eights(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    batches = [documents[start : start + 8] for start in range(0, len(documents), 8)]
    return _digest(map(encoder.ids, task.timed(lambda: list(map(encoder.batch, batches)))))


def lists(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    return _digest_lists(task.timed(lambda: encoder.lists(documents)))


def lines(task: Task) -> str:
    encoder, each_line = _encoder(task), list(texts.lines(task.text))
    return _digest_lists(task.timed(lambda: list(map(encoder.line, each_line))))


def decode(task: Task) -> str:
    encoder = _encoder(task)
    # Through NumPy, so that no library reads int objects that it laid out itself.
    rows = [np.array(encoder.line(text)).tolist() for text in texts.documents(task.text)]
    return sha256("\0".join(task.timed(lambda: encoder.decode(rows))).encode()).hexdigest()


def load(task: Task) -> str:
    load_encoder = encoders.loader(task.entrant)

    def first_line() -> tuple[list[int], encoders.Encoder]:
        encoder = load_encoder(task.vocabulary)  # returned, since freeing it is not loading
        return encoder.line("The first line, 第一行.\n"), encoder

    return _digest([task.timed(first_line)[0]])


def sentencepiece_model(task: Task) -> str:
    model, documents = str(inputs.vocabulary("mistral")), list(texts.documents(task.text))
    if task.entrant == "pairloom":
        encode = _pairloom().load(model).encode_batch
        return _digest(task.timed(lambda: encode(documents, add_special_tokens=False)))
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=model, num_threads=len(os.sched_getaffinity(0)))
    return _digest(task.timed(lambda: processor.encode_as_numpy(documents)))


def count(task: Task) -> str:
    tokenizer, text = _pairloom().load(task.vocabulary), task.text.read_bytes().decode()
    if task.entrant == "pairloom":
        return str(task.timed(lambda: tokenizer.count(text)))
    return str(len(task.timed(lambda: tokenizer.encode_to_numpy(text))))


def _offsets(task: Task) -> Any:
    from tokenizers import Tokenizer

    encode = Tokenizer.from_file(task.vocabulary).encode_batch
    return lambda documents: [encoding.offsets for encoding in encode(documents)]


def spans(task: Task) -> str:
    documents = list(texts.documents(task.text))
    if task.entrant == "pairloom":
        tokenizer = _pairloom().load(task.vocabulary)
        return _digest(task.timed(lambda: list(map(tokenizer.spans, documents))))
    offsets = _offsets(task)
    return _digest(task.timed(lambda: offsets(documents)))


def chunk(task: Task) -> None:
    """Against the offsets alone, which is only the first step of chunking with tokenizers."""
    documents = list(texts.documents(task.text, 65_536))
    if task.entrant == "pairloom":
        tokenizer = _pairloom().load(task.vocabulary)
        chunks = task.timed(lambda: [tokenizer.chunk(text, CHUNK_TOKENS) for text in documents])
        assert list(map("".join, chunks)) == documents, "the chunks do not rejoin"
    else:
        offsets = _offsets(task)
        task.timed(lambda: offsets(documents))


def train(task: Task, vocab_size: int, **options: str) -> str | None:
    work, tokens = TRAINERS[task.entrant](task.text, vocab_size, **options)
    result = task.timed(work)
    return None if task.entrant == "pairloom/gpt2" else _digest_value(tokens(result))


def extend(task: Task) -> None:
    tokenizer = _pairloom().load(task.vocabulary)
    extended = task.timed(lambda: tokenizer.extend(task.text, 8000, progress=False))
    assert extended.vocab_size == tokenizer.vocab_size + 8000, "too few new tokens"


def _untrained_bpe(task: Task, text: str) -> tuple[Any, Any]:
    """A Bpe with room for BPE_MERGES merges, and `text` as its `train` takes it."""
    size = len(set("".join(text.split()))) + 1 + BPE_MERGES
    if task.entrant == "reference":
        return importlib.import_module("pairloom.reference").Bpe(size), [text]
    return _pairloom().Bpe(size), _pairloom().Corpus.from_texts([text])


def bpe_train(task: Task) -> str:
    bpe, corpus = _untrained_bpe(task, task.text.read_bytes().decode())
    task.timed(lambda: bpe.train(corpus))
    return _digest_value(bpe.merges)


def bpe_tokenize(task: Task) -> str:
    text = task.text.read_bytes().decode()
    bpe, corpus = _untrained_bpe(task, text[:20_000])  # the reference would take long over more
    bpe.train(corpus)
    return _digest_value(task.timed(lambda: bpe.tokenize(text)))


def files(task: Task, form: str, copies: int = 1) -> str | None:
    if task.entrant == "pairloom/uncompressed":
        form = "jsonl"
    paths = [texts.write_documents(task.text, form, Path(str(copy))) for copy in range(copies)]
    separator = texts.SEPARATOR if form == "txt" else None
    os.sync()  # or writing the inputs back would fall in somebody's turn
    if task.entrant == "zstandard":
        import zstandard

        with zstandard.open(paths[0], "rb") as file:
            buffer = bytearray(1 << 18)
            task.timed(lambda: sum(iter(lambda: file.readinto(buffer), 0)))
        return None
    if task.entrant.startswith("pairloom"):
        encode = _pairloom().load(task.vocabulary, on_unknown="skip").encode_files
        corpus = _pairloom().Corpus(paths, separator=separator)
        store = task.timed(lambda: encode(corpus, "tokens", allowed_special="all"))
        return _digest(store[index] for index in range(len(store)))
    encode_files = {"gigatoken": _gigatoken_files, "tokie": _tokie_files}[task.entrant]
    work = encode_files(task.vocabulary, list(map(str, paths)), separator)
    task.timed(lambda: work().tofile("tokens.bin"))
    return _digest([np.fromfile("tokens.bin", np.uint32)])


def _gigatoken_files(vocabulary: str, paths: list[str], separator: str | None) -> Any:
    import awkward  # noqa: F401
    from gigatoken import JsonlFileSource, TextFileSource, Tokenizer

    tokenizer = Tokenizer(vocabulary)
    source = TextFileSource(paths, separator) if separator else JsonlFileSource(paths)
    return lambda: tokenizer.encode_files(source).layout.content.data


def _tokie_files(vocabulary: str, paths: list[str], separator: str | None) -> Any:
    from tokie import Tokenizer

    tokenizer = Tokenizer.from_json(vocabulary)
    if separator:
        return lambda: tokenizer.encode_files(paths, separator.encode())[0]
    documents = (json.loads(line)["text"] for path in paths for line in texts.lines(Path(path)))
    return lambda: tokenizer.encode_batch_flat(list(documents), False)[0]


def embedding(task: Task, shape: tuple[int, int], steps: int) -> str:
    """Small whole numbers and a rate of one half keep float sums exact in any order."""
    ids = encoders.loader("splintr")(task.vocabulary).line(task.text.read_bytes().decode())
    batches = np.array(ids[: (steps + 1) * shape[0] * shape[1]]).reshape(steps + 1, *shape)
    random = np.random.default_rng(0)
    weight = random.integers(-4, 5, (50_257, 768), np.int8).astype(np.float32)
    gradient = random.integers(-4, 5, (*shape, 768), np.int8).astype(np.float32)
    layer = _torch_layer if task.entrant == "torch" else _pairloom_layer
    step, weight = layer(weight, gradient)
    step(batches[0])

    def run() -> Any:
        for batch in batches[1:-1]:
            step(batch)
        return step(batches[-1])

    vectors = task.timed(run, lambda _, elapsed: elapsed / steps)
    return _digest((np.asarray(values) + 0.0).view(np.uint32) for values in (vectors, weight()))


def _pairloom_layer(weight: Any, gradient: Any) -> tuple[Any, Any]:
    layer = _pairloom().Embedding.from_weight(weight)

    def step(ids: Any) -> Any:
        vectors = layer.forward(ids)
        layer.backward(gradient, 0.5)
        return vectors

    return step, layer.get_weight


def _torch_layer(weight: Any, gradient: Any) -> tuple[Any, Any]:
    import torch

    layer = torch.nn.Embedding.from_pretrained(torch.tensor(weight), freeze=False, sparse=True)
    optimizer, upstream = torch.optim.SGD(layer.parameters(), 0.5), torch.from_numpy(gradient)

    def step(ids: Any) -> Any:
        vectors = layer(torch.from_numpy(ids))
        vectors.backward(upstream)
        optimizer.step()
        optimizer.zero_grad()
        return vectors.detach()

    return step, layer.weight.detach


def import_time(task: Task) -> None:
    """In yet another process, since this one has already imported much that pairloom might need."""
    script = "import numpy, time; t = time.perf_counter(); import pairloom; "
    command = [sys.executable, "-S", "-c", script + "print(time.perf_counter() - t)"]
    task.timed(lambda: subprocess.check_output(command), lambda output, _: float(output))
