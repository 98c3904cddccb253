"""A chat template together with one tokenizer's tokens."""

import re
from collections.abc import Collection, Hashable, Mapping
from functools import partial
from typing import Any

from jinja2 import TemplateSyntaxError

from pairloom import _core
from pairloom._core.chat import Answers, Author, Framing, Guard
from pairloom.chat.conversation import ROLES, Message, refuse_placeholders
from pairloom.chat.framing import learn_framing, locate_answers
from pairloom.chat.results import ChatError
from pairloom.chat.template import compile_template
from pairloom.chat.traced import by_template, trace_of
from pairloom.tokenizer.base import TokenizerBase

_REMEMBERED_FRAMINGS = 256
_ROLE = re.compile("|".join(ROLES))


def role_tokens(config: Mapping[str, Any]) -> dict[str, Any]:
    """`bos_token` and its kin, as transformers gives them to a template."""
    named = config.get("extra_special_tokens")
    roles = {**config, **named} if isinstance(named, Mapping) else config
    tokens: dict[str, Any] = {
        role: by_template(token)
        for role, token in roles.items()
        if role.endswith("_token") and isinstance(token, str)
    }
    if listed := config.get("additional_special_tokens"):
        tokens["additional_special_tokens"] = [by_template(token) for token in listed]
    return tokens


class ChatFormat:
    """It is cached for its tokenizer, and so must not keep that alive."""

    def __init__(self, tokenizer: TokenizerBase, source: str, allowed: Collection[str]) -> None:
        try:
            self._template = compile_template(source)
        except Exception as error:  # Jinja and Python's compiler each have kinds of their own
            line = f" at line {error.lineno}" if isinstance(error, TemplateSyntaxError) else ""
            raise ValueError(f"the chat template is not valid{line}: {error}") from error
        self._role_tokens = role_tokens(tokenizer._config)
        self._added_tokens = set(_core.chat.added_tokens(tokenizer))
        named = (token for token in self._role_tokens.values() if isinstance(token, str))
        literals = {*self._template.literals, *named}
        self._written = _written_tokens(self._added_tokens, literals)
        self.guard = Guard(tokenizer, self._written, allowed)
        self._framings: dict[Hashable, Framing] = {}

    def variables(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A caller's variable has no author, unless it names a token as in `eos_token="</s>"`."""
        variables = {"documents": None, **self._role_tokens, **given}
        for name, value in given.items():
            if name.endswith("_token") and type(value) is str and value in self._added_tokens:
                variables[name] = by_template(value)
        return variables

    def render(self, variables: Mapping[str, Any], messages: list[Message], prompt: bool) -> str:
        names = {**variables, "messages": messages, "add_generation_prompt": prompt}
        try:
            text, lost = self._template.render(names)
        except Exception as error:  # a template is a program, and can raise anything
            raise ChatError(f"the chat template failed: {str(error) or repr(error)}") from error
        refuse_placeholders(text)
        for passage in set(lost):
            if token := next((token for token in self._written if token in passage), None):
                raise ChatError(
                    f"the chat template passes its token {token!r} through an operation after "
                    "which it cannot be told from a message's text"
                )
        return text

    def answers(self, text: str, variables: Mapping[str, Any], messages: list[Message]) -> Answers:
        """Where in `text`, which was rendered from the other two, the assistant mask lies."""
        if trace_of(text).has_generation_marks:
            return Answers.marked(text)
        first = first_after_tool = None
        previous = None
        for number, message in enumerate(messages):
            author = ROLES.get(message["role"])
            if author == Author.ASSISTANT:
                first = number if first is None else first
                if previous == Author.TOOL and first_after_tool is None:
                    first_after_tool = number
            previous = author
        if first is None:
            return Answers.marked(text)
        try:
            usual = self._framing(variables, messages, first, after_tool=False)
            if usual is None:
                render = partial(self.render, variables)
                return Answers.at(text, locate_answers(render, messages, text))
            after_tool = first_after_tool and self._framing(
                variables, messages, first_after_tool, after_tool=True
            )
            return Answers.framed(text, usual, after_tool or usual)
        except ValueError as error:
            raise ChatError(
                f"the assistant mask cannot be told: {error}; "
                "mark the answers in it with {% generation %} and {% endgeneration %}"
            ) from None

    def _framing(
        self, variables: Mapping[str, Any], messages: list[Message], answer: int, after_tool: bool
    ) -> Framing | None:
        role = messages[answer]["role"]
        # A switch such as `enable_thinking` may change the framing. Tools and documents do not.
        switches = [
            bool(v) if isinstance(v, list | dict | tuple) else v for v in variables.values()
        ]
        key = (role, after_tool, *variables, *switches)
        if known := self._framings.get(key):
            return known
        learn = partial(learn_framing, partial(self.render, variables), role)
        # A made-up question serves best, as no conversation then depends on those before it.
        framing = (None if after_tool else learn(None)) or learn(messages[:answer])
        if framing:
            if len(self._framings) >= _REMEMBERED_FRAMINGS:
                self._framings.clear()
            self._framings[key] = framing
        return framing


def _written_tokens(added_tokens: Collection[str], literals: Collection[str]) -> list[str]:
    """Those that stand in a literal, or that two literals spell around a role: `'<' + role + '>'`.

    Runs of whitespace are added tokens in some vocabularies, but to a template they are text.
    """
    source = "\0" + "\0".join(literals) + "\0"

    def is_written(token: str) -> bool:
        if token in source:
            return not token.isspace()
        role = _ROLE.search(token)
        if role is None or role[0] == token:
            return False
        return token[: role.start()] + "\0" in source and "\0" + token[role.end() :] in source

    return sorted(filter(is_written, added_tokens))
