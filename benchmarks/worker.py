"""One measured process. It answers race.py with a line of JSON, then waits for a line back."""

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO, TypeVar

from .jobs import JOBS

T = TypeVar("T")


@dataclass
class Task:
    entrant: str
    vocabulary: str
    text: Path
    replies: TextIO

    def reply(self, **message: Any) -> None:
        print(json.dumps(message), file=self.replies, flush=True)
        if not sys.stdin.readline():
            os._exit(1)

    def timed(self, work: Callable[[], T], seconds: Callable[[T, float], float] | None = None) -> T:
        """Do `work` in this process's turn. `seconds(result, elapsed)` overrides the clock."""
        gc.freeze()  # the collector stays on, as it is for users, but skips the inputs
        self.reply(ready=True)
        start = time.perf_counter()
        result = work()
        elapsed = time.perf_counter() - start
        self.reply(seconds=seconds(result, elapsed) if seconds else elapsed)
        return result


def main(name: str, entrant: str, vocabulary: str, text: str, threads: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # some peers print as they work
    if threads:
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(threads)])
    from . import workloads  # libraries count the cores as they are imported

    task, job = Task(entrant, vocabulary, Path(text), replies), JOBS[name]
    task.reply(digest=getattr(workloads, job.workload)(task, **job.options))


if __name__ == "__main__":
    main(*sys.argv[1:])
