"""Waiting for a native reader that lasts from call to call, and so hears no Ctrl-C itself."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

from pairloom._lazy import futures
from pairloom._progress import Advance
from pairloom.corpus.files import FileRange

T = TypeVar("T")

_SECONDS_BETWEEN_CHECKS = 0.1


def interruptibly(read: Callable[[], T], inputs: Iterable[object], advance: Advance | None) -> T:
    """`read()`. If one of `inputs` may stall, it runs on a thread that is left behind when Ctrl-C
    or `advance` raises an exception."""
    if not any(isinstance(item, FileRange) and item.origin != "file" for item in inputs):
        return read()
    outcome: futures.Future[T] = futures.Future()

    def run() -> None:
        try:
            outcome.set_result(read())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="pairloom-reader", daemon=True).start()
    while not futures.wait([outcome], _SECONDS_BETWEEN_CHECKS).done:
        if advance:
            advance(0)
    return outcome.result()
