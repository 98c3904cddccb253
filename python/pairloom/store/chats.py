"""Conversations into a shard: the ids of `encode_chat`, with the assistant's mask beside them."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

import pairloom
from pairloom import _core
from pairloom._progress import Advance
from pairloom.chat import ChatEncoder, ChatError, plain_data
from pairloom.corpus.files import Contents, Files
from pairloom.corpus.records import records
from pairloom.store.writer import AllowedSpecial

FIELD = "messages"
"""Where a record has its conversation, unless the corpus names another field."""

_CONVERSATIONS_AT_ONCE = 256


class _Conversation(NamedTuple):
    messages: Any
    tools: Any
    place: object
    """Prints as where it came from, such as "chats.jsonl, line 7"."""


def contents_of(corpus: pairloom.Corpus) -> Contents:
    contents = corpus._contents(FIELD)
    return contents if isinstance(contents, Files) else _as_texts(contents)


def _as_texts(conversations: Iterable[Any]) -> Iterator[str]:
    """Conversations from Python as JSON, which is divided, hashed and sent like any other text.

    Each is a list of messages, or a record that has one.
    """
    for number, given in enumerate(conversations):
        try:
            item = plain_data(given)
        except RecursionError:
            raise ValueError(f"conversation {number} is nested too deeply") from None
        record = item if isinstance(item, dict) else {FIELD: item}
        yield json.dumps([record.get(FIELD), record.get("tools"), f"conversation {number}"])


class ChatEncoding(NamedTuple):
    """How the documents of a store of chats become ids."""

    allowed_special: AllowedSpecial
    template: str | None
    variables: dict[str, Any]

    def encoder(self, tokenizer: pairloom.Tokenizer) -> ChatEncoder:
        return ChatEncoder(tokenizer, self.template, self.allowed_special, self.variables)

    def write(
        self,
        tokenizer: pairloom.Tokenizer,
        unit: Contents,
        writer: _core.store.ShardWriter,
        threads: int | None,
        advance: Advance | None,
    ) -> None:
        encoder = self.encoder(tokenizer)
        conversations = (
            _of_files(unit, advance) if isinstance(unit, Files) else _of_texts(unit, advance)
        )
        while batch := list(islice(conversations, _CONVERSATIONS_AT_ONCE)):
            messages, tools, places = zip(*batch, strict=True)
            try:
                chats = encoder.encode_batch(messages, tools, threads=threads)
            except ChatError as error:
                raise ValueError(f"{places[error.index or 0]}: {error.reason}") from None
            mask = chats.assistant_mask.view(np.uint8)
            writer.add_chats(chats.ids, mask, chats.offsets[1:].tolist())


def _of_texts(texts: Any, advance: Advance | None) -> Iterator[_Conversation]:
    """The reverse of `_as_texts`."""
    for text in texts:
        yield _conversation(*json.loads(text))
        if advance:
            advance(len(text))


def _of_files(files: Files, advance: Advance | None) -> Iterator[_Conversation]:
    for record, field, place in records(files, advance):
        yield _conversation(record[field], record.get("tools"), place)


def _conversation(messages: Any, tools: Any, place: object) -> _Conversation:
    if isinstance(tools, str):  # schemas differ in shape, so tables usually hold them as JSON
        try:
            tools = json.loads(tools) if tools else None
        except (ValueError, RecursionError) as error:
            raise ValueError(f"{place}: `tools` is a string, but not JSON: {error}") from None
    return _Conversation(messages, tools, place)
