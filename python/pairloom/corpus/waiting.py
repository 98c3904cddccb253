"""Waiting for another thread, in a way that Ctrl-C can end."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from queue import Empty, SimpleQueue
from typing import TypeVar

from pairloom._lazy import futures
from pairloom._progress import Advance
from pairloom.corpus.files import FileRange

T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.1


def interruptibly(read: Callable[[], T], inputs: Iterable[object], advance: Advance | None) -> T:
    """`read()` of a native reader, which lasts from call to call and so hears no Ctrl-C itself.

    If one of `inputs` may stall, it runs on a thread that is left behind at an exception.
    """
    if not any(isinstance(item, FileRange) and item.origin != "file" for item in inputs):
        return read()
    outcome: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            outcome.set_result(read())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="pairloom-reader", daemon=True).start()
    return result_of(outcome, advance)


def result_of(future: futures.Future[T], advance: Advance | None = None) -> T:
    """`future.result()`, by way of `next_in`."""
    done: SimpleQueue[futures.Future[T]] = SimpleQueue()
    future.add_done_callback(done.put)
    return next_in(done, advance).result()


def next_in(queue: SimpleQueue[T], advance: Advance | None = None) -> T:
    """`queue.get()`, but it calls `advance` meanwhile, and lets Ctrl-C through on Windows too.

    The queue is native: a lock that is written in Python can break if Ctrl-C lands in it.
    """
    while True:
        try:
            return queue.get(timeout=_SECONDS_BETWEEN_CHECKS)
        except Empty:
            if advance:
                advance(0)
