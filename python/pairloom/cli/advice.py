"""The library's messages, with their advice spelled for a shell."""

import re
from collections.abc import Collection

COPY_PREFIX = "pairloom-pipe-"
"""Starts the name of a temporary folder with a pipe's content, which means nothing to the user."""

_OPTION = re.compile(r'`(\w+)(?:="?([\w.-]+)"?)?`(?! extra)')
_PYTHON_ONLY = re.compile(r" \(for text, use Corpus\.from_texts\)")
_COPY_FOLDER = re.compile(rf"\S*{COPY_PREFIX}\w+[/\\]")


def in_shell_words(message: str, flags: Collection[str]) -> str:
    """`on_missing="skip"` in backticks becomes --on-missing skip, if that is among `flags`."""

    def respelled(option: re.Match[str]) -> str:
        flag = "--" + option[1].replace("_", "-")
        if flag not in flags:
            return option[0]
        switches = {None: flag, "True": flag, "False": flag.replace("--", "--no-")}
        return switches.get(option[2], f"{flag} {option[2]}")

    return _OPTION.sub(respelled, _COPY_FOLDER.sub("", _PYTHON_ONLY.sub("", message)))
