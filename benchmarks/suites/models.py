"""Other kinds of tokenizer: BPE with other stages and patterns, WordPiece and Unigram."""

import os
from dataclasses import replace

from .. import digests, inputs, texts
from ..job import CORPORA, ENGLISH_AND_CHINESE, TWICE, Job, Task, our_library
from .encoding import flat


def sentencepiece_model(task: Task, name: str) -> str:
    source = inputs.vocabulary(name)
    model = str(next(source.glob("*.model")) if source.is_dir() else source)
    documents = list(texts.documents(task.text))
    if task.entrant == "pairloom":
        encode = our_library().load(model).encode_batch
        return digests.of_arrays(task.timed(lambda: encode(documents, add_special_tokens=False)))
    from sentencepiece import SentencePieceProcessor

    processor = SentencePieceProcessor(model_file=model, num_threads=len(os.sched_getaffinity(0)))
    return digests.of_arrays(task.timed(lambda: processor.encode_as_numpy(documents)))


_LANGUAGES = ("english", "multilingual")
_other_models = Job(
    "Flat array, other models",
    flat,
    vocabularies=("deepseek", "smollm2", "mistral"),
    corpora=ENGLISH_AND_CHINESE,
    share=0.5,
    target="worst 1x",
)
_sentencepiece = Job(
    "SentencePiece model → arrays",
    sentencepiece_model,
    {"name": "mistral"},
    peers=("sentencepiece",),
    vocabularies=("mistral",),
    corpora=ENGLISH_AND_CHINESE,
    own_inputs=True,
    share=0.2,
    target="5x",
)

JOBS = {
    "models": _other_models,
    "nfc": replace(
        _other_models,
        title="Flat array, NFC and NeoX's added tokens",
        vocabularies=("modernbert",),
        corpora=CORPORA,
        target="2x",
    ),
    "patterns": replace(
        _other_models,
        title="Flat array, newer split patterns",
        target=TWICE,
        vocabularies=tuple(inputs.NEWER_PATTERNS),
        corpora=_LANGUAGES,
    ),
    "wordpiece": replace(
        _other_models,
        title="Flat array, WordPiece",
        target=TWICE,
        peers=("nanotoken", "tokie", "splintr", "tokenizers"),
        vocabularies=("bert", "mbert"),
        corpora=_LANGUAGES,
    ),
    "unigram": replace(
        _other_models,
        title="Flat array, Unigram",
        target=TWICE,
        peers=("tokie", "splintr", "tokenizers"),
        vocabularies=("t5", "xlm-roberta"),
        corpora=_LANGUAGES,
        share=0.25,
    ),
    "sentencepiece": _sentencepiece,
    "sentencepiece-unigram": replace(
        _sentencepiece,
        title="SentencePiece Unigram model → arrays",
        options={"name": "t5"},
        vocabularies=("t5",),
        corpora=_LANGUAGES,
        target="",
    ),
}
