"""Token counts under the names of chat completions, which is the form of `Span.usage`.

`prompt_tokens` includes the tokens that were read from a cache and written to one, and `completion_tokens` includes
reasoning. Those parts are `prompt_tokens_details.cached_tokens`, `prompt_tokens_details.cache_write_tokens` and
`completion_tokens_details.reasoning_tokens`. Where the provider gives the cache's lifetime, `cache_write_1h_tokens`
is the part of the writes that is kept for an hour, which costs more. A count that was not reported stays out.
"""

from __future__ import annotations

import math
from typing import Any

from .._plain import Json, dig, plain

#: Where servers report each detail, in order of preference. The first place is the standard one.
_CACHE_READS = (
    ("prompt_tokens_details", "cached_tokens"),
    ("prompt_token_details", "cached_tokens"),
    ("cached_tokens",),
    ("prompt_cache_hit_tokens",),
    ("cache_read_input_tokens",),
    ("num_cached_tokens",),
    ("cached_prompt_tokens",),
)
_CACHE_WRITES = (
    ("prompt_tokens_details", "cache_write_tokens"),
    ("prompt_tokens_details", "cache_creation_tokens"),
    ("prompt_tokens_details", "cache_creation_input_tokens"),
    ("cache_creation_input_tokens",),
    ("cache_write_tokens",),
)
_HOUR_WRITES = (
    ("cache_creation", "ephemeral_1h_input_tokens"),
    ("prompt_tokens_details", "cache_creation_token_details", "ephemeral_1h_input_tokens"),
)
_REASONING = (("completion_tokens_details", "reasoning_tokens"), ("reasoning_tokens",))

#: The name in chat completions for each name in Responses, and then the reverse.
_RESPONSES_NAMES = {
    "input_tokens": "prompt_tokens",
    "input_tokens_details": "prompt_tokens_details",
    "output_tokens": "completion_tokens",
    "output_tokens_details": "completion_tokens_details",
}
_CHAT_NAMES = {chat: responses for responses, chat in _RESPONSES_NAMES.items()}
#: Where servers report a cost, and how many of its units make a dollar.
_COSTS = (("cost", 1), ("estimated_cost", 1), ("cost_in_usd_ticks", 10**10))


def count(value: Any) -> int | None:
    """`value` as a token count, if it is one. Some servers write whole numbers as floats."""
    if type(value) is int:
        return value if 0 <= value < 2**63 else None
    return count(int(value)) if type(value) is float and value.is_integer() else None


def total(*values: Any) -> int | None:
    """The sum of the values that are counts, or `None` if none is."""
    counts = [each for each in map(count, values) if each is not None]
    return sum(counts) if counts else None


def token_counts(
    prompt: Any,
    completion: Any,
    *,
    reported_total: Any = None,
    cache_reads: Any = None,
    cache_writes: Any = None,
    hour_writes: Any = None,
    audio_input: Any = None,
    reasoning: Any = None,
) -> Json | None:
    """The usage for these counts. `prompt` and `completion` already include their details."""
    usage = _counts({"prompt_tokens": prompt, "completion_tokens": completion})
    usage |= _counts({"total_tokens": count(reported_total) or (sum(usage.values()) if len(usage) == 2 else None)})
    cache = {"cached_tokens": cache_reads, "cache_write_tokens": cache_writes}
    if details := _counts(cache | {"cache_write_1h_tokens": hour_writes or None, "audio_tokens": audio_input or None}):
        usage["prompt_tokens_details"] = details
    if details := _counts({"reasoning_tokens": reasoning}):
        usage["completion_tokens_details"] = details
    return usage or None


def chat_usage(reported: Any) -> Json | None:
    """The usage for a report in either of OpenAI's two forms. The provider's other fields are kept."""
    if type(reported) is not dict or not reported:
        return None
    usage: Json = plain(reported)
    if usage.get("prompt_tokens") is None and usage.get("completion_tokens") is None:
        usage = {_RESPONSES_NAMES.get(key, key): value for key, value in usage.items() if value is not None}
    prompt, completion = count(usage.pop("prompt_tokens", None)), count(usage.pop("completion_tokens", None))
    reported_total = count(usage.pop("total_tokens", None))
    reads, writes, reasoning = _find(usage, _CACHE_READS), _find(usage, _CACHE_WRITES), _find(usage, _REASONING)

    if prompt is not None and completion is not None:
        prompt, completion = _with_their_parts(
            prompt, completion, reported_total, (reads or 0) + (writes or 0), reasoning
        )
        if reported_total and all([value is None for value in usage.values()]):
            # Gemini's chat endpoint sends no details, and counts its thoughts, which are output, in the total alone.
            completion = max(completion, reported_total - prompt)
        reported_total = max(reported_total or 0, prompt + completion)

    counts = token_counts(
        prompt,
        completion,
        reported_total=reported_total,
        cache_reads=reads,
        cache_writes=writes,
        hour_writes=_find(usage, _HOUR_WRITES),
        reasoning=reasoning,
    )
    for key, value in (counts or {}).items():
        usage[key] = usage[key] | value if type(value) is dict and type(usage.get(key)) is dict else value
    return usage or None


def _with_their_parts(
    prompt: int, completion: int, reported_total: int | None, cached: int, reasoning: int | None
) -> tuple[int, int]:
    """Some servers leave reasoning or the cache out of its side's count.

    The total shows that, or else a part that is larger than its whole.
    """
    missing = max((reported_total or 0) - prompt - completion, 0)
    if reasoning and (reasoning > completion or missing in (reasoning, reasoning + cached)):
        completion += reasoning
        missing -= reasoning
    if cached and (cached > prompt or missing == cached):
        prompt += cached
    return prompt, completion


def under_responses_names(usage: Json) -> Json:
    """The same counts in OpenAI's other form."""
    return {_CHAT_NAMES.get(key, key): value for key, value in usage.items()}


def reported_cost(reported: Any) -> float | None:
    """The cost in US dollars that a gateway or a provider has put beside its counts."""
    if type(reported) is not dict:
        return None
    for key, per_dollar in _COSTS:
        cost = reported.get(key)
        if type(cost) is dict:
            cost = cost.get("total_cost")
        if cost is not None and ((type(cost) is float and 0 <= cost < math.inf) or count(cost) is not None):
            return float(cost / per_dollar)
    return None


def _find(usage: Json, places: tuple[tuple[str, ...], ...]) -> int | None:
    """The first count in these places that is not zero. Failing that, a zero if one was reported."""
    found = None
    for path in places:
        if path[0] in usage and (reported := count(dig(usage, *path))) is not None:
            if reported:
                return reported
            found = 0
    return found


def _counts(values: Json) -> Json:
    return {key: each for key, value in values.items() if value is not None and (each := count(value)) is not None}
