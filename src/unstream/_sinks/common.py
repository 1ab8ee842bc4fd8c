"""Facts about a call that the sinks of several backends need."""

from __future__ import annotations

import re
import sys
from functools import lru_cache
from urllib.parse import urlsplit

from .._plain import Json, dig
from .._span import Span
from .clean import sendable_text

#: The hosts of the platforms that serve another vendor's protocol, under litellm's names for those platforms.
_HOSTS = {
    r".*\.services\.ai\.azure\.com|.*\.inference\.ai\.azure\.com": "azure_ai",
    r".*\.azure\.(com|us|cn)": "azure",
    r"bedrock[\w.-]*\.(amazonaws\.com|api\.aws)": "bedrock",
    r"([\w-]+-)?aiplatform\.googleapis\.com": "vertex_ai",
    r"generativelanguage\.googleapis\.com": "gemini",
    r"api\.anthropic\.com": "anthropic",
    r"api\.cerebras\.ai": "cerebras",
    r"api\.cohere\.(ai|com)": "cohere",
    r"api\.deepseek\.com": "deepseek",
    r"api\.fireworks\.ai": "fireworks_ai",
    r"api\.groq\.com": "groq",
    r"api\.mistral\.ai": "mistral",
    r"api\.moonshot\.(ai|cn)": "moonshot",
    r"api\.perplexity\.ai": "perplexity",
    r"api\.together\.(ai|xyz)": "together_ai",
    r"([\w-]+\.)?api\.x\.ai": "xai",
    r"openrouter\.ai": "openrouter",
}


def outcome(status: str | None, notes: list[str]) -> Json:
    """The metadata that keeps a cut, cancelled or repaired stream from looking like a clean one."""
    metadata: Json = {"unstream_status": status} if status else {}
    if notes:
        metadata["unstream_notes"] = notes
    return metadata


def call_metadata(span: Span) -> Json:
    """What a backend has no field for: the application's metadata, the outcome, and what leads to its cause."""
    metadata = span.metadata | outcome(span.status, span.notes)
    if span.request_id:
        metadata["request_id"] = span.request_id
    if span.chunks:
        metadata["unstream_chunks"] = span.chunks
    return metadata


def model_of(span: Span) -> str | None:
    """The model's name, if it is text. A request may hold anything in its place."""
    if not isinstance(span.model, str):
        return None
    # Gemini may give a whole path, such as `models/gemini-2.5-pro`, which no price list has.
    return sendable_text(span.model.rpartition("/")[2] if span.protocol == "gemini" else span.model)


def platform_of(span: Span) -> str | None:
    """Who serves the model, under litellm's names, if the client, the model's name or the address tells."""
    if span.platform:
        return span.platform
    return _litellm_platform(span) if span.provider == "litellm" else _platform_at(span.base_url)


@lru_cache(maxsize=64)
def _platform_at(base_url: str | None) -> str | None:
    host = urlsplit(base_url or "").hostname or ""
    return next((platform for pattern, platform in _HOSTS.items() if re.fullmatch(pattern, host)), None)


def _litellm_platform(span: Span) -> str | None:
    """From litellm's price list, for a call that names no provider and has had no answer yet."""
    prices = getattr(sys.modules.get("litellm"), "model_cost", None)
    listed = (dig(prices, base_model(name), "litellm_provider") for name in (span.input.get("model"), span.model))
    return next(filter(None, listed), None)


def base_model(name: object) -> str:
    """A model's name in a price list. OpenAI names a fine-tuned one `ft:BASE:OWNER:SUFFIX:ID`."""
    return re.sub(r"(\bft:[^:]+):.*", r"\1", name) if isinstance(name, str) else ""


def nanoseconds(seconds: float | None) -> int | None:
    return None if seconds is None else int(seconds * 1e9)
