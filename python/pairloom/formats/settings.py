"""A folder's settings: what the tokenizer keeps of them, and what they change in its ids."""

from __future__ import annotations

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from pairloom.formats import families
from pairloom.formats.families import Family

ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
# Not a setting of transformers: shows on saving whether ids have been renumbered since loading.
LOADED_EOS_ID = "_loaded_eos_token_id"

# These describe the files or the class that a tokenizer came from, and would be false of a copy.
_OF_THE_SOURCE = {
    *("tokenizer_class", "auto_map", "backend", "use_fast", "from_slow", "trust_remote_code"),
    *("name_or_path", "revision", "subfolder", "is_local", "local_files_only", "files_loaded"),
    *("token", "use_auth_token", "fast_tokenizer_files", "init_inputs", "max_len"),
    *("vocab", "vocab_size", "merges", "added_tokens_decoder", "model_specific_special_tokens"),
    *("post_processor", "tokenizer_padding", "tokenizer_truncation"),
}
_SENTINEL_LIMIT = 100_000
TOKEN_FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")


class AddedToken(NamedTuple):
    content: str
    id: int | None = None
    special: bool = False
    normalized: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


class Template(NamedTuple):
    before: list[str]
    after: list[str]
    after_first: list[str]
    before_second: list[str]
    second_type_id: int


class BertNormalizer(NamedTuple):
    lowercase: bool | None
    strip_accents: bool | None
    handle_chinese_chars: bool


class PieceLayout(NamedTuple):
    first: tuple[str, ...] = ()
    dropped: int = 0
    last: tuple[str, ...] = ()


class FolderSettings(NamedTuple):
    """What the core applies to a file. Its struct of this name describes the fields."""

    listed_tokens: tuple[AddedToken, ...] = ()
    implied_tokens: tuple[AddedToken, ...] = ()
    template: Template | None = None
    add_prefix_space: bool | None = None
    drops_dummy_prefix: bool = False
    trim_offsets: bool | None = None
    bert_normalizer: BertNormalizer | None = None
    decodes_word_ends: bool = False
    unk_token: str | None = None
    layout: PieceLayout = PieceLayout()


def kept(stated: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that travel with a tokenizer, in one spelling whichever transformers wrote them.

    Each role, such as `eos_token` or `image_token`, is a key with its token's text. The special
    tokens without a role are `additional_special_tokens`. Several chat templates are a dict.
    """
    config = {
        key: value
        for key, value in stated.items()
        if key not in _OF_THE_SOURCE and not key.endswith("_file")
    }
    config.pop("extra_special_tokens", None)
    config |= {role: _content(token) for role, token in _role_entries(stated).items()}
    if others := _entries_without_role(stated):
        config["additional_special_tokens"] = list(dict.fromkeys(map(_content, others)))
    if "max_len" in stated:
        config.setdefault("model_max_length", stated["max_len"])
    if not isinstance(length := config.get("model_max_length"), int | float | None):
        raise TypeError(f"model_max_length is {length!r}")
    if isinstance(listed := config.get("chat_template"), list):
        config["chat_template"] = {entry["name"]: entry["template"] for entry in listed}
    if not isinstance(template := config.get("chat_template"), str | dict | None):
        raise TypeError(f"chat_template is {template!r}")
    return config


def roles(config: Mapping[str, Any]) -> dict[str, str]:
    """Such as `{"eos_token": "</s>", "image_token": "<image>"}`."""
    return {
        key: value
        for key, value in config.items()
        if key.endswith("_token") and isinstance(value, str)
    }


def for_tokenizer_json(
    stated: Mapping[str, Any], legacy_tokens: Mapping[str, int], family: Family
) -> FolderSettings:
    """Only what both transformers 4.57 and 5 apply on top of a `tokenizer.json`."""
    listed, implied = _added_tokens(stated, legacy_tokens, family)
    takes_prefix = family is families.UNNAMED or "add_prefix_space" in family.defaults
    return FolderSettings(
        # transformers numbers a new token itself, whatever id the settings give it.
        listed_tokens=tuple(token._replace(id=None) for token in listed),
        implied_tokens=tuple(token._replace(id=None) for token in implied),
        template=_language_template(stated, family),
        add_prefix_space=_flag(stated, "add_prefix_space") if takes_prefix else None,
        drops_dummy_prefix=family is families.LLAMA and stated.get("add_prefix_space") is False,
        trim_offsets=_flag(stated, "trim_offsets") if "trim_offsets" in family.defaults else None,
        bert_normalizer=_bert_normalizer(stated, family),
        decodes_word_ends=family is families.CLIP,
    )


def for_bare_vocabulary(
    stated: Mapping[str, Any], legacy_tokens: Mapping[str, int], family: Family
) -> FolderSettings:
    """All that a vocabulary such as `vocab.txt` or `spiece.model` lacks to be a tokenizer."""
    if option := next(filter(stated.get, family.refused), None):
        raise ValueError(f"{option} is not supported without a tokenizer.json")
    listed, implied = _added_tokens(stated, legacy_tokens, family)
    # T5 numbers its sentinels from the end of the vocabulary.
    sentinels = stated["extra_ids"] if "extra_ids" in family.defaults else 0
    if sentinels > _SENTINEL_LIMIT:
        raise ValueError(f"extra_ids is past the limit of {_SENTINEL_LIMIT}")
    last = (*family.last_pieces, *(f"<extra_id_{n}>" for n in reversed(range(sentinels))))
    return for_tokenizer_json(stated, legacy_tokens, family)._replace(
        listed_tokens=tuple(listed),
        implied_tokens=tuple(implied),
        template=_template(stated, family),
        add_prefix_space=_flag(stated, "add_prefix_space"),
        unk_token=_content(stated["unk_token"]) if stated.get("unk_token") else None,
        layout=PieceLayout(family.first_pieces, family.dropped_pieces, last),
    )


def _flag(stated: Mapping[str, Any], key: str) -> bool | None:
    return None if stated.get(key) is None else bool(stated[key])


def _content(entry: Any) -> str:
    """A token is written as its text, or as an object with its text and its flags."""
    content = entry["content"] if isinstance(entry, dict) else entry
    if not isinstance(content, str):
        raise TypeError(f"{content!r} is not a token")
    return content


def _id(written: object) -> int:
    if not (str(written).isdecimal() and len(str(written)) < 19):
        raise TypeError(f"{written!r} is not an id")
    return int(str(written))


def _token(entry: Any, id: int | None = None, **defaults: bool) -> AddedToken:
    flags = {"special": False} | defaults
    if isinstance(entry, dict):
        flags |= {flag: bool(entry[flag]) for flag in TOKEN_FLAGS if flag in entry}
    return AddedToken(_content(entry), id, **{"normalized": not flags["special"]} | flags)


def _role_entries(stated: Mapping[str, Any]) -> dict[str, Any]:
    entries = {role: stated.get(role) for role in ROLES}
    entries |= {
        key: value
        for key, value in stated.items()
        if key.endswith("_token") and key not in _OF_THE_SOURCE and isinstance(value, str | dict)
    }
    for key in ("model_specific_special_tokens", "extra_special_tokens"):
        if isinstance(stated.get(key), dict):
            entries |= stated[key]
    return {role: entry for role, entry in entries.items() if entry}


def _entries_without_role(stated: Mapping[str, Any]) -> list[Any]:
    lists = (stated.get("additional_special_tokens"), stated.get("extra_special_tokens"))
    return [entry for entries in lists if isinstance(entries, list) for entry in entries]


def _added_tokens(
    stated: Mapping[str, Any], legacy_tokens: Mapping[str, int], family: Family
) -> tuple[list[AddedToken], list[AddedToken]]:
    """Those listed with their flags, and those implied, each in the order that gives their ids."""
    decoder = stated.get("added_tokens_decoder") or {}
    listed = [_token(entry, _id(id)) for id, entry in decoder.items()]
    # transformers 4 passes over a role of the model's own that is only a key of the settings.
    declared = stated.get("extra_special_tokens")
    entries = [
        entry
        for role, entry in _role_entries(stated).items()
        if role in ROLES or isinstance(declared, dict) and role in declared
    ]
    spaced = stated.get("mask_token") if family.mask_takes_space else None
    special = [
        _token(entry, special=True, lstrip=entry == spaced)._replace(special=True)
        for entry in entries + _entries_without_role(stated)
    ]
    names = {token.content for token in special}
    legacy = [_token(name, _id(id), special=name in names) for name, id in legacy_tokens.items()]
    by_id = attrgetter("id")
    return sorted(listed, key=by_id), sorted(legacy, key=by_id) + special


def _template(stated: Mapping[str, Any], family: Family) -> Template:
    def tokens(names: str) -> list[str]:
        entries = [stated.get(name) if name in ROLES else name for name in names.split()]
        return [_content(entry) for entry in entries if entry]

    if names := family.template:
        before, after, after_first, before_second = map(tokens, names[:4])
        return Template(before, after, after_first, before_second, names.second_type_id)
    bos = tokens("bos_token") if stated.get("add_bos_token") else []
    eos = tokens("eos_token") if stated.get("add_eos_token") else []
    return Template(bos, eos, after_first=eos, before_second=bos, second_type_id=1)


def _language_template(stated: Mapping[str, Any], family: Family) -> Template | None:
    """A translation model marks the language of a text, whichever one its file was saved with."""
    if not (default := family.defaults.get("src_lang")):
        return None
    language, eos = _content(stated["src_lang"] or default), _content(stated["eos_token"])
    if default.startswith("__") and "__" not in language:
        language = f"__{language}__"
    if family is families.MBART or stated.get("legacy_behaviour"):
        return Template([], [eos, language], [], [], 0)
    return Template([language], [eos], [], [], 0)


def _bert_normalizer(stated: Mapping[str, Any], family: Family) -> BertNormalizer | None:
    if "tokenize_chinese_chars" not in family.defaults:
        return None
    lowercase, strip_accents = _flag(stated, "do_lower_case"), _flag(stated, "strip_accents")
    return BertNormalizer(lowercase, strip_accents, bool(stated["tokenize_chinese_chars"]))
