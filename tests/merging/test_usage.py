"""The shapes in which servers report tokens, and the right values of `Span.usage` for each."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unstream._protocols import PROTOCOLS


def counts(prompt, completion, total, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **more}


def cached(tokens, **more):
    return {"prompt_tokens_details": {"cached_tokens": tokens, **more}}


def reasoned(tokens):
    return {"completion_tokens_details": {"reasoning_tokens": tokens}}


def iteration(kind, input_tokens, output_tokens, **more):
    return {"type": kind, "input_tokens": input_tokens, "output_tokens": output_tokens, **more}


#: The protocol, the report, and then: prompt, completion, total, cache reads, cache writes and reasoning.
SHAPES = {
    "plain": ("chat", counts(9, 4, 13), (9, 4, 13, None, None, None)),
    "details inside their counts": (
        "chat",
        counts(900, 85, 985, **cached(768), **reasoned(80)),
        (900, 85, 985, 768, None, 80),
    ),
    "reasoning beside the completion": ("chat", counts(100, 5, 185, **reasoned(80)), (100, 85, 185, None, None, 80)),
    "less reasoning than completion, beside it": (
        "chat",
        counts(100, 90, 200, **reasoned(10)),
        (100, 100, 200, None, None, 10),
    ),
    "reasoning beside it, and no total": ("chat", counts(100, 5, None, **reasoned(80)), (100, 85, 185, None, None, 80)),
    "reasoning beside both it and the total": (
        "chat",
        counts(100, 5, 105, **reasoned(80)),
        (100, 85, 185, None, None, 80),
    ),
    "reasoning that only the total shows": ("chat", counts(100, 5, 185), (100, 85, 185, None, None, None)),
    "audio that only the total shows": (
        "chat",
        counts(16, 2, 393, prompt_audio_seconds=0),
        (16, 2, 393, None, None, None),
    ),
    "reasoning at the top": ("chat", counts(100, 85, 185, reasoning_tokens=80), (100, 85, 185, None, None, 80)),
    "cached_tokens at the top": ("chat", counts(900, 5, 905, cached_tokens=768), (900, 5, 905, 768, None, None)),
    "cache hits and misses": (
        "chat",
        counts(900, 5, 905, prompt_cache_hit_tokens=768, prompt_cache_miss_tokens=132),
        (900, 5, 905, 768, None, None),
    ),
    "num_cached_tokens": ("chat", counts(900, 5, 905, num_cached_tokens=768), (900, 5, 905, 768, None, None)),
    "a zero in the standard place": (
        "chat",
        counts(900, 5, 905, cached_tokens=768, **cached(0)),
        (900, 5, 905, 768, None, None),
    ),
    "cache writes inside the prompt": (
        "chat",
        counts(900, 5, 905, cache_creation_input_tokens=600, **cached(200, cache_creation_tokens=600)),
        (900, 5, 905, 200, 600, None),
    ),
    "the cache beside the prompt": (
        "chat",
        counts(100, 5, 905, cache_read_input_tokens=200, cache_creation_input_tokens=600),
        (900, 5, 905, 200, 600, None),
    ),
    "the cache beside both it and the total": (
        "chat",
        counts(100, 5, 105, cache_read_input_tokens=70, cache_creation_input_tokens=60),
        (230, 5, 235, 70, 60, None),
    ),
    "whole numbers as floats": ("chat", counts(9.0, 4.0, 13.0), (9, 4, 13, None, None, None)),
    "a total of zero": ("chat", counts(9, 4, 0), (9, 4, 13, None, None, None)),
    "counts that are no counts": ("chat", counts("9", 4, -1), (None, 4, None, None, None, None)),
    "responses": (
        "responses",
        {
            "input_tokens": 10,
            "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2},
            "output_tokens": 5,
            "output_tokens_details": {"reasoning_tokens": 3},
            "total_tokens": 15,
        },
        (10, 5, 15, 4, 2, 3),
    ),
    "anthropic": (
        "anthropic",
        {
            "input_tokens": 100,
            "cache_read_input_tokens": 200,
            "cache_creation_input_tokens": 600,
            "output_tokens": 50,
            "output_tokens_details": {"thinking_tokens": 40},
        },
        (900, 50, 950, 200, 600, 40),
    ),
    "compaction": (
        "anthropic",
        {
            "input_tokens": 23_000,
            "output_tokens": 1000,
            "iterations": [
                iteration("compaction", 170_000, 3500, cache_read_input_tokens=10_000),
                iteration("message", 23_000, 1000),
            ],
        },
        (203_000, 4500, 207_500, 10_000, None, None),
    ),
    "gemini": (
        "gemini",
        {
            "promptTokenCount": 90,
            "toolUsePromptTokenCount": 10,
            "cachedContentTokenCount": 30,
            "candidatesTokenCount": 2,
            "thoughtsTokenCount": 8,
        },
        (100, 10, 110, 30, None, 8),
    ),
    "converse": (
        "converse",
        {"inputTokens": 100, "cacheReadInputTokens": 200, "cacheWriteInputTokens": 600, "outputTokens": 5},
        (900, 5, 905, 200, 600, None),
    ),
    "embeddings": ("embeddings", {"prompt_tokens": 8, "total_tokens": 8}, (8, None, 8, None, None, None)),
}


def values(usage):
    prompt, completion = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
    totals = map(usage.get, ("prompt_tokens", "completion_tokens", "total_tokens"))
    return (*totals, prompt.get("cached_tokens"), prompt.get("cache_write_tokens"), completion.get("reasoning_tokens"))


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(shape):
    protocol, reported, right = SHAPES[shape]
    before = repr(reported)
    assert values(PROTOCOLS[protocol].usage({"usageMetadata" if protocol == "gemini" else "usage": reported})) == right
    assert repr(reported) == before


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("reported", [None, {}, [], "many"])
def test_no_report(protocol, reported):
    assert PROTOCOLS[protocol].usage({"usage": reported}) is None


@pytest.mark.parametrize(
    ("reported", "dollars"),
    [
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.5}}, 0.5),
        ({"estimated_cost": 0.125}, 0.125),
        ({"cost_in_usd_ticks": 10**9}, 0.1),
        *(({"cost": odd}, None) for odd in (float("nan"), float("inf"), -0.5, True, "0.25", None)),
    ],
)
def test_cost(reported, dollars):
    assert PROTOCOLS["chat"].cost({"usage": reported}) == dollars


@given(*[st.integers(0, 40)] * 5)
def test_a_part_is_never_larger_than_its_whole(prompt, completion, total, reads, reasoning):
    usage = PROTOCOLS["chat"].usage(
        {"usage": counts(prompt, completion, total, **cached(reads), **reasoned(reasoning))}
    )
    assert usage["prompt_tokens"] >= max(prompt, reads)
    assert usage["completion_tokens"] >= max(completion, reasoning)
    assert usage["total_tokens"] >= max(total, usage["prompt_tokens"] + usage["completion_tokens"])
