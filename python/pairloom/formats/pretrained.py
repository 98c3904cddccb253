"""Writing a folder that `AutoTokenizer` opens with the same ids, in transformers 4.57 and 5."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pairloom import _core
from pairloom.formats import model_folder, settings
from pairloom.formats.loading import load
from pairloom.formats.settings import ROLES

_READ_THE_FILE_AS_IT_IS = {
    "tokenizer_class": "PreTrainedTokenizerFast",
    # Beside a config.json of some model types, such as qwen2, transformers 5 overrules that class
    # and puts in a normalizer and a split of its own, unless the settings have this key. It lets no
    # code run: the folder names none, and only the caller's argument of this name allows any.
    "trust_remote_code": True,
}


def save(
    model: _core.Model,
    config: Mapping[str, Any],
    folder: str | os.PathLike[str],
    roles: Mapping[str, str | None],
) -> None:
    """Everything is checked before the first file is written."""
    folder = Path(folder)
    stated = _settings(model, config, {role: token for role, token in roles.items() if token})
    _check_generation_config(folder / "generation_config.json", model, stated, config)
    _check_tekken(folder / "tekken.json", model)
    older = model_folder.chat_template_files(folder)
    files = {folder / "tokenizer.json": _core.formats.to_portable_json(model)}
    # Processors look for the chat template in these files only.
    if older or "processor_class" in stated:
        files |= _chat_template_files(folder, config.get("chat_template"))
    files[folder / "tokenizer_config.json"] = json.dumps(stated, indent=2).encode() + b"\n"
    for path, data in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        _core.formats.write_atomically(path, data)
    for path in set(older.values()) - set(files):
        path.replace(path.with_name(f"{path.name}.old"))


def _settings(
    model: _core.Model, config: Mapping[str, Any], given_roles: Mapping[str, str]
) -> dict[str, Any]:
    added = {token.content: token for token in model.added_tokens}
    for role, token in given_roles.items():
        if token not in added:
            raise ValueError(
                f"{role}={token!r} is not a special token here: add it with with_special_tokens"
            )
    unknown = next(
        (token.content for token in added.values() if token.id == model.unknown_id), None
    )
    # By default transformers 4 gives every model type ids, which change GPT-2's output, and 5 none.
    is_like_bert = model.algorithm == "WordPiece" or config.get("cls_token")
    type_ids = ["token_type_ids"] if is_like_bert and model.has_type_ids else []
    stated: dict[str, Any] = {
        "unk_token": unknown,
        "clean_up_tokenization_spaces": False,
        "model_input_names": ["input_ids", *type_ids, "attention_mask"],
        **{key: value for key, value in config.items() if key != settings.LOADED_EOS_ID},
        **given_roles,
    }

    # transformers would add any other token that these name, and change the ids.
    stated |= {role: None for role in ROLES if stated.get(role) not in added}
    if others := stated.get("additional_special_tokens"):
        stated["additional_special_tokens"] = [token for token in others if token in added]
    # transformers 4 knows a role of the model's own, such as `image_token`, only from this dict.
    own_roles = {
        role: token
        for role, token in settings.roles(stated).items()
        if role not in ROLES and token in added
    }
    if own_roles:
        stated["extra_special_tokens"] = own_roles

    if isinstance(named := stated.get("chat_template"), dict):
        stated["chat_template"] = [{"name": name, "template": named[name]} for name in named]
    for key, role, ids in [
        ("add_bos_token", "bos_token", model.ids_before),
        ("add_eos_token", "eos_token", model.ids_after),
    ]:
        if key in stated:
            stated[key] = stated[role] is not None and added[stated[role]].id in ids
    # transformers 4 forces this setting, or `False`, on a lone ByteLevel pre-tokenizer.
    if model.is_byte_level:
        stated["add_prefix_space"] = model.adds_prefix_space
    # With this, transformers passes over an older tokenizer's added_tokens.json and the like.
    stated["added_tokens_decoder"] = {
        token.id: {key: getattr(token, key) for key in ("content", *settings.TOKEN_FLAGS)}
        for token in added.values()
    }
    return stated | _READ_THE_FILE_AS_IT_IS


def _chat_template_files(folder: Path, template: str | dict[str, str] | None) -> dict[Path, bytes]:
    templates = {"default": template} if isinstance(template, str) else template or {}
    files = {}
    for name, source in templates.items():
        if not re.fullmatch(r"[\w .-]+", name):
            raise ValueError(f"the chat template's name {name!r} cannot be the name of a file")
        path = folder / model_folder.CHAT_TEMPLATE_FOLDER / f"{name}.jinja"
        if name == "default":
            path = folder / model_folder.CHAT_TEMPLATE_FILE
        files[path] = source.encode()
    return files


def _check_tekken(path: Path, model: _core.Model) -> None:
    """Where mistral-common is installed, transformers opens this file in place of ours."""

    def vocabulary(model: _core.Model) -> list[tuple[int, bytes | None]]:
        tokens = _core.encoding.Tokenizer(model)._tokens()
        # A model's two files may give a special token different names.
        return [(id, None if kind == "added" else token) for id, token, kind in tokens]

    if path.is_file() and vocabulary(load(path)._model) != vocabulary(model):
        raise ValueError(
            f"{path} holds another vocabulary, which transformers would prefer: remove that "
            "file, or save the tokenizer in another folder"
        )


def _check_generation_config(
    path: Path, model: _core.Model, stated: Mapping[str, Any], config: Mapping[str, Any]
) -> None:
    """Refuses ids that a renumbering has left behind, with which a model would never stop."""
    generation = model_folder.read_json(path)
    added = {token.id for token in model.added_tokens}
    # Published models may stop at another token than `eos_token`, or pad with another.
    eos = config.get("eos_token")
    is_as_loaded = eos and model.token_named(eos) == config.get(settings.LOADED_EOS_ID)
    for role in ("eos_token", "bos_token", "pad_token"):
        named = generation.get(f"{role}_id")
        listed = named if isinstance(named, list) else [named]
        ids = [id for id in listed if isinstance(id, int) and id >= 0]
        ours = model.token_named(stated[role]) if stated[role] else None
        if not ids or ours is None and role != "eos_token":
            continue
        if added.issuperset(ids) and (ours is None or ours in ids or is_as_loaded):
            continue
        here = "no special token has that id" if ours is None else f"{stated[role]!r} is {ours}"
        raise ValueError(
            f"{path} has {role}_id {named}, but in this tokenizer {here}: correct that file, as "
            "pairloom.adapt_model does for a model, or save the tokenizer in another folder"
        )
