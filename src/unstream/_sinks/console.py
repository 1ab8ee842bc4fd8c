"""The default sink."""

from __future__ import annotations

import sys

from .._plain import dig
from .._protocols import PROTOCOLS
from .._span import Span
from .common import model_of
from .text import facts, printable


class ConsoleSink:
    """One summary of each call on stderr. No message text, no arguments and no network."""

    destination = "console"

    def start(self, span: Span) -> None:
        """Nothing is written until the span ends."""

    def end(self, span: Span) -> None:
        status = f"{span.status} ({type(span.error).__name__})" if span.error else str(span.status)
        parts = [f"unstream: {span.provider} {model_of(span) or '(no model)'}", status, *facts(span)]
        if _could_have_asked_for_usage(span):
            parts.append("no token counts: pass include_usage=True to get them")
        messages = PROTOCOLS[span.protocol].output_messages(span.output or {})
        if len(messages) > 1:
            parts.append(f"{len(messages)} messages")
        if names := [str(part.get("name")) for message in messages for part in message["parts"] if "name" in part]:
            parts.append(f"tools: {', '.join(names)}")
        lines = [" | ".join(parts), *(f"  note: {note}" for note in span.notes)]
        sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))


def _could_have_asked_for_usage(span: Span) -> bool:
    """OpenAI, and the servers that copy it closely, put token counts in a stream only if the request says so."""
    if span.usage or not span.streamed or span.status != "ok" or dig(span.input, "stream_options", "include_usage"):
        return False
    return span.provider in ("openai", "litellm") and span.protocol in ("chat", "completions")
