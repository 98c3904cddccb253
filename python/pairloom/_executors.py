"""Running units of work on a `concurrent.futures.Executor`."""

import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

from pairloom.corpus.waiting import next_in

Label = TypeVar("Label")
Outcome = TypeVar("Outcome")


@contextmanager
def running(
    executor: Executor, tasks: Iterable[tuple[Label, Callable[[], Outcome]]], most_pending: int
) -> Iterator[Iterator[tuple[Label, Outcome]]]:
    """Give each task's label and outcome as it finishes. On leaving, cancel those that remain."""
    if not isinstance(executor, Executor):
        raise TypeError(
            f"`executor` must be a concurrent.futures.Executor, not {type(executor).__name__}; "
            "for Dask, pass client.get_executor()"
        )
    pending: dict[Future[Outcome], Label] = {}
    done: SimpleQueue[Future[Outcome]] = SimpleQueue()

    def until(count: int) -> Iterator[tuple[Label, Outcome]]:
        while len(pending) > count:
            future = next_in(done)
            yield pending.pop(future), future.result()

    def outcomes() -> Iterator[tuple[Label, Outcome]]:
        for label, task in tasks:
            future = executor.submit(_run, pickle.dumps(task), uuid.uuid4().hex)
            pending[future] = label
            future.add_done_callback(done.put)
            yield from until(most_pending - 1)
        yield from until(0)

    try:
        yield outcomes()
    finally:
        for future in pending:
            future.cancel()


def _run(task: bytes, unique: str) -> Any:
    """Dask searches arguments for its own keys, and runs calls with equal arguments only once.

    So the task travels as bytes, beside an argument that no other call has.
    """
    return pickle.loads(task)()
