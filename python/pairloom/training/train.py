"""Trains a new tokenizer."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

from pairloom import _core
from pairloom._core import at_least
from pairloom._lazy import futures
from pairloom.splits import Split
from pairloom.tokenizer import Tokenizer
from pairloom.training import learning
from pairloom.training.counting import Countable, count_with
from pairloom.training.settings import DEFAULT_SPLIT, Normalizer, settings_for


def train(
    corpus: Countable | Sequence[Countable],
    vocab_size: int,
    *,
    superwords: float = 0.0,
    weights: Iterable[float] | None = None,
    split: Split = DEFAULT_SPLIT,
    normalizer: Normalizer = None,
    alphabet: Literal["bytes", "chars"] = "bytes",
    special_tokens: Iterable[str] = (),
    unk_token: str | None = None,
    bos_token: str | None = None,
    eos_token: str | None = None,
    pad_token: str | None = None,
    min_frequency: int = 1,
    max_token_length: int | None = None,
    executor: "futures.Executor | None" = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Tokenizer:
    """Learn a BPE tokenizer of `vocab_size` tokens, with the ids of Hugging Face tokenizers 0.23.

    If the pairs run out first, the tokenizer is smaller, and a warning says so.

    >>> pairloom.train("data/english.txt", 600).tokenize("The weavers")
    ['The', ' weaver', 's']

    Args:
        corpus: A path, a `Corpus`, a list of them, a `WordCounts`, or a mapping from texts to how
            often each occurs.
        superwords: The share of the vocabulary that may span words, such as ` of the`.
        weights: For a list of corpora, each one's share of the influence, whatever its size.
        split: How text becomes words.
        normalizer: `"NFC"`, `"NFD"`, `"NFKC"`, `"NFKD"`, `"lowercase"`, or a list of them.
        alphabet: The tokens before any merge: all bytes, or the characters of the corpus.
        special_tokens: They take the first ids and are cut out of the corpus. The four tokens
            below follow, if they are not among them.
        unk_token: Stands for a character outside the alphabet.
        bos_token: The template puts it before each text.
        eos_token: The template puts it after each text.
        pad_token: For padding batches.
        min_frequency: A pair that occurs less often is not merged.
        max_token_length: In symbols of the alphabet.
        executor: Shares out the counting, as in `count_words`.
    """
    corpora = learning.weighted(corpus, weights)
    chosen = settings_for([each.corpus for each in corpora], split, special_tokens, normalizer)
    given = {"unk": unk_token, "bos": bos_token, "eos": eos_token, "pad": pad_token}
    roles = {f"{role}_token": token for role, token in given.items() if token is not None}
    more = [token for token in dict.fromkeys(roles.values()) if token not in chosen.special_tokens]
    settings = _core.training.Settings(
        chosen.split, chosen.special_tokens + more, chosen.normalizers
    )
    design = _core.training.Design(
        settings,
        at_least(0, "vocab_size", vocab_size),
        _core.training.Limits(min_frequency, max_token_length),
        alphabet=alphabet,
        superwords=superwords,
        unk_token=unk_token,
        bos_token=bos_token,
        eos_token=eos_token,
    )
    count = partial(count_with, settings, executor=executor, threads=threads, progress=progress)
    tokenizer = Tokenizer(learning.learn(design, corpora, count, threads, progress), roles)
    learning.warn_if_smaller(tokenizer.vocab_size, design.vocab_size, learning.NO_MORE_PAIRS)
    return tokenizer
