"""The commands that describe and convert a tokenizer."""

from __future__ import annotations

import json
from typing import Any

import click

import pairloom
from pairloom import _core
from pairloom.cli.options import tokenizer as tokenizer_options
from pairloom.cli.output import printable, save
from pairloom.formats import settings

_SHOWN_TOKENS = 8


@click.command()
@tokenizer_options.tokenizer
@click.option("--json", "as_json", is_flag=True, help="One JSON object, with every added token.")
def info(tokenizer: pairloom.Tokenizer, as_json: bool) -> None:
    """Describe a tokenizer: its model, its steps, its special tokens and its settings."""
    facts = _facts(tokenizer)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    width = max(map(len, facts))
    for name, value in facts.items():
        click.echo(printable(f"{name:{width}}  {_in_words(value)}"))


@click.command()
@tokenizer_options.tokenizer
@tokenizer_options.output
def convert(tokenizer: pairloom.Tokenizer, output: str) -> None:
    """Write a tokenizer as a tokenizer.json, a rank file or a folder for transformers."""
    save(tokenizer, output)


def _facts(tokenizer: pairloom.Tokenizer) -> dict[str, Any]:
    """The steps go by their names in a `tokenizer.json`, which is where users look them up."""
    model = tokenizer._model
    file = json.loads(_core.formats.to_json(model))
    added = model.added_tokens
    names = {token.id: token.content for token in added}
    before = [names.get(id, str(id)) for id in model.ids_before]
    after = [names.get(id, str(id)) for id in model.ids_after]
    roles = settings.roles(tokenizer._config)
    if model.unknown_id in names:
        roles.setdefault("unk_token", names[model.unknown_id])
    templates = tokenizer.chat_template
    return {
        "model": model.algorithm,
        "alphabet": "bytes" if model.is_byte_level else "characters",
        "byte_fallback": bool(file["model"].get("byte_fallback")),
        "vocab_size": tokenizer.vocab_size,
        "merges": len(file["model"]["merges"]) if model.algorithm == "BPE" else None,
        "normalizer": _step_names(file["normalizer"]),
        "pre_tokenizer": _step_names(file["pre_tokenizer"]),
        **({"split": model.split_name} if model.split_name else {}),
        "decoder": _step_names(file["decoder"]),
        "template": " ".join([*before, "TEXT", *after]) if before or after else None,
        **{role: {token: model.token_named(token)} for role, token in roles.items()},
        "special_tokens": {token.content: token.id for token in added if token.special},
        "other_added_tokens": {token.content: token.id for token in added if not token.special},
        "model_max_length": tokenizer.model_max_length,
        "chat_templates": ["default"] if isinstance(templates, str) else list(templates or ()),
    }


def _step_names(step: dict[str, Any] | None) -> list[str]:
    if step is None:
        return []
    if step["type"] != "Sequence":
        return [step["type"]]
    inner = next(value for value in step.values() if isinstance(value, list))
    return [name for each in inner for name in _step_names(each)]


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    if isinstance(value, dict):
        shown = [f"{token} ({id})" for token, id in list(value.items())[:_SHOWN_TOKENS]]
        more = len(value) - len(shown)
        value = [*shown, f"and {more:,} more"] if more else shown
    return (", ".join(value) if isinstance(value, list) else str(value or "")) or "none"


COMMANDS = [info, convert]
