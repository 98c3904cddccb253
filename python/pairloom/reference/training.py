"""Learning merges, and extending and pruning a vocabulary."""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from pairloom.reference.encoding import Tokenizer, count_pairs, merge
from pairloom.reference.splitting import cut_special, split_words, to_bytes, to_symbols

# GPT-2's order, which Hugging Face keeps: the bytes that print in Latin-1, then the others.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
BYTE_ALPHABET = [bytes([byte]) for byte in sorted(range(256), key=lambda b: b not in _PRINTABLE)]


class _Regex(NamedTuple):
    pattern: str


# Only numbers end a word, so that a token can hold several: "|in the year |202|4|, we".
SUPERWORD_SPLIT = _Regex(r"\p{N}{1,3}")


def count_words(
    texts: Iterable[str | bytes] | Mapping[Any, int], split: Any, special_tokens: Collection[str]
) -> Counter[bytes]:
    """How often each word occurs. A mapping says how often each of its texts does."""
    words: Counter[bytes] = Counter()
    for text, count in Counter(texts).items():
        for part in cut_special(to_bytes(text), special_tokens)[::2]:
            for word in split_words(part, split):
                words[word] += count
    return +words


def train(
    texts: Iterable[str | bytes] | Mapping[Any, int],
    vocab_size: int,
    *,
    superwords: float = 0.0,
    special_tokens: Iterable[str] = (),
    split: Any = "o200k",
    alphabet: str = "bytes",
    unk_token: str | None = None,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """Merge the most frequent pair until the vocabulary is full. A tie goes to the smaller ids.

    The last `superwords` of the vocabulary, a share, are learned under `SUPERWORD_SPLIT`.
    """
    texts = Counter(texts)
    names = dict.fromkeys([*special_tokens, *([] if unk_token is None else [unk_token])])
    special = {name: id for id, name in enumerate(names)}
    counts = count_words(texts, split, special)
    if not counts:
        raise ValueError("the corpus holds no text")
    seen = {symbol for word in counts for symbol in to_symbols(word, alphabet)}
    symbols = BYTE_ALPHABET if alphabet == "bytes" else sorted(seen)
    vocab = {symbol: id for id, symbol in enumerate(symbols, len(special))}
    start = Tokenizer(vocab, [], split, alphabet, special, unk_token)
    if vocab_size < start.vocab_size:
        raise ValueError(f"vocab_size must be at least {start.vocab_size}")
    later = int(superwords * vocab_size + 0.5)
    plain = _grow(start, counts, vocab_size - later, min_frequency, max_token_length)
    if not superwords:
        return plain
    return extend(
        replace(plain, split=SUPERWORD_SPLIT),
        texts,
        min(later, vocab_size - plain.vocab_size),
        min_frequency=min_frequency,
        max_token_length=max_token_length,
    )


def _may_be_superword(token: bytes) -> bool:
    """At most four words, and no ": ", so that a prompt such as "Answer:" ends with a token."""
    text = token.decode(errors="replace")
    return len(text.split()) <= 4 and ": " not in text


def _grow(
    old: Tokenizer,
    counts: Counter[bytes],
    size: int,
    min_frequency: int,
    longest: int | None,
    preserved: Iterable[bytes] = (),
) -> Tokenizer:
    """Add the most frequent pair, or a missing character that is as frequent, up to `size`.

    No pair or character of the words in `preserved` is added, so that their ids stay.
    """
    vocab, merges = dict(old.vocab), list(old.merges)
    words = {tuple(old.segment(word)): count for word, count in counts.items()}
    special = {token.encode() for token in old.special_tokens}
    kept_words = [old.segment(word) for word in preserved]
    kept_pairs = {pair for word in kept_words for pair in pairwise(word)}
    kept_pairs |= {(symbol, b"") for word in kept_words for symbol in word}

    def is_allowed(token: bytes, count: int) -> bool:
        if old.split == SUPERWORD_SPLIT and not _may_be_superword(token):
            return False
        fits = longest is None or len(to_symbols(token, old.alphabet)) <= longest
        return fits and count >= min_frequency and token not in vocab and token not in special

    missing: Counter[bytes] = Counter()
    for word, count in words.items():
        for symbol in word:
            missing[symbol] += 0 if symbol in vocab else count
    for id in range(old.vocab_size, size):
        # The least tuple wins: the highest count, then a character (it has no `right`), then ids.
        candidates = [
            (-count, vocab[left], vocab[right], left, right)
            for (left, right), count in count_pairs(words).items()
            if left in vocab and right in vocab and is_allowed(left + right, count)
        ] + [(-n, -1, -1, char, b"") for char, n in missing.items() if is_allowed(char, n)]
        candidates = [entry for entry in candidates if entry[-2:] not in kept_pairs]
        if not candidates:
            warnings.warn(f"no pair is left to merge at {id} tokens", stacklevel=3)
            break
        *_, left, right = min(candidates)
        vocab[left + right] = id
        if right:
            merges.append((left, right))
            words = {merge(word, (left, right)): count for word, count in words.items()}
    return replace(old, vocab=vocab, merges=merges)


def extend(
    old: Tokenizer,
    texts: Iterable[str | bytes] | Mapping[Any, int],
    new_tokens: int,
    *,
    preserve: Collection[str | bytes] = (),
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """Go on training, from the way `old` encodes the words of `texts`."""
    counts = count_words(texts, old.split, old.special_tokens)
    # With special tokens allowed, and as plain text.
    kept = count_words(preserve, old.split, old.special_tokens)
    kept |= count_words(preserve, old.split, ())
    return _grow(old, counts, old.vocab_size + new_tokens, min_frequency, max_token_length, kept)


def prune(
    old: Tokenizer, texts: Iterable[str | bytes] | Mapping[Any, int], vocab_size: int
) -> Tokenizer:
    """Drop the least used token that is no part of a merge, the latest of equals, and repeat.

    Once " loom" is gone, each of its occurrences counts as a use of " lo" and one of "om".
    """
    uses: Counter[bytes] = Counter()
    for word, count in count_words(texts, old.split, old.special_tokens).items():
        for token in old.segment(word):
            uses[token] += count
    new = old
    while (size := len(new.vocab) + len(new.special_tokens)) > vocab_size:
        parts = {part for pair in new.merges for part in pair}
        free = [t for t in new.vocab if t not in parts and len(to_symbols(t, new.alphabet)) > 1]
        if not free:
            raise ValueError(f"vocab_size must be at least {size}")
        *_, dropped = min((uses[token], -new.vocab[token], token) for token in free)
        vocab = {token: id for token, id in new.vocab.items() if token != dropped}
        new = replace(new, vocab=vocab, merges=[m for m in new.merges if b"".join(m) != dropped])
        for token in new.merge_word(dropped):
            uses[token] += uses[dropped]
    kept = sorted([*new.vocab.values(), *new.special_tokens.values()])
    dense = {id: place for place, id in enumerate(kept)}
    return replace(
        new,
        vocab={token: dense[id] for token, id in new.vocab.items()},
        special_tokens={token: dense[id] for token, id in new.special_tokens.items()},
    )
