"""`load`: finds a tokenizer's files and hands them to the readers in Rust."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol

from pairloom import _core
from pairloom._lazy import tiktoken
from pairloom.splits import Split
from pairloom.tokenizer import Tokenizer

_ID_LIMIT = 2**63
# What published vocabularies call these tokens, for files that come with no settings.
_CUSTOMARY_ROLES = {
    "bos_token": ("<s>", "<bos>", "[BOS]", "<|begin_of_text|>"),
    "eos_token": ("</s>", "<eos>", "[EOS]", "<|end_of_text|>", "<|endoftext|>"),
    "pad_token": ("<pad>", "[PAD]"),
    "unk_token": ("<unk>", "[UNK]"),
}

SpecialTokens = Mapping[str, int] | Iterable[str]


class TokenizersTokenizer(Protocol):
    def to_str(self) -> str: ...


class TransformersTokenizer(Protocol):
    init_kwargs: dict[str, Any]


def load(
    source: str
    | os.PathLike[str]
    | TransformersTokenizer
    | TokenizersTokenizer
    | tiktoken.Encoding
    | Tokenizer,
    revision: str | None = None,
    subfolder: str | None = None,
    *,
    split: Split | None = None,
    special_tokens: SpecialTokens | None = None,
    on_unknown: Literal["error", "skip"] = "error",
) -> Tokenizer:
    """Open a file, a model folder, a name, or another library's tokenizer.

    A name is that of a model on the Hugging Face Hub, where `revision` picks a branch, a tag or a
    commit, or that of a tiktoken encoding. `subfolder` is where in a model the tokenizer lies.

    `split` and `special_tokens` (with their ids, or a list to be numbered after the last token)
    complete a rank file or a `vocab.json`. `on_unknown="skip"` drops what the vocabulary cannot
    spell, as Hugging Face does.

    >>> tok.save("tokenizer.json")
    >>> pairloom.load("tokenizer.json").vocab_size
    1000
    >>> pairloom.load("gpt2").encode("Hello world")  # doctest: +SKIP
    [15496, 995]
    """
    if on_unknown not in ("error", "skip"):
        raise ValueError(f'on_unknown must be "error" or "skip", not {on_unknown!r}')
    skip = on_unknown == "skip"
    path = None
    if isinstance(source, str | os.PathLike):
        path = _locate(source, revision, subfolder or "")
    if path is not None:
        return _from_files(path, split, special_tokens, skip)
    options = {"revision": revision, "subfolder": subfolder, "split": split}
    for option, value in (options | {"special_tokens": special_tokens}).items():
        if value is not None:
            what = source if isinstance(source, str) else f"a {type(source).__name__}"
            raise ValueError(f"{option} does not apply to {what}, which is complete")
    return _from_object(source, skip)


def _locate(source: str | os.PathLike[str], revision: str | None, subfolder: str) -> str | None:
    """A local file or folder, downloaded if need be. `None` for the name of a tiktoken encoding."""
    path = os.fspath(source)
    if os.path.exists(path):
        if revision is not None:
            raise ValueError(f"revision applies to the Hugging Face Hub, but {path} is local")
        path = os.path.join(path, subfolder) if subfolder else path
        os.stat(path)
        return path
    from pairloom.formats import hub, objects

    if isinstance(source, str) and objects.is_encoding_name(source):
        return None
    if not (isinstance(source, str) and hub.is_model_name(source)):
        reason = "No such file or folder (a model on the Hugging Face Hub is owner/name)"
        raise FileNotFoundError(errno.ENOENT, reason, path)
    return str(hub.download_tokenizer(source, revision, subfolder))


def _from_files(
    path: str, split: Split | None, special_tokens: SpecialTokens | None, skip: bool
) -> Tokenizer:
    merges, settings, config = None, None, None
    if os.path.isdir(path) or path.lower().endswith(("vocab.json", "encoder.json", ".txt", ".bpe")):
        from pairloom.formats import model_folder

        vocabulary, merges, settings, config = model_folder.find(path, has_split=split is not None)
        path = str(vocabulary)
    numbered = _numbered(special_tokens)
    try:
        model = _core.formats.load_file(path, merges, split, numbered, settings, skip)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if config:
        return _with_settings(model, config)
    name = os.path.basename(path).lower()
    is_bare = "tekken" in name or not name.endswith(".json")
    return _with_customary_roles(model) if is_bare else Tokenizer(model)


def _from_object(source: Any, skip: bool) -> Tokenizer:
    from pairloom.formats import objects

    if isinstance(source, Tokenizer):
        if not skip:
            return source
        file, settings = source._snapshot()
        return Tokenizer._from_snapshot(file, settings | {"on_unknown": "skip"})
    if isinstance(source, str):
        source = objects.encoding_named(source)
    if hasattr(source, "_mergeable_ranks"):
        return _with_customary_roles(objects.from_tiktoken(source, skip))
    if hasattr(source, "to_str"):
        return Tokenizer(*objects.from_tokenizers(source, skip))
    if hasattr(source, "backend_tokenizer"):
        return _with_settings(*objects.from_transformers(source, skip))
    if hasattr(source, "init_kwargs"):
        with objects.files_of(source) as folder:
            return _from_files(folder, None, None, skip)
    raise TypeError(
        "expected a path, a name, or a tokenizer of transformers, tokenizers or tiktoken, "
        f"not {type(source).__name__}"
    )


def _with_settings(model: _core.Model, config: dict[str, Any]) -> Tokenizer:
    from pairloom.formats.settings import LOADED_EOS_ID

    if eos := config.get("eos_token"):
        config[LOADED_EOS_ID] = model.token_named(eos)
    return Tokenizer(model, config)


def _with_customary_roles(model: _core.Model) -> Tokenizer:
    special = {token.content for token in model.added_tokens if token.special}
    roles = {
        role: name
        for role, names in _CUSTOMARY_ROLES.items()
        for name in reversed(names)
        if name in special
    }
    return Tokenizer(model, roles)


def _numbered(tokens: SpecialTokens | None) -> list[tuple[str, int | None]] | None:
    if tokens is None:
        return None
    if isinstance(tokens, str | set | frozenset):
        raise TypeError("special_tokens must be a dict of ids or a list, whose order gives the ids")
    if not isinstance(tokens, Mapping):
        return [(token, None) for token in tokens]
    for token, number in tokens.items():
        if not 0 <= number < _ID_LIMIT:
            raise ValueError(f"the special token {token!r} cannot have id {number}")
    return list(tokens.items())
