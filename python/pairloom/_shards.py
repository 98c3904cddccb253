"""Encoding units of a corpus into shards, here or on an executor's workers.

Whoever encodes a unit writes a draft under a name of its own. Only the process that holds the
folder turns drafts into shards, so a worker that is retried, or outlives its run, does no harm.
"""

import functools
import hashlib
import os
import pickle
from collections.abc import Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import NamedTuple

from pairloom import _core, _executors, _output
from pairloom._progress import Advance
from pairloom.corpus import Contents, size_of, sources

Units = Iterable[tuple[int, Contents]]


class Job(NamedTuple):
    folder: str
    dtype: str
    eos: int | None
    allowed_special: list[str]
    add_special_tokens: bool
    threads: int | None

    def new_draft(self) -> str:
        return os.path.join(self.folder, _output.DRAFT_PREFIX + os.urandom(12).hex())


def _drafted(tokenizer: _core.Tokenizer, job: Job, unit: Contents, advance: Advance | None) -> str:
    draft = job.new_draft()
    writer = _core.ShardWriter(draft + ".bin", draft + ".idx", job.dtype, job.eos)
    for source, report in sources(unit, advance):
        writer.write(
            tokenizer, source, job.allowed_special, job.add_special_tokens, job.threads, report
        )
    writer.finish()
    return draft


def write_here(tokenizer: _core.Tokenizer, job: Job, units: Units, advance: Advance | None) -> None:
    """Encode one shard while the one before goes to disk."""

    def complete(draft: str, number: int) -> None:
        _output.make_durable(draft)
        _output.publish(job.folder, draft, number)

    previous: Future[None] | None = None
    with ThreadPoolExecutor(1) as background:
        for number, unit in units:
            draft = _drafted(tokenizer, job, unit, advance)
            if previous:
                previous.result()
            previous = background.submit(complete, draft, number)
        if previous:
            previous.result()


def write_remotely(
    tokenizer: _core.Tokenizer,
    job: Job,
    units: Units,
    advance: Advance | None,
    executor: Executor,
    most_pending: int,
) -> None:
    # A tokenizer is megabytes, so workers fetch it once from the folder, not with each task.
    pickled, path = pickle.dumps(tokenizer), job.new_draft()
    _core.write_atomically(path, pickled)
    task = functools.partial(_on_worker, path, hashlib.sha256(pickled).digest(), job)
    tasks = (((number, size_of(unit)), functools.partial(task, unit)) for number, unit in units)
    with _executors.running(executor, tasks, most_pending) as outcomes:
        for (number, size), draft in outcomes:
            _output.publish(job.folder, draft, number)
            if advance:
                advance(size or 0)


def _on_worker(tokenizer_path: str, digest: bytes, job: Job, unit: Contents) -> str:
    draft = _drafted(_fetched(tokenizer_path, digest), job, unit, None)
    _output.make_durable(draft)
    return draft


@functools.lru_cache(maxsize=1)
def _fetched(path: str, digest: bytes) -> _core.Tokenizer:
    try:
        with open(path, "rb") as file:
            pickled = file.read()
    except FileNotFoundError as error:
        problem = "Every worker must see the output folder under the same path, and one lacks"
        raise FileNotFoundError(error.errno, problem, path) from None
    # Unpickling runs code, so it takes only the bytes that the task vouches for.
    if hashlib.sha256(pickled).digest() != digest:
        raise ValueError(f"{path} was changed during the run")
    tokenizer: _core.Tokenizer = pickle.loads(pickled)
    return tokenizer
