"""Vocabularies whose tokens span words: training them, and encoding with them."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from ..job import Job, Task, our_library
from .encoding import flat

SHARE = 0.5
CORPORA = ("prose", "english", "code")
PLAIN = "pairloom/plain"


def _share(task: Task) -> float:
    return 0.0 if task.entrant == PLAIN else SHARE


def _divided(task: Task, trained_share: float) -> tuple[Path, Path]:
    """The text to train on, and the text that is held out."""
    data, trained, held_out = task.text.read_bytes(), Path("trained.txt"), Path("held-out.txt")
    cut = data.index(b"\n", int(len(data) * trained_share)) + 1
    trained.write_bytes(data[:cut])
    held_out.write_bytes(data[cut:])
    return trained, held_out


def train(task: Task, vocab_size: int) -> None:
    pairloom, (trained, held_out) = our_library(), _divided(task, 0.9)
    tokenizer = task.timed(
        lambda: pairloom.train(trained, vocab_size, superwords=_share(task), progress=False)
    )
    if task.entrant != PLAIN:
        text, plain = held_out.read_bytes(), pairloom.train(trained, vocab_size, progress=False)
        task.note = f"saves {1 - tokenizer.count(text) / plain.count(text):.1%} of held-out tokens"


def encode(task: Task) -> str | None:
    trained, held_out = _divided(task, 0.5)
    # In a process of its own, so that training weighs on no entrant's memory.
    command = [sys.executable, "-m", "pairloom", "train", str(trained), "-o", "tokenizer.json"]
    options = ["--vocab-size", "32000", "--superwords", str(_share(task))]
    subprocess.run(command + options, check=True, capture_output=True)
    entrant = "pairloom" if task.entrant == PLAIN else task.entrant
    digest = flat(replace(task, entrant=entrant, vocabulary="tokenizer.json", text=held_out))
    return None if task.entrant == PLAIN else digest


_train = Job(
    "Train 32,000 tokens, half of them superwords, against plain BPE",
    train,
    {"vocab_size": 32_000},
    peers=(PLAIN,),
    vocabularies=(),
    corpora=CORPORA,
    megabytes=100,  # each corpus whole
    unit="ms",
    target="0.1x; saves 20%, on code 26%",
)
_encode = Job(
    "Superwords: the held-out half, as 4 kB documents → flat array",
    encode,
    vocabularies=(),
    corpora=CORPORA,
    share=0.5,
    unit="ms",
    target="2x",
)

JOBS = {
    "superwords-train": _train,
    "superwords-train-64k": replace(
        _train,
        title="Train 64,000 tokens, half of them superwords, against plain BPE",
        options={"vocab_size": 64_000},
        corpora=("prose", "english"),
        target="0.1x; saves 25%",
    ),
    "superwords-flat": _encode,
    "superwords-flat-plain": replace(
        _encode,
        title="Superwords: the held-out half → flat array, against plain BPE",
        peers=(PLAIN,),
        target="0.33x",
    ),
}
