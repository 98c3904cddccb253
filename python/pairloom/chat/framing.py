"""Learns where a template puts answers, by having it render other conversations."""

from collections.abc import Callable
from os.path import commonprefix

from pairloom._core.chat import Author, Framing
from pairloom.chat.conversation import ROLES, Message, attach_authors, plain_messages
from pairloom.chat.results import ChatError
from pairloom.chat.traced import trace_of

Render = Callable[[list[Message], bool], str]
"""From messages with authors, and whether to add the generation prompt, to a traced text."""

_QUESTION = "Which way is north?"
_ANSWER = "Follow the pole star."


def learn_framing(render: Render, role: str, before: list[Message] | None) -> Framing | None:
    """The framing of an answer by `role` after the messages `before`, or else after a question."""
    for as_parts in (False, True):
        question = _message("user", _QUESTION, as_parts)
        earlier = before or [question]
        try:
            answered = render([*earlier, _message(role, _ANSWER, as_parts)], False)
            prompt = _generation_prompt(render(earlier, True), render(earlier, False))
        except ChatError:  # the template takes the other form of content, or no such conversation
            continue
        said = answered.rfind(_ANSWER)
        turns = trace_of(answered).turns_of(Author.ASSISTANT)
        if turn := next((turn for turn in turns if turn.start <= said < turn.stop), None):
            lead = answered[turn.start : said]
            # The model writes all that follows the prompt, such as an empty `<think></think>`.
            opening = prompt if prompt and lead.startswith(prompt) else lead
            return Framing(opening, _closing(answered, said + len(_ANSWER), turn.stop, lead))
    return None


def locate_answers(render: Render, messages: list[Message], text: str) -> list[tuple[int, int]]:
    """For a template with no loop that writes turns. `text` is what it made of `messages`.

    An answer is what it adds to the prompt for the messages before it. That tells its place only if
    the template writes the start of a conversation as it writes the whole.
    """
    answers = []
    for number, message in enumerate(messages):
        if ROLES.get(message["role"]) != Author.ASSISTANT:
            continue
        before = messages[:number]
        prompted, answered = render(before, True), render([*before, message], False).rstrip()
        if not (answered.startswith(prompted) and text.startswith(answered)):
            raise ValueError("the chat template writes earlier turns anew as a conversation grows")
        first = len(answered) - len(answered[len(prompted) :].lstrip())
        speaks_first = first < len(answered) and trace_of(text[first]).is_all_by(Author.ASSISTANT)
        if not speaks_first and prompted == render(before, False):
            raise ValueError("the chat template has no loop over messages and no generation prompt")
        answers.append((len(prompted), len(answered)))
    return answers


def _message(role: str, text: str, as_parts: bool) -> Message:
    content = [{"type": "text", "text": text}] if as_parts else text
    messages = plain_messages([{"role": role, "content": content}])
    attach_authors(messages)
    return messages[0]


def _generation_prompt(prompted: str, unprompted: str) -> str:
    if prompted == unprompted:
        return ""
    # The two may agree past the last turn, as `<|assistant|>` and `<|endoftext|>` do at first.
    trace = trace_of(prompted)
    turns = [*trace.turns_of(Author.USER), *trace.turns_of(Author.TOOL)]
    last_turn_end = max((turn.stop for turn in turns), default=len(prompted))
    return prompted[min(len(commonprefix([prompted, unprompted])), last_turn_end) :]


def _closing(answered: str, answer_end: int, turn_end: int, lead: str) -> str:
    closing = answered[answer_end:turn_end].strip()
    if not closing:
        after_loop = answered[turn_end:].strip()
        opens_next_answer = lead.strip() and after_loop.startswith(lead.strip())
        return "" if opens_next_answer else after_loop
    # Where a question's turn has no opening, the turn before it writes one: `</s><s>[INST]`.
    asked = answered.find(_QUESTION)
    for turn in trace_of(answered).turns_of(Author.USER):
        if turn.start <= asked < turn.stop and not answered[turn.start : asked].strip():
            handover = commonprefix([answered[:asked].rstrip()[::-1], closing[::-1]])
            return closing[: len(closing) - len(handover)].rstrip() or closing
    return closing
