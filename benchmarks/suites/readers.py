"""Each reader beside plain JSON Lines, from one file to a token store, and its memory."""

import bz2
import csv
import gzip
import json
import lzma
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

from .. import digests, texts
from ..job import Job, Task, our_library

JSON_LINES = "pairloom/jsonl"
DECOMPRESSOR = "python/decompress"
COMPRESSORS: dict[str, Any] = {"gz": gzip, "xz": lzma, "bz2": bz2}
FILE_FORMS = ("json", "csv", "tsv", "parquet", "arrow")
URL_FORMS = ("jsonl", "parquet")
MEMORY_FORMS = {
    **{form: form for form in ("jsonl", *FILE_FORMS)},
    **{packing: f"jsonl.{packing}" for packing in ("zst", *COMPRESSORS)},
    "url": "url.jsonl",
}
# A thread's word cache grows with the variety of the text, up to a limit, whichever reader feeds
# it. Repeating so few documents leaves only what the reader itself holds.
DISTINCT_DOCUMENTS = 64
URL_EXTRA = {"pairloom": "fsspec[http]"}


def _write(documents: list[str], form: str) -> Path:
    form = form.removeprefix("url.")
    path = Path(f"corpus.{form}")
    if form == "json":
        records = [{"text": text} for text in documents]
        path.write_text(json.dumps(records, indent=1, ensure_ascii=False), encoding="utf-8")
    elif form in ("csv", "tsv"):
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="," if form == "csv" else "\t")
            writer.writerows([("id", "text"), *enumerate(documents)])
    elif form == "arrow":
        import pyarrow as pa

        table = pa.table({"text": documents})
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write_table(table, max_chunksize=1000)  # as `datasets` saves
    elif form in ("jsonl.xz", "jsonl.bz2"):
        lines = _write(documents, "jsonl").read_bytes()
        path.write_bytes(lzma.compress(lines, preset=1) if "xz" in form else bz2.compress(lines))
    else:
        path = texts.write_documents(documents, form, Path("corpus"))
    return path


def _served(path: Path) -> str:
    """Its address on loopback. The server ends with this process, which holds its input open."""
    script = Path(__file__).parent.with_name("web_server.py")
    server_input, _ = os.pipe()
    server = subprocess.Popen([sys.executable, script], stdin=server_input, stdout=subprocess.PIPE)
    assert server.stdout
    return f"http://127.0.0.1:{int(server.stdout.readline())}/{path.name}"


def _address(path: Path, form: str) -> Path | str:
    return _served(path) if form.startswith("url.") else path


def _corpus(documents: list[str], form: str) -> Any:
    corpus = our_library().Corpus
    if form == "generator":
        return corpus.from_texts(text for text in documents)
    if form == "column":
        import pyarrow as pa

        return corpus.from_texts(pa.array(documents))
    return corpus(_address(_write(documents, form), form))


def _encoder(task: Task, form: str) -> Callable[..., Any]:
    encode: Callable[..., Any] = our_library().load(task.vocabulary).encode_files
    encode(_corpus(["Imports are paid for once."], form), "first")
    return encode


def read(task: Task, form: str) -> str | None:
    documents = list(texts.documents(task.text))
    if task.entrant == DECOMPRESSOR:
        with COMPRESSORS[form.rpartition(".")[2]].open(_write(documents, form)) as file:
            task.timed(lambda: sum(map(len, iter(lambda: file.read(1 << 18), b""))))
        return None
    form = "jsonl" if task.entrant == JSON_LINES else form
    encode, corpus = _encoder(task, form), _corpus(documents, form)
    os.sync()  # or writing the inputs back would fall in somebody's turn
    store = task.timed(lambda: encode(corpus, "tokens"))
    return digests.of_arrays(store)


def memory(task: Task, form: str, distinct: int | None = DISTINCT_DOCUMENTS) -> None:
    """The inputs are written by another process, so that they are no part of the peak."""
    from concurrent.futures import ProcessPoolExecutor

    copies = 10 if task.entrant == "pairloom" else 1
    with ProcessPoolExecutor(1) as writer:
        path = writer.submit(_write_copies, task.text, copies, form, distinct).result()
    encode = our_library().load(task.vocabulary).encode_files
    address = _address(path, form)
    task.timed(lambda: encode(address, "tokens"))


def _write_copies(text: Path, copies: int, form: str, distinct: int | None) -> Path:
    documents = list(texts.documents(text))
    is_compressed = form.startswith("jsonl.")
    count = len(documents) * (1 if is_compressed else copies)
    # Digits apart make no new words, but keep Parquet from storing each document only once.
    numbered = zip(range(count), cycle(documents[:distinct]))
    path = _write([f"{' '.join(str(number))} {document}" for number, document in numbered], form)
    if is_compressed:  # joining is far quicker than compressing it all
        path.write_bytes(path.read_bytes() * copies)
    return path


_read = Job("", read, peers=(JSON_LINES,), vocabularies=("gpt2",), corpora=("english",))
_memory = replace(
    _read, workload=memory, peers=("pairloom/once",), unit="MB", packages=URL_EXTRA, large=True
)

JOBS = {
    **{
        f"read-{form}": replace(
            _read, title=f"{form} → disk, against JSON Lines", options={"form": form}, target="0.5x"
        )
        for form in (*FILE_FORMS, "column", "generator")
    },
    **{
        f"read-url-{form}": replace(
            _read,
            title=f"{form} from a server on loopback → disk, against local JSON Lines",
            options={"form": f"url.{form}"},
            packages=URL_EXTRA,
            target="0.5x",
        )
        for form in URL_FORMS
    },
    **{
        f"read-{packing}": replace(
            _read,
            title=f"JSONL.{packing} → disk, against the slower half",
            options={"form": f"jsonl.{packing}"},
            peers=(DECOMPRESSOR, JSON_LINES),
            baseline=max,
            share=0.5,
            target="0.8x",
        )
        for packing in COMPRESSORS
    },
    **{
        f"read-memory-{name}": replace(
            _memory,
            title=f"Memory for {name}, ten times the text against once",
            options={"form": form},
            target="0.9x",
        )
        for name, form in MEMORY_FORMS.items()
    },
    "read-memory-words": replace(
        _memory,
        title="The same for JSON Lines of varied text, which also fills the word caches",
        options={"form": "jsonl", "distinct": None},
    ),
}
