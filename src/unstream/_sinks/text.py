"""Text for a terminal."""

from __future__ import annotations

from .._span import Span


def printable(text: str) -> str:
    """`text` on one line, with each control or invisible character spelled out."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def facts(span: Span) -> list[str]:
    """The timing and the token counts, in a few words each."""
    found = []
    if span.duration is not None:
        found.append(f"{span.duration:.2f} s")
    if span.time_to_first_chunk is not None:
        found.append(f"first chunk {span.time_to_first_chunk:.2f} s")
    if span.usage:
        found.append(
            f"{span.usage.get('prompt_tokens', '?')} tokens in, {span.usage.get('completion_tokens', '?')} out"
        )
    return found
