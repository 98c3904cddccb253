"""The lesser routes: counting, spans, chunks, dropout and decoding a `Batch`."""

from dataclasses import replace
from typing import Any

from .. import digests, texts
from ..job import ENGLISH_AND_CHINESE, OLD_TOKENIZERS, Job, Task, our_library

CHUNK_TOKENS = 512
DROPOUT = 0.1


def count(task: Task) -> str:
    tokenizer, text = our_library().load(task.vocabulary), task.text.read_bytes().decode()
    if task.entrant == "pairloom":
        return str(task.timed(lambda: tokenizer.count(text)))
    return str(len(task.timed(lambda: tokenizer.encode_to_numpy(text))))


def _their_tokenizer(task: Task) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(task.vocabulary)


def _offsets(task: Task) -> Any:
    encode = _their_tokenizer(task).encode_batch
    return lambda documents: [encoding.offsets for encoding in encode(documents)]


def spans(task: Task) -> str:
    documents = list(texts.documents(task.text))
    if task.entrant == "pairloom":
        tokenizer = our_library().load(task.vocabulary)
        return digests.of_arrays(task.timed(lambda: list(map(tokenizer.spans, documents))))
    offsets = _offsets(task)
    return digests.of_arrays(task.timed(lambda: offsets(documents)))


def batch_spans(task: Task) -> str:
    """Each library leaves the spans in its own container."""
    documents = list(texts.documents(task.text))
    if task.entrant == "pairloom":
        encode = our_library().load(task.vocabulary).encode_batch
        return digests.of_arrays([task.timed(lambda: encode(documents, details=True)).spans])
    encode = _their_tokenizer(task).encode_batch
    return digests.of_arrays(encoding.offsets for encoding in task.timed(lambda: encode(documents)))


def dropout(task: Task) -> None:
    documents = list(texts.documents(task.text))
    if task.entrant == "pairloom":
        encode = our_library().load(task.vocabulary).encode_batch
        task.timed(lambda: encode(documents, dropout=DROPOUT))
    else:
        tokenizer = _their_tokenizer(task)
        tokenizer.model.dropout = DROPOUT
        task.timed(lambda: tokenizer.encode_batch_fast(documents))


def decode_short_rows(task: Task) -> str:
    tokenizer = our_library().load(task.vocabulary)
    batch = tokenizer.encode_batch(list(texts.lines(task.text)))
    rows = batch if task.entrant == "pairloom" else batch.tolist()
    return digests.of_value(task.timed(lambda: tokenizer.decode_batch(rows)))


def chunk(task: Task) -> None:
    """Against the offsets alone, which is only the first step of chunking with tokenizers."""
    documents = list(texts.documents(task.text, 65_536))
    if task.entrant == "pairloom":
        tokenizer = our_library().load(task.vocabulary)
        chunks = task.timed(lambda: [tokenizer.chunk(text, CHUNK_TOKENS) for text in documents])
        assert list(map("".join, chunks)) == documents, "the chunks do not rejoin"
    else:
        offsets = _offsets(task)
        task.timed(lambda: offsets(documents))


_spans = Job(
    "spans",
    spans,
    peers=(OLD_TOKENIZERS,),
    vocabularies=("llama3",),
    corpora=ENGLISH_AND_CHINESE,
    share=0.1,
    target="10x",
)

JOBS = {
    "count": Job(
        "count",
        count,
        peers=("pairloom/encode_to_numpy",),
        vocabularies=("llama3",),
        corpora=ENGLISH_AND_CHINESE,
        target="1x",
    ),
    "spans": _spans,
    "spans-batch": replace(_spans, title="spans of a batch", workload=batch_spans, target=""),
    "dropout": replace(_spans, title="Dropout of 0.1", workload=dropout, target=""),
    "decode-batch": replace(
        _spans,
        title="Decoding a Batch of lines, against lists",
        workload=decode_short_rows,
        peers=("pairloom/lists",),
        share=0.25,
        target="1x",
    ),
    "chunk": replace(_spans, title="chunk, 512 tokens", workload=chunk),
}
