"""pairloom in plain Python: slow, short, and the definition that the fast code is tested against.

A text is split into words, and each word into symbols. Training joins the most frequent pair of
neighbouring symbols into a new one, again and again. Encoding replays those merges, and an
embedding gives each resulting id a row of numbers. Nothing here uses the rest of the package.
"""

import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, AnyStr

import numpy as np
import regex
from numpy.typing import ArrayLike, DTypeLike, NDArray

# Splitting

_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s+(?!\S)|\s+"
# At each place, the first alternative that matches is the next word.
_ALTERNATIVES = {
    "gpt2": [r"'s|'t|'re|'ve|'m|'ll|'d", r" ?\p{L}+", r" ?\p{N}+", _SIGNS, _SPACES],
    "cl100k": [
        *(_SUFFIX, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SIGNS + r"[\r\n]*"),
        *(r"\s++\Z", r"\s*[\r\n]", _SPACES),
    ],
    "llama3": [
        *(_SUFFIX, _LEAD + r"\p{L}+", r"\p{N}{1,3}", _SIGNS + r"[\r\n]*"),
        *(r"\s*[\r\n]+", _SPACES),
    ],
    "qwen2": [_SUFFIX, _LEAD + r"\p{L}+", r"\p{N}", _SIGNS + r"[\r\n]*", r"\s*[\r\n]+", _SPACES],
    "o200k": [
        *(f"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}?", f"{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}?"),
        *(r"\p{N}{1,3}", _SIGNS + r"[\r\n/]*", r"\s*[\r\n]+", _SPACES),
    ],
    "whitespace": [r"\s+", r"\S+"],
    "none": [r"(?s:.+)"],
}
PATTERNS = {
    name: "|".join(parts).replace(r"\s", r"\p{White_Space}").replace(r"\S", r"\P{White_Space}")
    for name, parts in _ALTERNATIVES.items()
}


def _to_bytes(text: str | bytes) -> bytes:
    """UTF-8. A pair of surrogates is the character it spells, and a lone one is U+FFFD."""
    if isinstance(text, bytes):
        return text
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").encode()


def split_words(text: AnyStr, split: Any = "o200k") -> list[AnyStr]:
    """Cut at both ends of each match: "It's 42" -> ["It", "'s", " 42"] under "gpt2".

    `split` is a name, or anything with a `.pattern`. A byte that is not UTF-8 counts as a character
    that is no letter, digit or space. `regex` may know characters newer than pairloom's Unicode 16.
    """
    pattern = PATTERNS[split] if isinstance(split, str) else split.pattern
    chars: str = _to_bytes(text).decode(errors="surrogateescape")
    cuts: set[int] = {cut for match in regex.finditer(pattern, chars) for cut in match.span()}
    words = [chars[start:end] for start, end in pairwise(sorted({0, *cuts, len(chars)}))]
    if isinstance(text, bytes):
        return [word.encode(errors="surrogateescape") for word in words]
    return words


def cut_special(text: bytes, special_tokens: Collection[str]) -> list[bytes]:
    """Text and special tokens in turn: b"a<s>b" -> [b"a", b"<s>", b"b"]. The longest one wins."""
    if not special_tokens:
        return [text]
    longest_first = sorted((token.encode() for token in special_tokens), key=len, reverse=True)
    return list(regex.split(b"(" + b"|".join(map(regex.escape, longest_first)) + b")", text))


def to_symbols(word: bytes, alphabet: str) -> tuple[bytes, ...]:
    """A word before any merge: its single bytes, or its characters."""
    if alphabet == "bytes":
        return tuple(bytes([byte]) for byte in word)
    chars = word.decode(errors="surrogateescape")
    return tuple(char.encode(errors="surrogateescape") for char in chars)


# The two steps of byte-pair encoding


def count_pairs(words: Mapping[tuple[AnyStr, ...], int]) -> Counter[tuple[AnyStr, AnyStr]]:
    """{(a, a, a, b): 5} -> {(a, a): 10, (a, b): 5}, in the order of first occurrence."""
    pairs: Counter[tuple[AnyStr, AnyStr]] = Counter()
    for word, count in words.items():
        for pair in pairwise(word):
            pairs[pair] += count
    return pairs


def merge(word: Sequence[AnyStr], pair: tuple[AnyStr, AnyStr]) -> tuple[AnyStr, ...]:
    """Join each occurrence of `pair`, from the left: (a, a, a, b) with (a, a) -> (aa, a, b)."""
    merged: list[AnyStr] = []
    for symbol in word:
        if merged and (merged[-1], symbol) == pair:
            merged[-1] += symbol
        else:
            merged.append(symbol)
    return tuple(merged)


# Encoding and decoding


@dataclass
class Tokenizer:
    """`vocab` holds the ordinary tokens, and `merges` is in the order learned."""

    vocab: dict[bytes, int]
    merges: list[tuple[bytes, bytes]]
    split: Any = "o200k"
    alphabet: str = "bytes"
    special_tokens: dict[str, int] = field(default_factory=dict)
    unk_token: str | None = None
    ignore_merges: bool = False  # a word that is a token is that token

    def __post_init__(self) -> None:
        self._ranks = {pair: rank for rank, pair in enumerate(self.merges)}
        self._tokens = {id: token for token, id in self.vocab.items()}
        self._tokens |= {id: token.encode() for token, id in self.special_tokens.items()}

    @property
    def vocab_size(self) -> int:
        return max(self._tokens) + 1

    def merge_word(self, word: bytes) -> list[bytes]:
        """Join the pair that was learned first, the leftmost of its kind, until none is left."""
        symbols = list(to_symbols(word, self.alphabet))
        while known := [
            (self._ranks[pair], at)
            for at, pair in enumerate(pairwise(symbols))
            if pair in self._ranks
        ]:
            _, at = min(known)
            symbols[at : at + 2] = [symbols[at] + symbols[at + 1]]
        return symbols

    def segment(self, word: bytes) -> list[bytes]:
        return [word] if self.ignore_merges and word in self.vocab else self.merge_word(word)

    def encode(self, text: str | bytes, allowed_special: Collection[str] = ()) -> list[int]:
        allowed = self.special_tokens if allowed_special == "all" else allowed_special
        ids = []
        for index, part in enumerate(cut_special(_to_bytes(text), allowed)):
            if index % 2:
                ids.append(self.special_tokens[part.decode()])
            else:
                for word in split_words(part, self.split):
                    ids += map(self._id, self.segment(word))
        return ids

    def _id(self, symbol: bytes) -> int:
        if symbol in self.vocab:
            return self.vocab[symbol]
        if self.unk_token is None:
            raise ValueError(f"the vocabulary cannot spell {symbol.decode(errors='replace')!r}")
        return self.special_tokens[self.unk_token]

    def decode_bytes(self, ids: Iterable[int]) -> bytes:
        return b"".join(self._tokens[id] for id in ids)

    def decode(self, ids: Iterable[int]) -> str:
        return self.decode_bytes(ids).decode(errors="replace")


# Training

# GPT-2's order, which Hugging Face keeps: the bytes that print in Latin-1, then the others.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
BYTE_ALPHABET = [bytes([byte]) for byte in sorted(range(256), key=lambda b: b not in _PRINTABLE)]


def count_words(
    texts: Iterable[str | bytes] | Mapping[Any, int], split: Any, special_tokens: Collection[str]
) -> Counter[bytes]:
    """How often each word occurs. A mapping says how often each of its texts does."""
    words: Counter[bytes] = Counter()
    for text, count in Counter(texts).items():
        for part in cut_special(_to_bytes(text), special_tokens)[::2]:
            for word in split_words(part, split):
                words[word] += count
    return +words


def train(
    texts: Iterable[str | bytes] | Mapping[Any, int],
    vocab_size: int,
    *,
    special_tokens: Iterable[str] = (),
    split: Any = "o200k",
    alphabet: str = "bytes",
    unk_token: str | None = None,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """Merge the most frequent pair until the vocabulary is full. A tie goes to the smaller ids."""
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
    return _grow(start, counts, vocab_size, min_frequency, max_token_length)


def _grow(
    old: Tokenizer, counts: Counter[bytes], size: int, min_frequency: int, longest: int | None
) -> Tokenizer:
    """Add the most frequent pair, or a missing character that is as frequent, up to `size`."""
    vocab, merges = dict(old.vocab), list(old.merges)
    words = {tuple(old.segment(word)): count for word, count in counts.items()}
    special = {token.encode() for token in old.special_tokens}

    def is_allowed(token: bytes, count: int) -> bool:
        fits = longest is None or len(to_symbols(token, old.alphabet)) <= longest
        return fits and count >= min_frequency and token not in vocab and token not in special

    missing: Counter[bytes] = Counter()
    for word, count in words.items():
        for symbol in word:
            missing[symbol] += 0 if symbol in vocab else count
    for id in range(old.vocab_size, size):
        candidates = [
            (-count, vocab[left], vocab[right], left, right)
            for (left, right), count in count_pairs(words).items()
            if left in vocab and right in vocab and is_allowed(left + right, count)
        ] + [(-n, -1, -1, char, b"") for char, n in missing.items() if is_allowed(char, n)]
        if not candidates:
            warnings.warn(f"no pair is left to merge at {id} tokens", stacklevel=3)
            break
        *_, left, right = min(candidates)
        vocab[left + right] = id
        if right:
            merges.append((left, right))
            words = {merge(word, (left, right)): count for word, count in words.items()}
    return replace(old, vocab=vocab, merges=merges)


# Adapting


def extend(
    old: Tokenizer,
    texts: Iterable[str | bytes] | Mapping[Any, int],
    new_tokens: int,
    *,
    min_frequency: int = 1,
    max_token_length: int | None = None,
) -> Tokenizer:
    """Go on training, from the way `old` encodes the words of `texts`."""
    counts = count_words(texts, old.split, old.special_tokens)
    return _grow(old, counts, old.vocab_size + new_tokens, min_frequency, max_token_length)


def prune(
    old: Tokenizer, texts: Iterable[str | bytes] | Mapping[Any, int], vocab_size: int
) -> Tokenizer:
    """Drop the least used token that is no part of a merge, the latest of equals, and repeat.

    A dropped token's uses pass to the tokens that spell it from then on.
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


class Bpe:
    """The classic word-level form. A tie goes to the pair that occurs first.

    Inside, the end of a word is a space, which no word holds, so "</w>" in a text stays text.
    """

    def __init__(self, vocab_size: int) -> None:
        self.vocab_size = vocab_size
        self.vocab: set[str] = set()
        self._merges: list[tuple[str, str]] = []

    @staticmethod
    def _words(text: str) -> list[tuple[str, ...]]:
        return [(*word, " ") for word in _to_bytes(text).decode().split()]

    @staticmethod
    def _spell(symbol: str) -> str:
        return symbol.replace(" ", "</w>")

    @property
    def merges(self) -> list[tuple[str, str]]:
        return [(self._spell(left), self._spell(right)) for left, right in self._merges]

    def train(self, lines: str | Iterable[str]) -> None:
        lines = [lines] if isinstance(lines, str) else lines
        words = dict(Counter(word for line in lines for word in self._words(line)))
        if not words:
            raise ValueError("the corpus holds no text")
        self.vocab = {self._spell(symbol) for word in words for symbol in word}
        self._merges = []
        if len(self.vocab) >= self.vocab_size:
            warnings.warn(f"the alphabet alone has {len(self.vocab)} symbols", stacklevel=2)
        while len(self.vocab) < self.vocab_size and (pairs := count_pairs(words)):
            best = max(pairs, key=pairs.__getitem__)  # of equals, `max` keeps the first
            self._merges.append(best)
            self.vocab.add(self._spell("".join(best)))
            words = {merge(word, best): count for word, count in words.items()}

    def tokenize(self, text: str) -> list[str]:
        tokens = []
        for word in self._words(text):
            for pair in self._merges:
                word = merge(word, pair)
            tokens += [self._spell(symbol) for symbol in word if symbol != " "]
        return tokens


# Embedding


class Embedding:
    """One row of numbers for each id."""

    def __init__(
        self,
        vocab_size: int,
        embedding_dim: int,
        std: float = 0.1,
        *,
        seed: int = 42,
        dtype: DTypeLike = np.float64,
        padding_idx: int | None = None,
    ) -> None:
        shape = (vocab_size, embedding_dim)
        self.weight: NDArray[Any] = np.random.RandomState(seed).normal(0, std, shape).astype(dtype)
        self.padding_idx = padding_idx
        if padding_idx is not None:
            self.weight[padding_idx] = 0

    def forward(self, input_ids: ArrayLike) -> NDArray[Any]:
        self._ids = np.array(input_ids, dtype=np.int64)
        return self.weight.take(self._ids, axis=0)

    def gradient(self, grad_output: ArrayLike) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """A row was copied to each place that holds its id, so its gradient is their sum."""
        grads = np.asarray(grad_output, self.weight.dtype).reshape(-1, self.weight.shape[1])
        sums = np.zeros_like(self.weight)
        for id, grad in zip(self._ids.flat, grads, strict=True):
            sums[id] += grad
        rows = np.array(sorted(set(self._ids.flat) - {self.padding_idx}), dtype=np.int64)
        return rows, sums[rows]

    def backward(self, grad_output: ArrayLike, learning_rate: float = 0.1) -> None:
        rows, sums = self.gradient(grad_output)
        self.weight[rows] -= self.weight.dtype.type(learning_rate) * sums
