"""A span as HTML, for notebooks. Everything that came from outside is escaped."""

from __future__ import annotations

from html import escape
from typing import Any

from .._plain import Json
from .._protocols import PROTOCOLS
from .._span import Span
from .clean import json_text, sendable_text
from .media import describe
from .text import facts

_COLOURS = {"ok": "#1a7f37", "error": "#cf222e", "cancelled": "#9a6700", "abandoned": "#9a6700"}
_LINE = "1px solid rgba(128,128,128,.35)"
_MAX_CHARACTERS = 4000


def card(span: Span) -> str:
    """The status and timing, any notes, the input folded away, and each choice."""
    badge = f"background:{_COLOURS.get(span.status or '', '#6e7781')};color:#fff;border-radius:1em;padding:.1em .7em"
    blocks = [
        f'<span style="{badge}">{span.status or "open"}</span> <b>{_text(span.model or "")}</b> '
        + _faint(" · ".join([span.provider, *facts(span)]))
    ]
    remarks = [span.status_message] if span.status_message else []
    if remarks := remarks + span.notes:
        blocks.append("<br>".join(f"&#9888; {_text(remark)}" for remark in remarks))
    if inputs := PROTOCOLS[span.protocol].input_messages(span.input):
        turns = "".join(_message(str(message["role"]), message) for message in inputs)
        blocks.append(f"<details><summary>{_faint(f'Input messages: {len(inputs)}')}</summary>{turns}</details>")
    for position, message in enumerate(PROTOCOLS[span.protocol].output_messages(span.output or {})):
        blocks.append(_message(f"Choice {position} · {message['finish_reason'] or 'unfinished'}", message))
    rows = f'</div><div style="padding:.5em .8em;border-top:{_LINE}">'.join(blocks)
    frame = f"font:14px/1.5 system-ui,sans-serif;border:{_LINE};border-radius:8px;max-width:52em;text-align:left"
    # The class names keep a notebook's MathJax from reading dollar signs as formulas.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="{frame}"><div style="padding:.5em .8em">{rows}</div></div>'
    )


def _message(title: str, message: Json) -> str:
    return f"<div>{_faint(title)}</div>" + "".join(map(_part, message["parts"]))


def _part(part: Json) -> str:
    style = "white-space:pre-wrap;overflow-wrap:anywhere"
    kind = part.get("type")
    if kind == "tool_call":
        call = f"<b>{_text(part.get('name'))}</b>({_text(part.get('arguments') or '')}) {_faint(part.get('id') or '')}"
        return f'<div style="{style};font-family:monospace">{call}</div>'
    if kind == "blob" and isinstance(part.get("content"), str):
        return f"<div>{_faint(describe(part.get('mime_type') or part.get('modality'), part['content']))}</div>"
    label = "" if kind == "text" else f"{_faint(f'{kind}:')} "
    return f'<div style="{style}">{label}{_text(part.get("content", part.get("response", part)))}</div>'


def _faint(value: Any) -> str:
    return f'<span style="opacity:.65">{_text(value)}</span>'


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json_text(value)
    if len(text) > _MAX_CHARACTERS:
        text = f"{text[:_MAX_CHARACTERS]} [{len(text) - _MAX_CHARACTERS:,} more characters]"
    return escape(sendable_text(text))
