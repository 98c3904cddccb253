"""Conversations to ids and assistant masks."""

import hashlib
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pairloom import _core
from pairloom._core.chat import ChatBatch
from pairloom.chat.conversation import (
    Message,
    attach_authors,
    checked_messages,
    checked_tools,
    plain_data,
)
from pairloom.chat.format import ChatFormat, role_tokens
from pairloom.chat.results import Chat, ChatError
from pairloom.tokenizer.base import TokenizerBase

_REMEMBERED_FORMATS = 16
_FORMATS: WeakKeyDictionary[TokenizerBase, dict[Hashable, ChatFormat]] = WeakKeyDictionary()
# Passed on as variables, these options of transformers' call would be ignored in silence.
_FOREIGN_OPTIONS = {
    *("padding", "return_assistant_tokens_mask", "return_dict", "return_tensors"),
    *("sanitize_control_tokens", "tokenize", "tokenizer_kwargs", "truncation"),
}
_OWN_VARIABLES = {"add_generation_prompt", "continue_final_message", "messages", "tools"}
# Some templates know this spelling from transformers, and move it behind a message's tool calls.
_CONTINUATION = "CONTINUE_FINAL_MESSAGE_TAG "


class ChatEncoder:
    """`Tokenizer.encode_chat` with its settings fixed, for many conversations. It is picklable."""

    def __init__(
        self,
        tokenizer: TokenizerBase,
        chat_template: str | None = None,
        allowed_special: Collection[str] | Literal["all"] = (),
        variables: Mapping[str, Any] | None = None,
    ) -> None:
        self._tokenizer = tokenizer
        self._chat_template = chat_template
        self._allowed = (
            allowed_special
            if isinstance(allowed_special, str)
            else tuple(sorted(allowed_special or ()))
        )
        self._variables: dict[str, Any] = plain_data(variables) if variables else {}
        if foreign := _FOREIGN_OPTIONS.intersection(self._variables):
            raise TypeError(f"{min(foreign)} is an option of transformers, and not of pairloom")
        if own := _OWN_VARIABLES.intersection(self._variables):
            raise TypeError(f"{min(own)} comes with each conversation, and is no variable")
        self._sources = _sources(tokenizer, chat_template)
        self._formats: dict[str, tuple[ChatFormat, dict[str, Any]]] = {}
        if "default" in self._sources:
            self._format("default")

    def __reduce__(self) -> tuple[object, ...]:
        return ChatEncoder, (self._tokenizer, self._chat_template, self._allowed, self._variables)

    @property
    def fingerprint(self) -> str:
        """Of all besides the tokenizer's model that decides the ids."""
        settings = (self._sources, role_tokens(self._tokenizer._config), self._variables)
        described = repr([self._allowed, *(sorted(mapping.items()) for mapping in settings)])
        return hashlib.sha256(described.encode()).hexdigest()

    def encode(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        add_generation_prompt: bool = False,
        continue_final_message: bool = False,
        max_length: int | None = None,
        threads: int | None = None,
    ) -> Chat:
        """One conversation, whose ids are usable even if its mask cannot be told."""
        if isinstance(continue_final_message, str):  # transformers takes the name of a field
            raise TypeError("continue_final_message is True or False: only content is continued")
        if continue_final_message and add_generation_prompt:
            raise ValueError("pass continue_final_message or add_generation_prompt, not both")
        format, variables, copies = self._prepare(messages, tools)
        if continue_final_message:
            _mark_continuation(copies[-1])
        attach_authors(copies)
        text = format.render(variables, copies, add_generation_prompt)
        if continue_final_message:
            text = _until_continuation(text)
        answers, doubt = None, None
        try:
            answers = format.answers(text, variables, copies)
        except ChatError as error:
            doubt = error.reason
        batch = _core.chat.encode_chats(
            self._tokenizer, [text], [format.guard], [answers], max_length, threads
        )
        return Chat(batch.ids, doubt or batch.assistant_mask)

    def encode_batch(
        self,
        conversations: Sequence[Iterable[Any]],
        tools: Sequence[Iterable[Any] | None] | None = None,
        *,
        add_generation_prompt: bool = False,
        max_length: int | None = None,
        threads: int | None = None,
    ) -> ChatBatch:
        """`tools` has an entry for each conversation. A mask that cannot be told is an error."""
        if tools is None:
            tools = [None] * len(conversations)
        texts, guards, answers = [], [], []
        for index, (messages, its_tools) in enumerate(zip(conversations, tools, strict=True)):
            try:
                format, variables, copies = self._prepare(messages, its_tools)
                attach_authors(copies)
                text = format.render(variables, copies, add_generation_prompt)
                answers.append(format.answers(text, variables, copies))
            except (TypeError, ValueError) as error:
                raise ChatError(str(error), index) from error
            texts.append(text)
            guards.append(format.guard)
        try:
            return _core.chat.encode_chats(
                self._tokenizer, texts, guards, answers, max_length, threads
            )
        except ValueError:
            self._blame(texts, guards)
            raise

    def _blame(self, texts: list[str], guards: list[_core.chat.Guard]) -> None:
        """Names the first conversation that the vocabulary cannot spell, if there is one."""
        for index, (text, guard) in enumerate(zip(texts, guards, strict=True)):
            try:
                _core.chat.encode_chats(self._tokenizer, [text], [guard], [None], None, 1)
            except ValueError as error:
                raise ChatError(str(error), index) from None

    def _prepare(
        self, messages: Iterable[Any], tools: Iterable[Any] | None
    ) -> tuple[ChatFormat, dict[str, Any], list[Message]]:
        try:
            copies, schemas = checked_messages(messages), checked_tools(tools)
        except RecursionError:
            raise ValueError("the conversation is nested too deeply, or holds itself") from None
        uses_tools = schemas is not None and "tool_use" in self._sources
        format, variables = self._format("tool_use" if uses_tools else "default")
        return format, {**variables, "tools": schemas}, copies

    def _format(self, name: str) -> tuple[ChatFormat, dict[str, Any]]:
        if known := self._formats.get(name):
            return known
        if name not in self._sources:
            raise ValueError(
                f"no chat template is the default: choose one of {sorted(self._sources)}"
            )
        formats = _FORMATS.setdefault(self._tokenizer, {})
        key = (self._sources[name], self._allowed)
        if (format := formats.get(key)) is None:
            if len(formats) >= _REMEMBERED_FORMATS:
                formats.clear()
            format = formats[key] = ChatFormat(self._tokenizer, *key)
        self._formats[name] = format, format.variables(self._variables)
        return self._formats[name]


def _sources(tokenizer: TokenizerBase, chosen: str | None) -> Mapping[str, str]:
    """The templates to choose from, by name."""
    own = tokenizer._config.get("chat_template")
    named = {"default": own} if isinstance(own, str) else own or {}
    if chosen is None:
        if not named:
            raise ValueError("this tokenizer has no chat template: pass one as chat_template=")
        return named
    if not isinstance(chosen, str):
        raise TypeError(f"chat_template must be a str, not {type(chosen).__name__}")
    if chosen not in named and "{" not in chosen:
        raise ValueError(
            f"chat_template={chosen[:60]!r} is neither a template's source nor one of the "
            f"tokenizer's names for them, {sorted(named)}"
        )
    return {"default": named.get(chosen, chosen)}


def _mark_continuation(message: Message) -> None:
    holder, field = message, "content"
    if isinstance(parts := message.get("content"), list | tuple):
        texts = [part for part in parts if isinstance(part, dict) and "text" in part]
        holder, field = (texts[-1] if texts else {}), "text"
    if not isinstance(holder.get(field), str):
        raise ValueError("continue_final_message needs a final message with text")
    holder[field] += _CONTINUATION


def _until_continuation(text: str) -> str:
    end = text.rfind(_CONTINUATION.strip())
    if end < 0:
        raise ChatError("the chat template drops the final message, so it cannot be continued")
    was_trimmed = not text.startswith(_CONTINUATION, end)
    return text[: len(text[:end].rstrip()) if was_trimmed else end]
