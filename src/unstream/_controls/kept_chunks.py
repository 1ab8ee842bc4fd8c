"""`keep_chunks`: a call's chunks as JSON Lines, from which `unstream - --explain` can show what went wrong."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .._errors import UnstreamError
from .._plain import Json, plain, view
from .._protocols.envelopes import unwrap

MAX_BYTES = 2**20
CUT_NOTE = "only the first 1 MiB of the chunks was kept"

#: The text is ASCII, so its length is its size, and half a character survives in it.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class KeptChunks:
    """Writes each chunk down as it passes, because the application may change it afterwards."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._size = 0
        self.is_cut = False

    def add(self, chunk: Any) -> None:
        if self.is_cut:
            return
        try:
            fields = view(chunk)
            line = _encode(plain(chunk if (inner := unwrap(fields)) is None else inner))
        except UnstreamError:  # The aggregator has left a note. A blank chunk keeps the later ones at their numbers.
            line = "{}"
        self._size += len(line) + 1
        self.is_cut = self._size > MAX_BYTES
        if not self.is_cut:
            self._lines.append(line)

    def text(self, redact: Callable[[Json], Json]) -> str | None:
        """The lines, each of which has passed through `redact`, or `None` if there are none."""
        text = "".join(f"{_encode(redact(json.loads(line)))}\n" for line in self._lines)
        if len(text) > MAX_BYTES:  # The mark for a credential can be longer than the credential.
            text, self.is_cut = text[: text.rfind("\n", 0, MAX_BYTES) + 1], True
        return text or None
