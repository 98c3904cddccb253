"""A step of training an embedding, pooling, and the whole way from text to vectors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import digests, encoders, inputs, texts
from ..job import OLD_TOKENIZERS, Job, Task, our_library


def embedding(task: Task, shape: tuple[int, int], steps: int) -> str:
    """Small whole numbers and a rate of one half keep float sums exact in any order."""
    ids = encoders.loader(OLD_TOKENIZERS)(task.vocabulary).line(task.text.read_bytes().decode())
    batches = np.array(ids[: (steps + 1) * shape[0] * shape[1]]).reshape(steps + 1, *shape)
    random = np.random.default_rng(0)
    weight = random.integers(-4, 5, (50_257, 768), np.int8).astype(np.float32)
    gradient = random.integers(-4, 5, (*shape, 768), np.int8).astype(np.float32)
    layer = _torch_layer if task.entrant == "torch" else _pairloom_layer
    step, weight = layer(weight, gradient)
    step(batches[0])

    def run() -> Any:
        for batch in batches[1:-1]:
            step(batch)
        return step(batches[-1])

    vectors = task.timed(run, lambda _, elapsed: elapsed / steps)
    return _digest(vectors, weight())


def _digest(*arrays: Any) -> str:
    """Of the bits of float32 arrays. Adding zero makes -0.0 and 0.0 the same."""
    return digests.of_arrays((np.asarray(values) + 0.0).view(np.uint32) for values in arrays)


def _pairloom_layer(weight: Any, gradient: Any) -> tuple[Any, Any]:
    layer = our_library().Embedding.from_weight(weight)

    def step(ids: Any) -> Any:
        vectors = layer.forward(ids)
        layer.backward(gradient, 0.5)
        return vectors

    return step, layer.get_weight


def _torch_layer(weight: Any, gradient: Any) -> tuple[Any, Any]:
    import torch

    layer = torch.nn.Embedding.from_pretrained(torch.tensor(weight), freeze=False, sparse=True)
    optimizer, upstream = torch.optim.SGD(layer.parameters(), 0.5), torch.from_numpy(gradient)

    def step(ids: Any) -> Any:
        vectors = layer(torch.from_numpy(ids))
        vectors.backward(upstream)
        optimizer.step()
        optimizer.zero_grad()
        return vectors.detach()

    return step, layer.weight.detach


def pool(task: Task, mode: str, document_bytes: int) -> str:
    tokenizer = encoders.loader(OLD_TOKENIZERS)(task.vocabulary)
    rows = list(map(tokenizer.line, texts.documents(task.text, document_bytes)))
    ids, offsets = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    weight = np.random.default_rng(0).integers(-4, 5, (50_257, 256), np.int8).astype(np.float32)
    if task.entrant == "torch":
        import torch

        layer = torch.nn.EmbeddingBag.from_pretrained(torch.from_numpy(weight), mode=mode)
        run = partial(layer, torch.from_numpy(ids), torch.from_numpy(offsets[:-1]))
    else:
        batch = our_library().Batch(ids.astype(np.uint32), offsets)
        run = partial(our_library().Embedding.from_weight(weight).pool, batch, mode)
    run()
    return _digest(task.timed(run))


def text_to_vectors(task: Task) -> str:
    """With wordllama's own tokenizer and weights."""
    vocabulary, weights = inputs.wordllama()
    passages = list(texts.documents(task.text, 512))
    if task.entrant == "wordllama":
        from safetensors.numpy import load_file
        from tokenizers import Tokenizer
        from wordllama.inference import WordLlamaInference

        weight = load_file(weights)["embedding.weight"]
        model = WordLlamaInference(weight, Tokenizer.from_file(str(vocabulary)))
        return _digest(task.timed(lambda: model.embed(passages)))
    tokenizer, layer = our_library().load(vocabulary), our_library().Embedding.load(weights)
    encode = partial(tokenizer.encode_batch, allowed_special="all", add_special_tokens=False)
    return _digest(task.timed(lambda: layer.pool(encode(passages))))


_pool = Job(
    "pool, mean of 4 kB documents",
    pool,
    {"mode": "mean", "document_bytes": 4096},
    peers=("torch",),
    vocabularies=("gpt2",),
    corpora=("english",),
    own_inputs=True,
    site_packages=True,
    megabytes=4,
    unit="ms",
    target="1x",
)

_embedding = replace(
    _pool,
    title="Embedding step, 32 × 1,024 ids",
    workload=embedding,
    options={"shape": (32, 1024), "steps": 5},
    megabytes=1,
    target="2x",
)

JOBS = {
    "embedding": _embedding,
    "embedding-16": replace(
        _embedding,
        title="Embedding step, 16 ids",
        options={"shape": (1, 16), "steps": 1000},
        target="1x",
    ),
    "pool": _pool,
    "pool-sentences": replace(
        _pool, title="pool, sum of 100-byte texts", options={"mode": "sum", "document_bytes": 100}
    ),
    "text-to-vectors": Job(
        "text to vectors, 512-byte passages",
        text_to_vectors,
        peers=("wordllama",),
        # It fails with later versions of tokenizers.
        packages={"wordllama": "wordllama==0.4.0.post1\ntokenizers==0.23.*"},
        vocabularies=(),
        corpora=("english",),
        own_inputs=True,
        megabytes=4,
        target="10x",
    ),
}
