"""Encoding units of a corpus into shards, on this process's threads or on an executor's workers."""

from __future__ import annotations

import collections
import functools
import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Literal, NamedTuple, Protocol

import pairloom
from pairloom import _core
from pairloom._progress import Advance
from pairloom.corpus.files import Contents, Files
from pairloom.corpus.sources import size_of, sources
from pairloom.corpus.waiting import result_of
from pairloom.store.folder import OutputFolder, new_draft
from pairloom.store.manifest import SavedTokenizer, Shard

AllowedSpecial = list[str] | Literal["all"]

Units = Iterable[tuple[str, Contents]]
"""What is to be encoded, each part with the name of its shard."""


class Pace(NamedTuple):
    """How much is under way at once in this process."""

    shards: int
    threads_each: int
    most_pending: int
    """The units that have been drawn and are not published yet."""


class Encoding(Protocol):
    """How a unit's documents become ids: as texts, or as chats."""

    def write(
        self,
        tokenizer: pairloom.Tokenizer,
        unit: Contents,
        writer: _core.store.ShardWriter,
        threads: int | None,
        advance: Advance | None,
    ) -> None: ...


class TextEncoding(NamedTuple):
    allowed_special: AllowedSpecial
    add_special_tokens: bool

    def write(
        self,
        tokenizer: pairloom.Tokenizer,
        unit: Contents,
        writer: _core.store.ShardWriter,
        threads: int | None,
        advance: Advance | None,
    ) -> None:
        for source, report in sources(unit, advance):
            writer.encode(
                tokenizer, source, self.allowed_special, self.add_special_tokens, threads, report
            )


class Job(NamedTuple):
    """What is the same for every shard. It is sent to an executor's workers."""

    folder: str
    dtype: str
    has_mask: bool
    eos: int | None
    encoding: Encoding
    threads: int | None

    def encode(
        self, tokenizer: pairloom.Tokenizer, unit: Contents, draft: str, advance: Advance | None
    ) -> _core.store.ShardWriter:
        """Write a unit's ids to `draft`. Finishing it waits for the disk, and is left undone."""
        shard_format = _core.store.ShardFormat(self.dtype, tokenizer.vocab_size, self.has_mask)
        writer = _core.store.ShardWriter(draft, shard_format, self.eos)
        self.encoding.write(tokenizer, unit, writer, self.threads, advance)
        return writer


def write_here(
    tokenizer: pairloom.Tokenizer,
    job: Job,
    units: Units,
    pace: Pace,
    folder: OutputFolder,
    advance: Advance | None,
) -> None:
    """Encode some shards while earlier ones go to disk.

    The calling thread only draws the units and waits. If several fail, it raises the first one's
    error, and by then every shard before that one is published.
    """
    job = job._replace(threads=pace.threads_each)
    turns = threading.Semaphore(pace.shards)
    progress_lock = threading.Lock()
    stopped = threading.Event()

    def report(amount: int) -> None:
        """Only the main thread hears Ctrl-C, so this is how the others learn of it."""
        if stopped.is_set():
            raise CancelledError
        if advance:
            with progress_lock:
                advance(amount)

    def write(name: str, unit: Contents) -> None:
        draft = new_draft(job.folder)
        with turns:
            report(0)
            writer = job.encode(tokenizer, unit, draft, report)
        folder.publish(draft, Shard.of(name, writer.finish()))

    pending: collections.deque[Future[None]] = collections.deque()

    def drawn_units() -> Units:
        try:
            yield from units
        except Exception:  # the texts so far are sound, and the next run need not encode them
            for future in pending:
                result_of(future)
            raise

    pool = ThreadPoolExecutor(2 * pace.shards, "pairloom-shard")
    try:
        for name, unit in drawn_units():
            pending.append(pool.submit(write, name, unit))
            while len(pending) >= pace.most_pending or (pending and pending[0].done()):
                result_of(pending.popleft())
        while pending:
            result_of(pending.popleft())
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def write_remotely(
    executor: Executor,
    job: Job,
    units: Units,
    most_pending: int,
    folder: OutputFolder,
    advance: Advance | None,
) -> None:
    """Workers only write drafts, so one that is retried, or outlives its run, does no harm."""
    from pairloom._executors import running

    task = functools.partial(_write_on_worker, folder.saved_tokenizer(), job)
    tasks = ((unit, functools.partial(task, name, unit)) for name, unit in units)
    with running(executor, tasks, most_pending) as outcomes:
        for unit, (draft, shard, skipped) in outcomes:
            folder.publish(draft, shard)
            if isinstance(unit, Files):
                unit.skipped.add(skipped)
            if advance:
                advance(size_of(unit) or 0)


def _write_on_worker(
    saved: SavedTokenizer, job: Job, name: str, unit: Contents
) -> tuple[str, Shard, int]:
    """Return the draft, what it holds, and the number of records that were passed over."""
    draft = new_draft(job.folder)
    writer = job.encode(_fetched(saved, job.folder), unit, draft, None)
    skipped = unit.skipped.count if isinstance(unit, Files) else 0
    return draft, Shard.of(name, writer.finish()), skipped


@functools.lru_cache(maxsize=1)
def _fetched(saved: SavedTokenizer, folder: str) -> pairloom.Tokenizer:
    """A tokenizer is megabytes, so a worker loads it once from the folder, not with each task."""
    tokenizer = saved.load(folder)
    if tokenizer is None:
        raise FileNotFoundError(
            "Every worker must see the output folder under the same path, and one finds no "
            f"tokenizer, or another, in {folder}"
        )
    return tokenizer
