"""Write small valid inputs to corpus/, for the targets that read file formats."""

import base64
import bz2
import gzip
import itertools
import json
import lzma
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def step(kind: str, **fields: Any) -> dict[str, Any]:
    return {"type": kind, **fields}


def split(pattern: Any, behavior: str = "Isolated", invert: bool = False) -> dict[str, Any]:
    return step("Split", pattern={"Regex": pattern}, behavior=behavior, invert=invert)


def replace(old: str, new: str, kind: str = "String") -> dict[str, Any]:
    return step("Replace", pattern={kind: old}, content=new)


def charsmap(rules: dict[str, str]) -> bytes:
    """SentencePiece's precompiled normalization, with the whole trie in 256 units."""
    units, taken, replacements = [0] * 256, {0}, bytearray()

    def add_node(suffixes: dict[bytes, str]) -> int:
        labels = {0, *(suffix[0] for suffix in suffixes if suffix)}
        node = next(at for at in range(256) if not taken & {at ^ label for label in labels})
        taken.update(node ^ label for label in labels)
        if b"" in suffixes:
            units[node] = 1 << 31 | len(replacements)
            replacements.extend(suffixes[b""].encode() + b"\0")
        for label in labels - {0}:
            later = {old[1:]: new for old, new in suffixes.items() if old[:1] == bytes([label])}
            place = node ^ label
            units[place] = (place ^ add_node(later)) << 10 | (b"" in later) << 8 | label
        return node

    units[0] = add_node({old.encode(): new for old, new in rules.items()}) << 10
    return struct.pack("<257I", 1024, *units) + replacements


CHARSMAP = charsmap({"A": "a", "\r": "", "\n": " ", "e\u0301": "é", "字": "c ab"})
NORMALIZERS = [
    [],
    [step("NFC"), step("Lowercase")],
    [step("Strip", strip_left=True, strip_right=False), step("NFKD")],
    [step("Prepend", prepend="▁"), replace(" ", "▁")],
    [replace("b+|^a", "c", "Regex"), replace("c", "")],
    [step("Precompiled", precompiled_charsmap=base64.b64encode(CHARSMAP).decode())],
    [step("NFD"), step("StripAccents"), step("NFKC"), step("ByteLevel")],
]
BYTE_LEVEL = step("ByteLevel", add_prefix_space=False, use_regex=False)
SPLITS = [
    [],
    [step("ByteLevel", add_prefix_space=True)],
    [step("Digits", individual_digits=True), BYTE_LEVEL],
    [split(r"(?i:'s)|[^\r\na-c]?+b{1,3}|\s+(?!\S)|(?<=a).$"), BYTE_LEVEL],
    [split({"pattern": r"(a|\x62)*?\d", "syntax": "fancy_regex"}, "Contiguous", invert=True)],
    [step("Metaspace", replacement="▁", prepend_scheme="first", split=True)],
    [step("Metaspace", replacement="▁", split=False), split(" |▁a", "MergedWithNext")],
    [step("UnicodeScripts"), step("CharDelimiterSplit", delimiter="b")],
    [BYTE_LEVEL, step("FixedLength", length=3), split("a", "MergedWithPrevious")],
]
TEMPLATES = [
    None,
    step("RobertaProcessing", cls=["<s>", 9], sep=["<u>", 8], trim_offsets=True),
    step(
        "TemplateProcessing",
        single=[{"SpecialToken": {"id": "<s>", "type_id": 0}}, {"Sequence": {"id": "A"}}],
        pair=[{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 1}}],
        special_tokens={"<s>": {"id": "<s>", "ids": [9], "tokens": ["<s>"]}},
    ),
]
DECODER = [replace("▁", " "), step("ByteFallback"), step("Fuse")]
DECODER += [step("Strip", content=" ", start=1, stop=0)]


def vocabulary(space: str) -> tuple[dict[str, int], list[str]]:
    tokens = ["a", "b", "c", space, "ab", space + "a", "abc", "<0x41>", "<u>", "<s>"]
    return {token: id for id, token in enumerate(tokens)}, ["a b", f"{space} a", "ab c"]


def tokenizer_files() -> Iterator[dict[str, Any]]:
    for number, (normalizers, splits) in enumerate(itertools.product(NORMALIZERS, SPLITS)):
        is_bytes = any(one["type"] == "ByteLevel" for one in splits)
        vocab, merges = vocabulary("Ġ" if is_bytes else "▁")
        flag = ["special", "normalized", "lstrip", "rstrip", "single_word"][number % 5]
        option = ["fuse_unk", "ignore_merges", "byte_fallback", "dropout"][number % 4]
        model = step("BPE", vocab=vocab, merges=merges, unk_token="<u>", **{option: True})
        file = {
            "version": "1.0",
            "added_tokens": [{"id": 9, "content": "<s>", flag: True}],
            "normalizer": step("Sequence", normalizers=normalizers),
            "pre_tokenizer": step("Sequence", pretokenizers=splits),
            "post_processor": TEMPLATES[number % 3],
            "model": model,
        }
        yield file
        pairs = [merge.split(" ") for merge in merges]
        newer = {"version": "2.0", "model": model | {"merges": pairs, "byte_level": is_bytes}}
        if is_bytes:
            yield file | newer | {"piece_normalizer": step("PrefixSpace"), "decoder": BYTE_LEVEL}
        elif not splits:
            spaces = step("Metaspace", replacement="▁", prepend="always")
            newer["piece_normalizer"] = spaces | {"whitespace_match": "only_space"}
            yield file | newer | {"decoder": step("Sequence", decoders=DECODER)}


def other_model_files() -> Iterator[dict[str, Any]]:
    """WordPiece, Unigram, WordLevel and BPE with affixes, each with its usual steps."""
    tokens = ["a", "b", "c", "##b", "ab", "##c", "▁", "▁a", "<u>", "<s>", "b</w>"]
    vocab = {token: id for id, token in enumerate(tokens)}
    spaces = step("Metaspace", replacement="▁", prepend_scheme="always", split=True)
    bert = step("BertNormalizer", clean_text=True, handle_chinese_chars=True, lowercase=True)
    wordpiece = {"continuing_subword_prefix": "##", "max_input_chars_per_word": 9}
    scores = [[token, -1.5 - id] for token, id in vocab.items()]
    for normalizer, splits, model, decoder in [
        (
            bert,
            [step("BertPreTokenizer")],
            step("WordPiece", vocab=vocab, unk_token="<u>", **wordpiece),
            step("WordPiece", prefix="##", cleanup=True),
        ),
        (
            step("Nmt"),
            [step("WhitespaceSplit"), spaces],
            step("Unigram", vocab=scores, unk_id=8),
            spaces,
        ),
        (
            step("StripAccents"),
            [step("Whitespace")],
            step("WordLevel", vocab=vocab, unk_token="<u>"),
            step("CTC", pad_token="<u>", word_delimiter_token="c", cleanup=True),
        ),
        (
            None,
            [spaces],
            step("Unigram", vocab=[*scores, ["<0x41>", 0]], unk_id=8, byte_fallback=True),
            step("Sequence", decoders=[*DECODER, replace("a+", "b", "Regex"), BYTE_LEVEL]),
        ),
        (
            None,
            [BYTE_LEVEL],
            step("BPE", vocab=vocab, merges=["a ##b"], unk_token="<u>", **wordpiece),
            None,
        ),
        (
            None,
            [step("Punctuation", behavior="Isolated"), split(" ", "Removed")],
            step("BPE", vocab=vocab, merges=["a b"], unk_token="<u>", end_of_word_suffix="</w>"),
            step("BPEDecoder", suffix="</w>"),
        ),
    ]:
        yield {
            "version": "1.0",
            "added_tokens": [{"id": 9, "content": "<s>", "special": True}],
            "normalizer": normalizer,
            "pre_tokenizer": step("Sequence", pretokenizers=splits),
            "post_processor": step("BertProcessing", cls=["<s>", 9], sep=["<u>", 8]),
            "decoder": decoder,
            "model": model,
        }


def sentencepiece_files() -> Iterator[bytes]:
    def field(tag: int, body: bytes) -> bytes:
        high, low = divmod(len(body), 128)
        return bytes([tag << 3 | 2, *([low | 128, high] if high else [low])]) + body

    kinds = {"<u>": 2, "<s>": 3, "<0x41>": 6, "c▁": 4, "▁▁": 5}
    pieces = b"".join(
        field(1, field(1, name.encode()) + struct.pack("<BfBB", 21, -id, 24, kinds.get(name, 1)))
        for id, name in enumerate([*vocabulary("▁")[0], "▁▁", "c▁"])
    )
    for is_bpe, fallback, prefix, trims, has_table in itertools.product([0, 1], repeat=5):
        trainer = bytes([24, 1 + is_bpe, 152, 2, fallback])
        rules = field(2, CHARSMAP * has_table) + bytes([24, prefix, 32, trims])
        yield pieces + field(2, trainer) + field(3, rules)


def tekken_file() -> dict[str, Any]:
    tokens = [b"a", b"b", b"c", b" ", b"ab", b" a", b"abc"]
    sizes = {"default_vocab_size": 9, "default_num_special_tokens": 3}
    return {
        "config": {"pattern": r"\S+|\s", **sizes},
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode()}
            for rank, token in enumerate(tokens)
        ],
        "special_tokens": [{"rank": 0, "token_str": "<u>"}, {"rank": 1, "token_str": "<s>"}],
    }


def load_seeds() -> Iterator[bytes]:
    for file in [*tokenizer_files(), *other_model_files(), tekken_file()]:
        yield json.dumps(file, ensure_ascii=False, separators=(",", ":")).encode()
    yield from sentencepiece_files()
    vocab, merges = vocabulary("Ġ")
    yield "\n".join([json.dumps(vocab) + "\f#version: 0.2", *merges]).encode()
    ends = {"b</w>": 10, "Ġ</w>": 11, "ab</w>": 12}
    yield (json.dumps(vocab | ends) + "\fa b</w>\n").encode()
    yield "[PAD]\n[UNK]\r\na\n\n##b\nab\n##c\n字\n'\n##\na\n".encode()
    for alphabet in b"abc ", range(256):
        tokens = [*(bytes([byte]) for byte in alphabet), b"ab", b" a", b"abc"]
        yield b"".join(b"%s %d\n" % (base64.b64encode(t), id) for id, t in enumerate(tokens))


def corpus_seeds() -> Iterator[bytes]:
    record = {"a": [1.5e3, {"text": None}, True], "text": 'one "two"\n\\ é字🦉/\b\f\r\t'}
    lines = f"{json.dumps(record)}\r\n\n{json.dumps(record, ensure_ascii=False)}".encode()
    yield b"J\x10" + lines
    yield b"G\x10" + gzip.compress(lines, mtime=0)
    yield b"X\x10" + lzma.compress(lines)
    yield b"B\x10" + bz2.compress(lines)
    yield b"A\x10" + json.dumps([record, record], indent=1).encode()
    table = 'id,text\r\n1,"a ""b""\nc"\r\n2,字\r\n'.encode()
    yield b"A\x10" + (json.dumps(record, indent=1) * 2).encode()
    yield b"C\x10" + table
    yield b"C\x10" + table.replace(b",", b";")
    yield b"T\x10" + table.replace(b",", b"\t")
    # A Zstandard frame with one block that is stored as it is.
    yield b"Z\x10\x28\xb5\x2f\xfd\0\0" + (len(lines) << 3 | 1).to_bytes(3, "little") + lines
    for layout in "WLPS":
        yield f"{layout}\x04\ufeffone two\n\n\na字a字a three\r\n".encode()


def counts_seeds() -> Iterator[bytes]:
    words = {b"low": 5, b"lower": 2, b"aaaaaaaaaaaaaaaaaaab": 2**40, "字字".encode(): 1}
    body = b"".join(struct.pack("<QI", count, len(word)) + word for word, count in words.items())
    settings = {"version": 1, "split": "gpt2", "special_tokens": ["<s>"]}
    for header in settings, settings | {"version": 2, "normalizers": ["NFC"]}:
        yield json.dumps(header).encode() + b"\n" + body


if __name__ == "__main__":
    for target, seeds in [("load", load_seeds), ("corpus", corpus_seeds), ("counts", counts_seeds)]:
        folder = Path(__file__).parent / "corpus" / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds()):
            (folder / f"seed-{number}").write_bytes(seed)
