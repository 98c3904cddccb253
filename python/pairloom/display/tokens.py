"""A text cut into its tokens, each above its id."""

from __future__ import annotations

import codecs
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from pairloom import _core
from pairloom.display import markup, terminal


class _Cell(NamedTuple):
    """A token, or the several that spell one character. `text` is safe to print."""

    text: str
    ids: str
    ends_line: bool


class Tokens:
    """What `Tokenizer.show` returns. A notebook draws it, and so do the prompt and `print`."""

    def __init__(self, tokenizer: _core.encoding.Tokenizer, ids: list[int]) -> None:
        self._tokenizer = tokenizer
        self.ids = ids

    def __repr__(self) -> str:
        return "\n".join(self.lines(terminal.wants_colour()))

    def _repr_html_(self) -> str:
        return "".join(self.html_parts())

    def lines(self, colour: bool) -> Iterator[str]:
        """Rows of tokens over rows of ids. Without colour, bars part the tokens."""
        room, bar = shutil.get_terminal_size().columns, " " if colour else "|"
        texts, ids, used, is_full = "", "", 0, False
        for index, cell in enumerate(self._cells()):
            text_width = terminal.columns(cell.text)
            width = max(text_width, len(cell.ids))
            if used and (is_full or used + width + 1 > room):
                yield from (texts, ids)
                texts, ids, used = "", "", 0
            background = terminal.TOKEN_COLOURS[index % 2]
            texts += terminal.on_colour(cell.text, background) if colour else cell.text
            texts += " " * (width - text_width) + bar
            ids += cell.ids.ljust(width) + bar
            used, is_full = used + width + 1, cell.ends_line
        if used:
            yield from (texts, ids)

    def html_parts(self) -> Iterator[str]:
        """One paragraph for each line of the text."""
        starts_line = True
        for index, cell in enumerate(self._cells()):
            if starts_line:
                yield '<p style="font-family:monospace">'
            yield markup.token_box(cell.text, markup.TOKEN_COLOURS[index % 2], cell.ids)
            if starts_line := cell.ends_line:
                yield "</p>\n"

    def _cells(self) -> Iterator[_Cell]:
        decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        start = 0
        for end, id in enumerate(self.ids, 1):
            is_last = end == len(self.ids)
            text = decoder.decode(self._tokenizer.token_bytes(id), final=is_last)
            if text or is_last:
                ids = " ".join(map(str, self.ids[start:end]))
                yield _Cell(terminal.printable(text), ids, "\n" in text or is_last)
                start = end
