"""Token counts of any protocol, under the names of chat completions."""

from __future__ import annotations

from typing import Any

from .._plain import Json, dig, plain


def common_usage(usage: Any) -> Json | None:
    """`prompt_tokens` counts cached tokens too. A count that was not reported stays out."""
    if type(usage) is not dict or not usage:
        return None
    if "prompt_tokens" in usage or not ("input_tokens" in usage or "output_tokens" in usage):
        chat: Json = plain(usage)
        return chat
    # Anthropic reports what it read from and wrote to the cache beside the input, not within it.
    read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
    prompt, completion = usage.get("input_tokens"), usage.get("output_tokens")
    if prompt is not None:
        prompt += (read or 0) + (written or 0)
    total = prompt + completion if prompt is not None and completion is not None else None
    prompt_details = {"cached_tokens": read, "cache_write_tokens": written, **(usage.get("input_tokens_details") or {})}
    completion_details = {"reasoning_tokens": dig(usage, "output_tokens_details", "thinking_tokens")}
    completion_details.update(usage.get("output_tokens_details") or {})
    completion_details.pop("thinking_tokens", None)
    return _reported({
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": usage.get("total_tokens", total),
        "prompt_tokens_details": _reported(prompt_details),
        "completion_tokens_details": _reported(completion_details),
    })  # fmt: skip


def _reported(counts: Json) -> Json | None:
    return {key: count for key, count in counts.items() if count is not None} or None
