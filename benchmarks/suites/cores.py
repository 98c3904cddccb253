"""The share of the work that only one thread can do at a time, and what it allows on many cores.

The core charges each thread's CPU time to an activity. All that is not known to be parallel counts
as serial, so Python's own work does too; time spent waiting counts as no work. The speed-up over
one core is Amdahl's law: a projection, which knows nothing of memory bandwidth or disks.
"""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

from .. import texts
from ..job import Job, Task, our_library

CORES = 64
FILES = 32
# Each file is read this many times, which makes 2 GB. A job for 64 cores is far larger still, and
# the cost that any call has is stated beside the share.
COPIES = 10


def _cpu_seconds(work: Callable[[], object]) -> tuple[float, dict[str, float]]:
    """The parallel work, and the serial work by its kind."""
    results = []  # kept, since freeing them is not part of the call
    start = time.process_time()
    spent = our_library()._core.runtime.measure_activities(lambda: results.append(work()))
    total = time.process_time() - start - spent.waiting
    serial = {"feed": spent.feeding, "order": spent.ordering, "other locks": spent.locked}
    return spent.parallel, serial | {"the rest": total - spent.parallel - sum(serial.values())}


def _projection(serial: float, parallel: float) -> str:
    return f"{(serial + parallel) / (serial + parallel / CORES):.0f}x"


def _measure(task: Task, work: Callable[[], object], fixed_seconds: float = 0) -> None:
    """`fixed_seconds` is the serial work that a call does however small its input."""

    def serial_share() -> float:
        parallel, kinds = _cpu_seconds(work)
        serial = sum(kinds.values())
        total = serial + parallel
        parts = ", ".join(f"{name} {seconds / total:.1%}" for name, seconds in kinds.items())
        task.note = f"= {parts}. Projection for {CORES} cores: {_projection(serial, parallel)}"
        if fixed_seconds:
            task.note += f". Any call costs {fixed_seconds * 1e3:.0f} ms, which is included"
        return serial / total

    task.timed(serial_share, lambda share, _: share)


def _many_files(task: Task, form: str) -> object:
    documents = list(texts.documents(task.text))
    paths = [
        texts.write_documents(documents[number::FILES], form, Path(f"{number:03}"))
        for number in range(FILES)
    ]
    for path, copy in product(paths.copy(), range(1, COPIES)):
        paths.append(Path(f"{copy}-{path}"))
        os.link(path, paths[-1])
    os.sync()
    return our_library().Corpus(paths, separator=texts.SEPARATOR if form == "txt" else None)


def encode_batch(task: Task) -> None:
    tokenizer, documents = our_library().load(task.vocabulary), list(texts.documents(task.text))
    _measure(task, lambda: tokenizer.encode_batch(documents))


def encode_files(task: Task, form: str) -> None:
    def first_call(corpus: object, folder: str) -> Callable[[], object]:
        return partial(our_library().load(task.vocabulary).encode_files, corpus, folder)

    one_line = our_library().Corpus.from_texts(["One line."])
    first_call(one_line, "imports")()
    _, fixed = _cpu_seconds(first_call(one_line, "fixed"))
    _measure(task, first_call(_many_files(task, form), "tokens"), sum(fixed.values()))


def count_words(task: Task) -> None:
    count, corpus = our_library().count_words, _many_files(task, "txt")
    _measure(task, lambda: count(corpus))


_batch = Job(
    "Serial share of encode_batch",
    encode_batch,
    peers=(),
    vocabularies=("llama3",),
    corpora=("large",),
    share=10,
    unit="%",
    target="2% or less",
)

JOBS = {
    "serial-batch": _batch,
    **{
        f"serial-{form.rpartition('.')[2]}": replace(
            _batch,
            title=f"Serial share of encode_files, {COPIES} times {FILES} .{form} files",
            workload=encode_files,
            options={"form": form},
        )
        for form in ("txt", "jsonl.gz", "jsonl.zst", "parquet")
    },
    "serial-count": replace(
        _batch,
        title=f"Serial share of count_words, {COPIES} times {FILES} .txt files",
        workload=count_words,
        vocabularies=(),
    ),
}
