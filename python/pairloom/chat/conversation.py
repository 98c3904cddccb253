"""A caller's messages as a template gets them: plain data, with each text's author attached."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pairloom._core.chat import Author
from pairloom._lazy import require
from pairloom.chat.results import ChatError
from pairloom.chat.traced import TRACER, Traced, by_template, is_templates_own

Message = dict[str, Any]

_AUTHORS = {
    **dict.fromkeys(["system", "developer"], Author.SYSTEM),
    **dict.fromkeys(["user", "human"], Author.USER),
    **dict.fromkeys(["assistant", "model", "chatbot", "gpt", "bot", "ai"], Author.ASSISTANT),
    **dict.fromkeys(["tool", "function", "ipython", "observation", "environment"], Author.TOOL),
}
ROLES = {
    spelling: author
    for role, author in _AUTHORS.items()
    for spelling in (role, role.capitalize(), role.upper())
}
"""The roles that count as the template's own words, since some spell `<|user|>` with them."""

_ROLE_WORDS = {role: by_template(role) for role in ROLES}
_MEDIA_WORDS = {kind: by_template(kind) for kind in ("image", "audio", "video")}
_REASONING_FIELDS = ("reasoning_content", "thinking", "reasoning")
_SCALARS = frozenset([str, int, float, bool, type(None)])
_PLACEHOLDER = "<no JSON form: "
_PLACEHOLDERS = re.compile(_PLACEHOLDER + r"(\w+)>")


class _ToolResponse(dict[str, Any]):
    """A tool's answer, which Gemma keeps inside the assistant's message."""


def plain_data(value: Any) -> Any:
    """`value` in JSON's types, so that a template can call no method of a caller's object.

    What has no such form becomes a placeholder, since templates only ask whether an image is there.
    """
    if type(value) in _SCALARS:
        return value
    if type(value) is dict or isinstance(value, Mapping):
        return {
            key if type(key) is str else plain_data(key): (
                item if type(item) is str else plain_data(item)
            )
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [plain_data(item) for item in value]
    if isinstance(value, tuple):
        return tuple(map(plain_data, value))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int.__int__(value)
    if isinstance(value, float):
        return float.__float__(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = dataclasses.fields(value)
        return {field.name: plain_data(getattr(value, field.name)) for field in fields}
    if callable(getattr(value, "model_dump", None)):
        return plain_data(value.model_dump())
    # pandas holds a list of dicts or of texts as an array of objects.
    is_numpy = type(value).__module__ == "numpy" and hasattr(value, "ndim")
    if is_numpy and (value.ndim == 0 or value.dtype == object):
        return plain_data(value.tolist())
    return f"{_PLACEHOLDER}{type(value).__name__}>"


def refuse_placeholders(rendered: str) -> None:
    if _PLACEHOLDER in rendered and (found := _PLACEHOLDERS.search(rendered)):
        raise ChatError(
            f"the chat template writes a value of type {found[1]}, which JSON does not have: "
            "convert it to a str, a number, a list or a dict"
        )


def plain_messages(messages: Iterable[Any]) -> list[Message]:
    """Copies as transformers 5 makes them: with no None, and reasoning under each name."""
    copies = []
    for number, given in enumerate(messages):
        message = plain_data(given)
        if type(message) is not dict:
            raise TypeError(f"message {number} must be a dict, not {type(given).__name__}")
        if None in message.values():
            message = {key: value for key, value in message.items() if value is not None}
        for field in _REASONING_FIELDS:
            if field in message:
                reasoning = message[field]
                message = {"thinking": reasoning, **message, "reasoning_content": reasoning}
                break
        copies.append(message)
    return copies


def checked_messages(messages: Iterable[Any]) -> list[Message]:
    if type(messages) is not list and (
        isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable)
    ):
        raise TypeError(f"messages must be a list of dicts, not {type(messages).__name__}")
    copies = plain_messages(messages)
    if not copies:
        raise ValueError("a conversation needs at least one message")
    for number, message in enumerate(copies):
        if type(message.get("role")) is not str:
            raise ValueError(f'message {number} needs a "role" that is a string')
    return copies


def checked_tools(tools: Iterable[Any] | None) -> list[dict[str, Any]] | None:
    if tools is None:
        return None
    if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
        raise TypeError(f"tools must be a list of JSON schemas, not {type(tools).__name__}")
    schemas = []
    for number, tool in enumerate(tools):
        schemas.append(plain_data(_schema_of(tool) if inspect.isroutine(tool) else tool))
        if type(schemas[-1]) is not dict:
            raise TypeError(
                f"tool {number} must be a JSON schema or a function, not {type(tool).__name__}"
            )
    return schemas


def _schema_of(function: Callable[..., Any]) -> Any:
    utils = require("transformers.utils", "transformers", "a tool given as a function")
    return utils.get_json_schema(function)


def attach_authors(messages: list[Message]) -> None:
    """Traces in place what each message says. Its tool calls and the like keep no author."""
    for message in messages:
        role = message["role"]
        author = ROLES.get(role, Author.USER)
        message["role"] = _ROLE_WORDS.get(role) or TRACER.label(role, author)
        if "content" in message:
            message["content"] = _said_by(author, message["content"])
        if author == Author.ASSISTANT and len(message) > 2:
            _attach_to_answer(message)


def _attach_to_answer(message: Message) -> None:
    for field in _REASONING_FIELDS:
        if field in message:
            message[field] = _said_by(Author.ASSISTANT, message[field])
    if "name" in message:  # the caller chooses it, so it is no part of the answer
        message["name"] = _said_by(Author.USER, message["name"])
    if type(responses := message.get("tool_responses")) is list:
        message["tool_responses"] = [
            _ToolResponse(response) if type(response) is dict else response
            for response in responses
        ]


def _said_by(author: Author, content: Any) -> Any:
    if type(content) is str:
        return TRACER.label(content, author)
    if type(content) in (list, tuple):
        return type(content)(_said_by(author, part) for part in content)
    if type(content) is dict:
        for field in content.keys() & ("text", "thinking"):
            content[field] = _said_by(author, content[field])
        if type(kind := content.get("type")) is str:
            content["type"] = _MEDIA_WORDS.get(kind, kind)
    return content


def turn_author(item: object) -> Author | None:
    """Whose message `item` is, if it is one. A `role` in a caller's other data is not traced."""
    if type(item) is dict and type(role := item.get("role")) is Traced:
        return ROLES.get(role, Author.USER) if is_templates_own(role) else Author.USER
    return Author.TOOL if type(item) is _ToolResponse else None
