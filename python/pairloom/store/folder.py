"""The folder that `encode_files` writes to: one run at a time, and only whole shards.

A shard is written as a *draft*, under a name of its own. Once it is on disk, a line with its
checksum goes into the *journal*, and the draft is renamed. The finished manifest replaces the
journal. A later run keeps each shard that one of the two vouches for, and makes the others again.
"""

import contextlib
import json
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import pairloom
from pairloom import _core
from pairloom._core.store import DRAFT_PREFIX
from pairloom.corpus.folders import STORE_MARK
from pairloom.corpus.waiting import result_of
from pairloom.store.manifest import (
    MANIFEST_FILE,
    SHARD_PREFIX,
    Manifest,
    SavedTokenizer,
    Shard,
    shard_name,
)

_JOURNAL = ".journal"
_ADVICE = "Choose another output folder, or delete this one"

_locks: set[_core.store.FileLock] = set()


def _disown_locks() -> None:
    """A forked worker shares its parent's locks, and would keep them after the parent is killed."""
    while _locks:
        _locks.pop().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_locks)


def new_draft(folder: str) -> str:
    return os.path.join(folder, DRAFT_PREFIX + os.urandom(12).hex())


def refusal(folder: str, difference: str) -> ValueError:
    return ValueError(f"{folder} was made with {difference}. {_ADVICE}")


class OutputFolder:
    """A folder that this run holds, with the manifest that it is to get."""

    _saving: Future[SavedTokenizer]

    def __init__(self, path: str, manifest: Manifest, background: ThreadPoolExecutor) -> None:
        self.path, self.manifest, self._background = path, manifest, background
        self.shards: dict[str, Shard] = {}
        """Those that are whole and on disk, by name."""
        self._journal = os.path.join(path, _JOURNAL)
        self._journal_lock = threading.Lock()
        self._found = sorted(
            {name.partition(".")[0] for name in os.listdir(path) if name.startswith(SHARD_PREFIX)}
        )
        self.earlier = Manifest.read(path) if self._found else None
        """The manifest of a run that left shards here. Without shards there is nothing to keep."""

    def check_same_job(self, options: dict[str, Any]) -> None:
        """Refuse a folder from another tokenizer, other `options` or another kind of input."""
        earlier, wanted = self.earlier, self.manifest
        if earlier is None:
            return
        if (earlier.fingerprint, earlier.dtype) != (wanted.fingerprint, wanted.dtype):
            raise refusal(self.path, "another tokenizer")
        if earlier.inputs.keys() != wanted.inputs.keys():
            raise refusal(self.path, "changed inputs: files in one run, and texts in the other")
        for name in options | earlier.options:
            before, now = earlier.options.get(name), options.get(name)
            if before != now:
                raise refusal(self.path, f"other options: {name}={before!r}, not {now!r}")

    def keep_sound_shards(self, threads: int | None, progress: bool | None) -> None:
        """Read the shards of an earlier run, and keep those that are as it wrote them."""
        if self.earlier is None:
            self._remove_journal()
            return
        entries = {shard.name: shard for shard in self.earlier.shards or ()} | self._read_journal()
        for found in filter(None, self.manifest.inspect(self.path, self._found, threads, progress)):
            entry = entries.get(found.name)
            # Version 1 kept no journal, so of its unfinished stores we take what is sound.
            if entry.vouches_for(found) if entry else self.earlier.version == 1:
                self.shards[found.name] = found

    def write_manifest(self) -> None:
        self.manifest.write(self.path)

    def start_saving(self, tokenizer: pairloom.Tokenizer) -> None:
        """Write the tokenizer while the first shard is encoded."""
        self._saving = self._background.submit(SavedTokenizer.write, self.path, tokenizer)

    def saved_tokenizer(self) -> SavedTokenizer:
        """Wait until the tokenizer is in the folder."""
        return result_of(self._saving)

    def publish(self, draft: str, shard: Shard) -> None:
        """Give a draft that is on disk its name. Any thread may call this."""
        self.saved_tokenizer()  # if it cannot be saved, the run ends here and not hours later
        # No fsync: if the line is lost, the shard is only made again. The line break comes first,
        # in case a run that was killed left half a line.
        line = b"\n" + json.dumps(shard._asdict()).encode()
        with self._journal_lock, open(self._journal, "ab") as journal:
            journal.write(line)
        self.manifest.shard_format.rename(draft, os.path.join(self.path, shard.name))
        self.shards[shard.name] = shard

    def finish(self, shard_count: int) -> None:
        shards = [self.shards[shard_name(number)] for number in range(shard_count)]
        finished = self.manifest._replace(shards=shards, saved_tokenizer=self.saved_tokenizer())
        finished.write(self.path)
        self._remove_journal()

    def _read_journal(self) -> dict[str, Shard]:
        entries = {}
        with contextlib.suppress(FileNotFoundError), open(self._journal, "rb") as journal:
            for line in journal:
                with contextlib.suppress(ValueError, TypeError):
                    entry = Shard(**json.loads(line))
                    entries[entry.name] = entry
        return entries

    def _remove_journal(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._journal)


@contextlib.contextmanager
def claimed(path: str, manifest: Manifest) -> Iterator[OutputFolder]:
    """Hold the folder against other runs. The system lets go if this process dies."""
    os.makedirs(path, exist_ok=True)
    names = os.listdir(path)
    if MANIFEST_FILE in names:
        Manifest.read(path)
    elif any(not name.startswith(".") for name in names):
        raise ValueError(f"{path} is not empty, and is no token store. {_ADVICE}")
    lock = _core.store.FileLock(os.path.join(path, STORE_MARK))
    if not lock.acquire():
        raise ValueError(f"another run is writing to {path}")
    _locks.add(lock)
    try:
        _remove_drafts(path)
        with ThreadPoolExecutor(1, "pairloom-tokenizer") as background:
            yield OutputFolder(path, manifest, background)
    finally:
        _remove_drafts(path)
        _locks.discard(lock)
        lock.close()


def _remove_drafts(folder: str) -> None:
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            if name.startswith(DRAFT_PREFIX) and name != STORE_MARK:
                os.remove(os.path.join(folder, name))
