"""What a suite is made of: jobs, and for each a workload that is given a task."""

import gc
import importlib
import json
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO, TypeVar

T = TypeVar("T")

CORPORA = ("english", "code", "multilingual", "chinese")
ENGLISH_AND_CHINESE = ("english", "chinese")
ENCODERS = ("tokenizers", "fastokens", "gigatoken", "snaptokens", "splintr", "tokie")
OLD_TOKENIZERS = "tokenizers-0.23"
TWICE = "2x, worst 1x"


@dataclass(frozen=True)
class Job:
    """What is measured, on what and against whom, and the ratio that is aimed for."""

    title: str
    # Prepares, calls `task.timed`, and returns a digest of the output, or None where outputs are
    # not meant to be equal. It runs once for each entrant, in a working folder of its own.
    workload: Callable[..., str | None]
    options: dict[str, Any] = field(default_factory=dict)  # its keyword arguments
    peers: tuple[str, ...] = ENCODERS  # each a library, or library/way; the likely best first
    slow_peers: tuple[str, ...] = ()  # run in the first cell only
    vocabularies: tuple[str, ...] = ("llama3", "gpt2", "o200k")
    corpora: tuple[str, ...] = CORPORA
    own_inputs: bool = False  # --vocabularies and --corpora do not apply
    share: float = 1  # of --size
    megabytes: float | None = None  # a size that the job itself lays down
    threads: int | None = None
    unit: str = "MB/s"  # or "ms", "%", or "MB" where only peak memory has a meaning
    target: str = ""
    baseline: Callable[..., Any] = min  # picks the peer to compare with, by time
    large: bool = False  # run only with --large
    # Import from this Python's own packages (the `test-real` extra), not from requirements.txt.
    site_packages: bool = False
    # For a library that needs more: pip requirements, one a line, installed into a folder apart.
    packages: dict[str, str] = field(default_factory=dict)


@dataclass
class Task:
    """One entrant's part in one cell. `vocabulary` is the path of a tokenizer.json."""

    entrant: str
    vocabulary: str
    text: Path
    replies: TextIO
    note: str = ""  # for a workload to set, and the report to show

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


def our_library() -> Any:
    """pairloom, imported late so that it weighs on no peer's memory.

    No library's imports are timed, so those that pairloom leaves until first use are made here.
    """
    for part in ("store.encode_files", "training.train"):
        importlib.import_module(f"pairloom.{part}")
    return importlib.import_module("pairloom")
