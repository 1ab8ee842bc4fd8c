"""The default sink."""

from __future__ import annotations

import sys

from .._protocols import PROTOCOLS
from .._span import Span
from .text import facts, printable


class ConsoleSink:
    """One summary of each call on stderr. No message text, no arguments and no network."""

    destination = "console"

    def start(self, span: Span) -> None:
        """Nothing is written until the span ends."""

    def end(self, span: Span) -> None:
        status = f"{span.status} ({type(span.error).__name__})" if span.error else str(span.status)
        parts = [f"unstream: {span.provider} {span.model or '(no model)'}", status, *facts(span)]
        messages = PROTOCOLS[span.protocol].output_messages(span.output or {})
        if len(messages) > 1:
            parts.append(f"{len(messages)} messages")
        if names := [str(part.get("name")) for message in messages for part in message["parts"] if "name" in part]:
            parts.append(f"tools: {', '.join(names)}")
        lines = [" | ".join(parts), *(f"  note: {note}" for note in span.notes)]
        sys.stderr.write("".join(f"{printable(line)}\n" for line in lines))
