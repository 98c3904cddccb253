"""Putting users' text on a page.

Styles are inline, since a notebook applies a style sheet to all its cells, or strips it.
"""

from html import escape

TOKEN_COLOURS = ("#afd7ff", "#ffd7af")


def token_box(text: str, background: str, caption: str = "") -> str:
    """`text` on a colour, above `caption`."""
    style = f"display:inline-block;margin:2px 1px;padding:0 2px;color:#000;background:{background}"
    below = caption and f'<small style="display:block;color:#444">{escape(caption)}</small>'
    return f'<span style="{style};white-space:pre">{escape(text)}{below}</span>'
