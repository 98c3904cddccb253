"""Measure one cell: fresh processes that take turns, and whose outputs must agree."""

import json
import os
import re
import select
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median, median_high
from typing import Any

from . import environment
from .suites import JOBS

REPEAT_WITHIN = 1.5
STOP_BEHIND = 3
STOP_AFTER_SECONDS = 5


@dataclass
class Entry:
    """One entrant's results in one cell."""

    name: str
    runs: list[float] = field(default_factory=list)
    peak_megabytes: float = 0
    digest: str | None = None
    problem: str = ""  # why it does not count
    notes: list[str] = field(default_factory=list)  # one for each run

    @property
    def seconds(self) -> float:
        return median(self.runs)

    @property
    def note(self) -> str:
        """That of the median run."""
        return self.notes[self.runs.index(median_high(self.runs))] if self.notes else ""

    @property
    def library(self) -> str:
        return self.name.partition("/")[0]


@dataclass
class Cell:
    job: str
    vocabulary: str
    corpus: str
    size: int
    entries: list[Entry]

    @property
    def ours(self) -> Entry | None:
        return next((entry for entry in self.entries if entry.name == "pairloom"), None)

    @property
    def peers(self) -> list[Entry]:
        """Those that count."""
        return [e for e in self.entries if e.runs and not e.problem and e is not self.ours]

    @property
    def rival(self) -> Entry | None:
        choose = JOBS[self.job].baseline
        rival: Entry | None = choose(self.peers, key=lambda entry: entry.seconds, default=None)
        return rival

    @property
    def ratio(self) -> float | None:
        if not self.ours or self.ours.problem or not self.rival:
            return None
        if JOBS[self.job].unit == "MB":
            return self.rival.peak_megabytes / self.ours.peak_megabytes
        return self.rival.seconds / self.ours.seconds


class _Process:
    """A worker.py that runs only between `resume` and the next `answer`."""

    def __init__(self, entry: Entry, arguments: list[str], scratch: Path, stack: ExitStack):
        self.entry, self.seconds, self.alive = entry, 0.0, True
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=scratch)))
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                [sys.executable, "-S", "-m", "benchmarks.worker", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                env=environment.variables(JOBS[arguments[0]], entry.library, scratch),
                bufsize=0,
                # A group with a suspended member is hung up on once its parent has gone.
                preexec_fn=os.setpgrp,
            )
        stack.enter_context(self.child)
        stack.callback(self.child.kill)

    def resume(self) -> None:
        assert self.child.stdin
        with suppress(BrokenPipeError):  # `answer` reports a process that has died
            self.child.stdin.write(b"\n")
        self.child.send_signal(signal.SIGCONT)

    def answer(self, limit: float) -> dict[str, Any]:
        assert self.child.stdout
        if not select.select([self.child.stdout], [], [], limit)[0]:
            self.note_memory()
            return self.end(f"stopped after {limit:.0f} s")
        if not (line := self.child.stdout.readline()):
            last_words = self.log.read_text(errors="replace").strip().rpartition("\n")[2]
            cause = f"status {self.child.wait()}: {last_words!r:.300}"
            print(f"  {self.entry.name} failed with {cause}", file=sys.stderr)
            return self.end("fails")
        self.child.send_signal(signal.SIGSTOP)  # idle thread pools spin
        return dict(json.loads(line))

    def note_memory(self) -> None:
        status = Path(f"/proc/{self.child.pid}/status")
        if status.exists() and (peak := re.search(r"VmHWM:\s*(\d+)", status.read_text())):
            self.entry.peak_megabytes = max(self.entry.peak_megabytes, int(peak[1]) * 1024 / 1e6)

    def finish(self, digest: str | None, note: str) -> None:
        changed = bool(self.entry.runs) and digest != self.entry.digest
        self.entry.digest = digest
        self.entry.runs.append(self.seconds)
        self.entry.notes.append(note)
        self.end("differs" if changed else "")

    def end(self, problem: str) -> dict[str, Any]:
        self.entry.problem, self.alive = problem, False
        self.child.kill()
        return {}


def _take_turns(processes: list[_Process], timeout: float) -> None:
    while True:
        for process in processes:
            if process.alive and "digest" in (answer := process.answer(timeout)):
                process.finish(answer["digest"], answer["note"])
        processes = [process for process in processes if process.alive]
        if not processes:
            return
        peer_limit = timeout
        for process in processes:
            is_peer = process.entry.library != "pairloom"
            process.resume()
            if answer := process.answer(peer_limit if is_peer else timeout):
                process.seconds += answer["seconds"]
                process.note_memory()
                if is_peer:
                    behind = max(STOP_AFTER_SECONDS, STOP_BEHIND * answer["seconds"])
                    peer_limit = min(peer_limit, behind)
        for process in processes:
            if process.alive:
                process.resume()


def _mark_differences(entries: list[Entry]) -> None:
    voters = [entry for entry in entries if entry.digest and not entry.problem]
    votes = Counter(entry.digest for entry in voters)
    # A tie goes to the first peer: pairloom is never its own judge.
    voters.sort(key=lambda entry: (-votes[entry.digest], entry.name == "pairloom"))
    expected = voters[0].digest if voters else None
    for entry in entries:
        if entry.digest not in (None, expected):
            entry.problem = "differs"


def measure(cell: Cell, arguments: list[str], scratch: Path, runs: int, timeout: float) -> None:
    """Fill in the cell's entries. `arguments` are worker.py's vocabulary, text and threads."""
    entries = cell.entries
    for _ in range(runs):
        with ExitStack() as stack:
            commands = [(entry, [cell.job, entry.name, *arguments]) for entry in entries]
            _take_turns([_Process(*command, scratch, stack) for command in commands], timeout)
        _mark_differences(cell.entries)
        limit = REPEAT_WITHIN * cell.rival.seconds if cell.rival else 0
        close = [e for e in cell.peers if e.seconds <= limit and e.name != "reference"]
        entries = [cell.ours, *close] if cell.ours and not cell.ours.problem else close
