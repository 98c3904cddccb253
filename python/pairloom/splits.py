"""How a text is split into words before any merge."""

from typing import Literal, NamedTuple


class Regex(NamedTuple):
    """A split by a pattern in tiktoken's syntax. Text between its matches is a word too."""

    pattern: str


Split = Literal["o200k", "cl100k", "llama3", "qwen2", "gpt2", "whitespace", "none"] | Regex
