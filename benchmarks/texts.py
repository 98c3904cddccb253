"""The text of one cell: cut from a corpus, and arranged as each job wants it."""

import codecs
import gzip
import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from . import inputs

DOCUMENT_BYTES = 4096
SEPARATOR = "<|document|>"


def write_slice(corpus: str, size: int, half: str, within_half: bool, target: Path) -> None:
    """Write up to `size` bytes from one end of a corpus, which is a kind or a user's file."""
    if corpus == "dna":
        bases = random.Random(0)
        lines = ("".join(bases.choices("ACGT", k=9_999)) + "\n" for _ in range(size // 10_000))
        target.write_text("".join(lines))
        return
    source = inputs.corpus(corpus) if corpus in inputs.SOURCES else Path(corpus)
    total = source.stat().st_size
    size = min(size, total // 2 if within_half and corpus in inputs.SOURCES else total)
    with source.open("rb") as file:
        file.seek(0 if half == "first" else total - size)
        data = file.read(size).lstrip(bytes(range(0x80, 0xC0)))  # the rest of a cut character
    try:
        text = codecs.getincrementaldecoder("utf-8-sig")().decode(data)
    except UnicodeDecodeError:
        raise SystemExit(f"{corpus} is not UTF-8 text") from None
    if not text:
        raise SystemExit(f"{corpus} gives no text to measure")
    target.write_bytes(text.encode())


def documents(path: Path, size: int = DOCUMENT_BYTES) -> Iterator[str]:
    with path.open("rb") as file:
        yield from codecs.iterdecode(iter(lambda: file.read(size), b""), "utf-8")


def lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8", newline="\n") as file:
        yield from file


def groups(items: list[Any], size: int) -> list[list[Any]]:
    return [items[at : at + size] for at in range(0, len(items), size)]


def write_documents(source: Path | list[str], form: str, stem: Path) -> Path:
    """Write a text, or its documents, as txt, jsonl, jsonl.gz, jsonl.zst or parquet."""
    import zstandard

    target = stem.with_suffix(f".{form}")
    rows = documents(source) if isinstance(source, Path) else source
    if form == "parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.table({"text": list(rows)}), target)
        return target
    opener = {".zst": zstandard.open, ".gz": partial(gzip.open, compresslevel=3)}
    with opener.get(target.suffix, open)(target, "wb") as file:
        for index, text in enumerate(rows):
            if form == "txt":
                record = SEPARATOR + text if index else text
            else:
                record = json.dumps({"text": text}, ensure_ascii=False) + "\n"
            file.write(record.encode())
    return target
