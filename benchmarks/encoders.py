"""Each library's fastest interface for each kind of encoding. None applies a model's template."""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .inputs import GPT2_PATTERN
from .job import OLD_TOKENIZERS
from .texts import groups

_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _PRINTABLE]
_STAND_INS = {256 + index: byte for index, byte in enumerate(_HIDDEN)}


def token_bytes(spelling: str) -> bytes:
    """The bytes of a token as tokenizer.json spells it."""
    return spelling.translate(_STAND_INS).encode("latin-1")


@dataclass
class Encoder:
    line: Callable[[str], list[int]]
    lists: Callable[[list[str]], list[list[int]]]
    decode: Callable[[list[list[int]]], list[str]]
    batch: Callable[[list[str]], Any]  # to the library's own container of ids
    ids: Callable[[Any], Any]  # from that container to one array; never timed
    string: Callable[[str], Any] | None = None  # to an array, where `batch` is not the way
    # `line`, where by default a special token's spelling is plain text. Most peers always match it.
    default_line: Callable[[str], list[int]] | None = None


def _pairloom(module: Any, path: str) -> Encoder:
    tokenizer = module.load(path, on_unknown="skip")
    # The peers all match special tokens in text, so pairloom is given that work too.
    options = {"allowed_special": "all", "add_special_tokens": False}
    encode, batch = tokenizer.encode, partial(tokenizer.encode_batch, **options)
    return Encoder(
        line=lambda text: encode(text, allowed_special="all", add_special_tokens=False),
        lists=lambda texts: batch(texts).tolist(),
        decode=tokenizer.decode_batch,
        batch=batch,
        ids=lambda result: result.ids,
        string=partial(tokenizer.encode_to_numpy, **options),
        default_line=partial(encode, add_special_tokens=False) if encode("") else encode,
    )


def _reference(module: Any, path: str) -> Encoder:
    model = json.loads(Path(path).read_bytes())["model"]
    vocab = {token_bytes(token): index for token, index in model["vocab"].items()}
    merges = [tuple(map(token_bytes, merge.split(" "))) for merge in model["merges"]]
    tokenizer = module.Tokenizer(vocab, merges, split="gpt2")
    lists = _each(tokenizer.encode)
    return Encoder(tokenizer.encode, lists, _each(tokenizer.decode), lists, np.concatenate)


def _tokenizers(module: Any, path: str) -> Encoder:
    tokenizer = module.Tokenizer.from_file(path)
    decode: Callable[[list[list[int]]], list[str]]
    if module.__version__.startswith("0."):
        encode_batch = tokenizer.encode_batch_fast
        decode = partial(tokenizer.decode_batch, skip_special_tokens=False)
    else:
        tokenizer = tokenizer.compile()
        encode_batch = tokenizer.encode_batch
        decode = _each(lambda ids: tokenizer.decode(ids, False))
    encode, batch = tokenizer.encode, partial(encode_batch, add_special_tokens=False)
    return Encoder(
        line=lambda text: encode(text, add_special_tokens=False).ids,
        lists=lambda texts: [encoding.ids for encoding in batch(texts)],
        decode=decode,
        batch=batch,
        ids=lambda result: np.concatenate([_array(encoding) for encoding in result]),
    )


def _array(encoding: Any) -> Any:
    return np.from_dlpack(encoding.ids_dlpack) if hasattr(encoding, "ids_dlpack") else encoding.ids


def _fastokens(module: Any, path: str) -> Encoder:
    tokenizer = module.Tokenizer.from_file(path)
    encode = tokenizer.encode
    return Encoder(
        line=lambda text: encode(text).ids,
        lists=lambda texts: [encoding.ids for encoding in tokenizer.encode_batch(texts)],
        decode=tokenizer.decode_batch,
        batch=tokenizer.encode_batch_flat,
        ids=_first_buffer,
    )


def _nanotoken(module: Any, path: str) -> Encoder:
    tokenizer = module.WordPieceTokenizer.from_json(Path(path).read_bytes())
    encode = tokenizer.encode
    return Encoder(
        line=lambda text: encode(text, False).tolist(),
        lists=partial(tokenizer.encode_batch_list, add_special_tokens=False),
        decode=tokenizer.decode_batch,
        batch=partial(tokenizer.encode_batch, add_special_tokens=False),
        ids=lambda result: result[0],
    )


def _gigatoken(module: Any, path: str) -> Encoder:
    tokenizer = module.gigatoken_rs.load_hf_json(Path(path).read_bytes())  # no Python wrapper
    encode, decode = tokenizer.encode, tokenizer.decode
    return Encoder(
        line=lambda text: encode(text).tolist(),
        lists=tokenizer.encode_batch_list,
        decode=lambda rows: [decode(ids).decode() for ids in rows],
        batch=tokenizer.encode_batch,
        ids=lambda result: result.layout.content.data,
    )


def _gigatoken_serial(module: Any, path: str) -> Encoder:
    """One call a text: no threads, but no Awkward array and only one cache to fill."""
    encode = module.gigatoken_rs.load_hf_json(Path(path).read_bytes()).encode
    unused: Any = None
    return Encoder(unused, unused, unused, _each(encode), np.concatenate, encode)


def _splintr(module: Any, path: str) -> Encoder:
    tokenizer = module.from_json(path)
    return Encoder(
        line=tokenizer.encode_raw,
        lists=tokenizer.encode_batch,
        decode=tokenizer.decode_batch,
        batch=tokenizer.encode_batch_flat,
        # It alone has no bulk call without the template, which is taken off here.
        ids=partial(_without_template, tokenizer),
    )


def _without_template(splintr: Any, result: tuple[bytes, bytes]) -> Any:
    ids, template = _first_buffer(result), splintr.encode("")
    if not template:
        return ids
    lead = splintr.encode("a").index(splintr.encode_raw("a")[0])
    rows = np.split(ids, np.frombuffer(result[1], np.int64)[1:-1])
    return np.concatenate([row[lead : len(row) - len(template) + lead] for row in rows])


def _tokie(module: Any, path: str) -> Encoder:
    tokenizer = module.Tokenizer.from_json(path)
    encode = tokenizer.encode
    return Encoder(
        line=lambda text: encode(text, False).ids,
        lists=lambda texts: [encoding.ids for encoding in tokenizer.encode_batch(texts, False)],
        decode=tokenizer.decode_batch,
        batch=lambda texts: tokenizer.encode_batch_flat(texts, False),
        ids=lambda result: result[0],
    )


def _tiktoken(module: Any, path: str) -> Encoder:
    file = json.loads(Path(path).read_bytes())
    steps = file["pre_tokenizer"].get("pretokenizers", [])
    pattern = next((step["pattern"]["Regex"] for step in steps if "pattern" in step), GPT2_PATTERN)
    ranks = {token_bytes(token): index for token, index in file["model"]["vocab"].items()}
    encoding = module.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    encode = partial(encoding.encode_to_numpy, disallowed_special=())
    return Encoder(
        line=encoding.encode_ordinary,
        lists=encoding.encode_ordinary_batch,
        decode=_each(encoding.decode),  # its decode_batch is threads that wait for the GIL
        batch=partial(_on_threads, encode),
        ids=np.concatenate,
    )


def _on_threads(function: Callable[[str], Any], texts: list[str]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor
    from os import sched_getaffinity

    with ThreadPoolExecutor(len(sched_getaffinity(0))) as pool:
        return [ids for share in pool.map(_each(function), groups(texts, 64)) for ids in share]


def _each(function: Callable[[Any], Any]) -> Callable[[list[Any]], list[Any]]:
    return lambda items: list(map(function, items))


def _first_buffer(result: tuple[bytes, bytes]) -> Any:
    return np.frombuffer(result[0], np.uint32)


_LOADERS = {
    "pairloom": ("pairloom", _pairloom),
    "reference": ("pairloom.reference", _reference),
    "tokenizers": ("tokenizers", _tokenizers),
    OLD_TOKENIZERS: ("tokenizers", _tokenizers),
    "fastokens": ("fastokens", _fastokens),
    "gigatoken": ("gigatoken", _gigatoken),
    "gigatoken/serial": ("gigatoken", _gigatoken_serial),
    "nanotoken": ("nanotoken.nanotoken_rs", _nanotoken),
    "snaptokens": ("snaptokens", _fastokens),  # the same interface
    "splintr": ("splintr", _splintr),
    "tokie": ("tokie", _tokie),
    "tiktoken": ("tiktoken", _tiktoken),
}


def loader(entrant: str) -> Callable[[str], Encoder]:
    """Import the library now, so that what is returned does nothing but load a tokenizer.json."""
    module, load = _LOADERS[entrant]
    return partial(load, importlib.import_module(module))
