"""Embeddings. They are never streamed, and a span holds a summary in place of the vectors:

{"model": "text-embedding-3-small", "usage": {"prompt_tokens": 8}, "dimensions": 1536, "count": 2}
"""

from __future__ import annotations

from typing import Any

from .._plain import Json, view
from . import reading
from .base import Protocol


class Embeddings(Protocol):
    name = operation = "embeddings"
    accumulator = None
    input_keys = ("input",)
    output_keys = ("dimensions", "count")

    def input_messages(self, request: Json) -> list[Json]:
        texts = request.get("input")
        if type(texts) is list and texts and type(texts[0]) is int:  # A single text, given as token ids.
            texts = [texts]
        return [{"role": "user", "parts": reading.content_parts(texts, {})}] if texts else []

    def output_messages(self, response: Json) -> list[Json]:
        return []


def summarise_embeddings(response: Any) -> Json:
    """What a span records of a response. The vectors themselves are large and tell a reader nothing."""
    fields = view(response)
    vectors = [view(item).get("embedding") or () for item in fields.get("data") or ()]
    first = vectors[0] if vectors else ()
    # A string is base64, with six bits to a character, of 32-bit floats.
    dimensions = len(first.rstrip("=")) * 6 // 32 if isinstance(first, str) else len(first)
    return {"model": fields.get("model"), "usage": fields.get("usage"), "dimensions": dimensions, "count": len(vectors)}
