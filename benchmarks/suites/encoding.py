"""The main jobs: encoding in each shape of call, decoding and loading."""

import importlib
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from .. import digests, encoders, texts
from ..job import ENCODERS, ENGLISH_AND_CHINESE, OLD_TOKENIZERS, TWICE, Job, Task


def _encoder(task: Task, batches: bool = False) -> encoders.Encoder:
    if batches and task.entrant == "gigatoken":
        importlib.import_module("awkward")  # else its first batch pays for this import
    return encoders.loader(task.entrant)(task.vocabulary)


def flat(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    return digests.of_arrays([encoder.ids(task.timed(lambda: encoder.batch(documents)))])


def in_batches(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), texts.documents(task.text)

    def encode(batch: list[str]) -> Any:
        return encoder.ids(task.timed(lambda: encoder.batch(batch)))

    return digests.of_arrays(map(encode, iter(lambda: list(islice(documents, 4096)), [])))


def string(task: Task) -> str:
    encoder, text = _encoder(task, batches=True), task.text.read_bytes().decode()
    if encode := encoder.string:
        return digests.of_arrays([task.timed(lambda: encode(text))])
    return digests.of_arrays([encoder.ids(task.timed(lambda: encoder.batch([text])))])


def eights(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    batches = texts.groups(documents, 8)
    return digests.of_arrays(
        map(encoder.ids, task.timed(lambda: list(map(encoder.batch, batches))))
    )


def lists(task: Task) -> str:
    encoder, documents = _encoder(task, batches=True), list(texts.documents(task.text))
    return digests.of_lists(task.timed(lambda: encoder.lists(documents)))


def lines(task: Task, matches_special: bool = False) -> str:
    encoder, each_line = _encoder(task), list(texts.lines(task.text))
    encode = encoder.line if matches_special else encoder.default_line or encoder.line
    return digests.of_lists(task.timed(lambda: list(map(encode, each_line))))


def decode(task: Task) -> str:
    encoder = _encoder(task)
    # Through NumPy, so that no library reads int objects that it laid out itself.
    rows = [np.array(encoder.line(text)).tolist() for text in texts.documents(task.text)]
    return digests.of_value(list(task.timed(lambda: encoder.decode(rows))))


def load(task: Task) -> str:
    load_encoder = encoders.loader(task.entrant)

    def first_line() -> tuple[list[int], encoders.Encoder]:
        encoder = load_encoder(task.vocabulary)  # returned, since freeing it is not loading
        return encoder.line("The first line, 第一行.\n"), encoder

    return digests.of_arrays([task.timed(first_line)[0]])


def import_time(task: Task) -> None:
    """In yet another process, since this one has already imported much that pairloom might need."""
    script = "import numpy, time; t = time.perf_counter(); import pairloom; "
    command = [sys.executable, "-S", "-c", script + "print(time.perf_counter() - t)"]
    task.timed(lambda: subprocess.check_output(command), lambda output, _: float(output))


_FAMILIAR = ("tiktoken", OLD_TOKENIZERS)
_LEADERS = ENCODERS[:4]
_FOLLOWERS = ENCODERS[4:]
_flat = Job(
    "4 kB documents → flat array",
    flat,
    peers=_LEADERS,
    slow_peers=_FOLLOWERS + _FAMILIAR,
    target=TWICE,
)
_two_ways = replace(_flat, peers=(*_LEADERS, "gigatoken/serial"), slow_peers=_FOLLOWERS, share=0.5)
_lines = Job("One line a call → list", lines, slow_peers=_FAMILIAR, share=0.15, target=TWICE)
_batches = Job(
    "200 MB in batches",
    in_batches,
    peers=_LEADERS,
    corpora=("large",),
    megabytes=200,
    target=TWICE,
)

JOBS = {
    "flat": _flat,
    "string": replace(_two_ways, title="One large string → array", workload=string),
    "eights": replace(_two_ways, title="8 documents a call", workload=eights),
    "lists": replace(_flat, title="Documents → lists", workload=lists, share=0.5),
    "lines": _lines,
    "lines-special": replace(
        _lines,
        title='One line a call → list, with allowed_special="all"',
        options={"matches_special": True},
        slow_peers=(),
        corpora=ENGLISH_AND_CHINESE,
        target="worst 1x",
    ),
    "decode": Job(
        "Decode lists → str",
        decode,
        peers=("tokenizers", "gigatoken", "tiktoken"),
        slow_peers=("fastokens", "snaptokens", *_FOLLOWERS, OLD_TOKENIZERS),
        share=0.25,
        target=TWICE,
    ),
    "load": Job(
        "Load and encode one line",
        load,
        peers=(*ENCODERS, OLD_TOKENIZERS),
        corpora=(),
        unit="ms",
        target=TWICE,
    ),
    "flat-1": Job(
        "Flat array, one thread",
        flat,
        vocabularies=("llama3",),
        corpora=ENGLISH_AND_CHINESE,
        threads=1,
    ),
    "reference-encode": Job(
        "Documents → lists on a slice",
        lists,
        peers=("reference",),
        vocabularies=("gpt2",),
        corpora=("english",),
        own_inputs=True,
        megabytes=0.1,
    ),
    "import": Job(
        "Import after NumPy",
        import_time,
        peers=(),
        vocabularies=(),
        corpora=(),
        unit="ms",
        target="under 30 ms",
    ),
    "batches": _batches,
    "batches-1gb": replace(_batches, title="1 GB in batches", megabytes=1000, large=True),
}
