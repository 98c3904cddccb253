"""What is measured, on what, against whom, and the ratios aimed for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

CORPORA = ("english", "code", "multilingual", "chinese")
ENCODERS = ("tokenizers", "fastokens", "gigatoken", "splintr", "tokie")
OLD_TOKENIZERS = "tokenizers-0.23"


@dataclass(frozen=True)
class Job:
    title: str
    workload: str  # a function in workloads.py
    options: dict[str, Any] = field(default_factory=dict)  # its keyword arguments
    peers: tuple[str, ...] = ENCODERS  # each a library, or library/way; the likely best first
    slow_peers: tuple[str, ...] = ()  # run in the first cell only
    vocabularies: tuple[str, ...] = ("llama3", "gpt2", "o200k")
    corpora: tuple[str, ...] = CORPORA
    own_inputs: bool = False  # --vocabularies and --corpora do not apply
    share: float = 1  # of --size
    megabytes: float | None = None  # a size that the job itself lays down
    threads: int | None = None
    unit: str = "MB/s"  # or "ms", or "MB" where only peak memory has a meaning
    target: str = ""
    baseline: Callable[..., Any] = min  # picks the peer to compare with, by time
    large: bool = False


_BOTH = ("english", "chinese")
_TWICE = "2x, worst 1x"
_FAMILIAR = ("tiktoken", OLD_TOKENIZERS)
_LEADERS, _FOLLOWERS = ENCODERS[:3], ENCODERS[3:]

_flat = Job(
    "4 kB documents → flat array",
    "flat",
    peers=_LEADERS,
    slow_peers=_FOLLOWERS + _FAMILIAR,
    target=_TWICE,
)
_two_ways = replace(_flat, peers=(*_LEADERS, "gigatoken/serial"), slow_peers=_FOLLOWERS, share=0.5)
_train = Job(
    "Train 32,000 tokens",
    "train",
    {"vocab_size": 32_000},
    peers=("gigabpe",),
    slow_peers=("rustbpe", OLD_TOKENIZERS, "gigatoken"),
    vocabularies=(),
    unit="ms",
    target="4x, worst 2x",
)
_train_once = replace(_train, corpora=("english",), target="1x")
_embedding = Job(
    "Embedding step, 32 × 1,024 ids",
    "embedding",
    {"shape": (32, 1024), "steps": 5},
    peers=("torch",),
    vocabularies=("gpt2",),
    corpora=("english",),
    own_inputs=True,
    megabytes=1,
    unit="ms",
    target="2x",
)
_tool = Job("", "", vocabularies=("llama3",), corpora=_BOTH)
_offsets = replace(_tool, peers=(OLD_TOKENIZERS,), share=0.1, target="10x")
_files = Job(
    "Text file → disk",
    "files",
    {"form": "txt"},
    peers=("gigatoken", "tokie"),
    vocabularies=("gpt2",),
    corpora=("english",),
    share=2,
    target="2x",
)
_large_files = replace(_files, corpora=("large",), own_inputs=True, large=True)
_plain = Job("", "", peers=("reference",), vocabularies=(), corpora=("english",), unit="ms")

JOBS = {
    "flat": _flat,
    "string": replace(_two_ways, title="One large string → array", workload="string"),
    "eights": replace(_two_ways, title="8 documents a call", workload="eights"),
    "lists": replace(_flat, title="Documents → lists", workload="lists", share=0.5),
    "lines": Job(
        "One line a call → list", "lines", slow_peers=_FAMILIAR, share=0.15, target=_TWICE
    ),
    "decode": Job(
        "Decode lists → str",
        "decode",
        peers=("tokenizers", "gigatoken", "tiktoken"),
        slow_peers=("fastokens", *_FOLLOWERS, OLD_TOKENIZERS),
        share=0.25,
        target=_TWICE,
    ),
    "load": Job(
        "Load and encode one line",
        "load",
        peers=(*ENCODERS, OLD_TOKENIZERS),
        corpora=(),
        unit="ms",
        target=_TWICE,
    ),
    "train": _train,
    "embedding": _embedding,
    "embedding-16": replace(
        _embedding,
        title="Embedding step, 16 ids",
        options={"shape": (1, 16), "steps": 1000},
        target="1x",
    ),
    "flat-1": replace(_tool, title="Flat array, one thread", workload="flat", threads=1),
    "train-1": replace(_train_once, title="Train, one thread", threads=1, slow_peers=(), target=""),
    "train-o200k": replace(
        _train_once,
        title="Train, o200k split against gpt2",
        options={"vocab_size": 32_000, "split": "o200k"},
        peers=("pairloom/gpt2",),
        slow_peers=(),
        corpora=_BOTH,
        target="0.8x",
    ),
    "train-128k": replace(
        _train_once, title="Train 128,000 tokens", options={"vocab_size": 128_000}
    ),
    "train-dna": replace(
        _train_once,
        title="Train 4,096 tokens, synthetic DNA",
        options={"vocab_size": 4096},
        corpora=("dna",),
        own_inputs=True,
        megabytes=2,
    ),
    "models": Job(
        "Flat array, other models",
        "flat",
        vocabularies=("deepseek", "smollm2", "modernbert", "mistral"),
        corpora=_BOTH,
        share=0.5,
        target="worst 1x",
    ),
    "sentencepiece": Job(
        "SentencePiece model → arrays",
        "sentencepiece_model",
        peers=("sentencepiece",),
        vocabularies=("mistral",),
        corpora=_BOTH,
        own_inputs=True,
        share=0.2,
        target="5x",
    ),
    "count": replace(
        _tool, title="count", workload="count", peers=("pairloom/encode_to_numpy",), target="1x"
    ),
    "spans": replace(_offsets, title="spans", workload="spans"),
    "chunk": replace(_offsets, title="chunk, 512 tokens", workload="chunk"),
    "files": _files,
    "files-jsonl": replace(_files, title="JSONL → disk", options={"form": "jsonl"}),
    "files-zst": replace(
        _files,
        title="JSONL.zst → disk, against the slower half",
        options={"form": "jsonl.zst"},
        peers=("zstandard", "pairloom/uncompressed"),
        baseline=max,
        target="0.8x",
    ),
    "extend": Job(
        "Extend by 8,000 tokens",
        "extend",
        peers=(),
        vocabularies=("gpt2",),
        corpora=("chinese",),
        megabytes=10,
        unit="ms",
        target="under 3,000 ms",
    ),
    "bpe-train": replace(
        _plain, title="Bpe.train", workload="bpe_train", megabytes=1, target="100x"
    ),
    "bpe-tokenize": replace(
        _plain, title="Bpe.tokenize", workload="bpe_tokenize", megabytes=1, target="100x"
    ),
    "reference-train": replace(
        _plain,
        title="Train 400 tokens on a slice",
        workload="train",
        options={"vocab_size": 400},
        megabytes=0.1,
    ),
    "reference-encode": replace(
        _plain,
        title="Documents → lists on a slice",
        workload="lists",
        vocabularies=("gpt2",),
        own_inputs=True,
        megabytes=0.1,
        unit="MB/s",
    ),
    "import": Job(
        "Import after NumPy",
        "import_time",
        peers=(),
        vocabularies=(),
        corpora=(),
        unit="ms",
        target="under 30 ms",
    ),
    "warm": Job(
        "1 GB in batches",
        "warm",
        peers=_LEADERS,
        corpora=("large",),
        megabytes=1000,
        target="2x, worst 1.3x",
        large=True,
    ),
    "files-200mb": replace(_large_files, title="200 MB text file → disk", megabytes=200),
    # The corpus is too small for this without reading it twice, so the time is not reported.
    "files-2gb": replace(
        _large_files,
        title="2 GB of text files → disk",
        options={"form": "txt", "copies": 2},
        peers=(),
        megabytes=1000,
        unit="MB",
        target="under 500 MB",
    ),
}
