"""Text -> tokenizer -> token store -> a small next-token model that trains the embedding.

    python examples/train_embedding.py [FILE...]

Without files it makes up sentences about animals, colours and days. Words of one kind are followed
by the same things, so the model gives them similar vectors.
"""

import random
import sys
import tempfile
import warnings
from itertools import islice
from pathlib import Path

import numpy as np

import pairloom

ANIMALS = ["cat", "dog", "horse", "sheep", "goat"]
COLOURS = ["red", "green", "blue", "brown", "grey"]
DAYS = ["Monday", "Tuesday", "Friday", "Saturday", "Sunday"]
END = "<|end|>"


def made_up_text() -> str:
    pick = random.Random(0).choice
    return "".join(
        f"On {pick(DAYS)} the {pick(ANIMALS)} {pick(['ate', 'found', 'hid'])} "
        f"a {pick(COLOURS)} {pick(['blanket', 'scarf', 'thread'])}.\n"
        for _ in range(3000)
    )


def learn(
    embedding: pairloom.Embedding, store: pairloom.TokenStore, steps: int = 300
) -> list[float]:
    """Predict each next token from the vector of the one before. Returns each step's loss."""
    shape = embedding.embedding_dim, embedding.vocab_size
    head = np.random.default_rng(0).normal(0, 0.1, shape).astype(np.float32)
    passes = (store.windows(length=32, batch_size=8, seed=epoch) for epoch in range(steps))
    losses = []
    for inputs, targets in islice((batch for batches in passes for batch in batches), steps):
        vectors = embedding.forward(inputs.ravel())
        logits = vectors @ head
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        right = np.arange(targets.size), targets.ravel()
        losses.append(float(-np.log(chances[right]).mean()))

        # The gradient of the mean cross-entropy, first for the logits, then for what made them.
        chances[right] -= 1
        grad_logits = chances / targets.size
        embedding.backward(grad_logits @ head.T, learning_rate=5.0)
        head -= vectors.T @ grad_logits
    return losses


def main(files: list[str]) -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        sample = Path(scratch, "sentences.txt")
        sample.write_text(made_up_text(), encoding="utf-8")
        corpus = pairloom.Corpus(files or sample, by_line=True)

        # With few distinct words, each is a token long before the vocabulary is full.
        warnings.filterwarnings("ignore", "the corpus ran out of pairs")
        tokenizer = pairloom.train(corpus, 2000, special_tokens=[END])
        store = tokenizer.encode_files(corpus, Path(scratch, "tokens"), eos=END)
        print(f"{tokenizer.vocab_size:,} tokens in the vocabulary, {store.token_count:,} stored")

        embedding = pairloom.Embedding(tokenizer.vocab_size, 32, dtype=np.float32)
        losses = learn(embedding, store)
    if not losses:
        sys.exit("The text is too short to fill one batch.")
    print(f"loss: {losses[0]:.2f} -> {np.mean(losses[-20:]):.2f}")

    for word in (" cat", " red", " Monday"):
        if (id := tokenizer.token_to_id(word)) is not None:
            neighbours, _ = embedding.nearest(id, k=4)
            print(f"near {word!r}:", [tokenizer.decode([other]) for other in neighbours])


if __name__ == "__main__":
    main(sys.argv[1:])
