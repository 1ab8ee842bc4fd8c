"""A record remembers a route for each key, and skips what only repeats. That must never change the outcome."""

import gc
from contextlib import contextmanager, suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import Choice, ChoiceDelta, ChoiceDeltaToolCall

import unstream

from ..support import wire
from .streams import damaged_streams

texts = st.sampled_from(["", "a", "{", "}", "{}", None])


def seldom(required, **optional):
    """Mostly just the required fields, so that runs of usual chunks are common."""
    unusual = st.fixed_dictionaries(required, optional=optional)
    return st.integers(0, 3).flatmap(lambda roll: st.fixed_dictionaries(required) if roll else unusual)


functions = seldom({"arguments": texts}, name=st.sampled_from(["f", "", None]), strict=st.booleans())
fragments = seldom(
    {"index": st.sampled_from([0, 0, 1]), "function": functions},
    id=st.sampled_from(["x", "y", None]),
    type=st.just("function"),
    signature=texts,
)
deltas = st.one_of(
    seldom({"content": texts}, role=st.just("assistant"), reasoning=texts, tool_calls=st.lists(fragments, max_size=1)),
    seldom({"tool_calls": st.lists(fragments, min_size=1, max_size=2)}, refusal=texts),
    st.fixed_dictionaries({"refusal": texts}),
)
choices = seldom(
    {"index": st.sampled_from([0, 0, 0, 1]), "delta": deltas},
    finish_reason=st.sampled_from(["stop", None]),
    logprobs=st.just({"content": [{"token": "a"}]}),
    score=st.sampled_from([0, 1, 1.0, True]),
)
chunks = seldom(
    {"choices": st.lists(choices, min_size=1, max_size=1)},
    id=st.sampled_from("ab"),
    service_tier=st.sampled_from(["auto", "flex", None]),
    obfuscation=texts,
    cost=st.integers(0, 2),
    usage=st.just(wire.USAGE),
)
OPENING = wire.chunk({"tool_calls": [wire.fragment(0, "", "f", "x")]})


@cache
def rule_tables():
    assert unstream.Aggregator  # This imports all the protocols.
    return [each for each in gc.get_objects() if type(each) is dict and _is_ours(each.get("*"))]


def _is_ours(rule):
    return callable(rule) and str(getattr(rule, "__module__", "")).startswith("unstream.")


@contextmanager
def without_routes():
    """Each rule is hidden in a function that returns no slot and is not idempotent, so it is asked every time."""
    originals = [dict(table) for table in rule_tables()]
    for table in rule_tables():
        table.update({key: lambda *arguments, rule=rule: rule(*arguments) and None for key, rule in table.items()})
    try:
        yield
    finally:
        for table, original in zip(rule_tables(), originals, strict=True):
            table.update(original)


def outcome(stream):
    aggregator = unstream.Aggregator()
    for chunk in stream:
        with suppress(unstream.UnstreamError):
            aggregator.add(chunk)
    return repr(aggregator.result()), aggregator.complete, aggregator.notes


def test_the_reference_does_ask_each_time():
    asked = []
    (table,) = [each for each in rule_tables() if "executed_tools" in each and each["tool_calls"].__name__ == "rule"]
    concatenate = table["refusal"]
    table["refusal"] = lambda *arguments: asked.append(arguments[2]) or concatenate(*arguments)
    try:
        outcome([wire.chunk({"refusal": "a"})] * 3)
        with without_routes():
            outcome([wire.chunk({"refusal": "b"})] * 3)
    finally:
        table["refusal"] = concatenate
    assert asked == ["a", "b", "b", "b"]


@settings(max_examples=400)
@given(damaged_streams())
def test_every_protocol_merges_as_without_routes(stream):
    with without_routes():
        expected = outcome(stream)
    assert outcome(stream) == expected


def typed(stream, kind=ChatCompletionChunk):
    return [kind.construct(**chunk) for chunk in stream]


def check(stream):
    for each in (stream, typed(stream)):
        with without_routes():
            expected = outcome(each)
        assert outcome(each) == expected
    assert unstream.aggregate(typed(stream)) == unstream.aggregate(stream)


@given(st.lists(chunks, max_size=10))
def test_chat_models_and_dicts_merge_as_without_routes(rest):
    check([OPENING, *(OPENING | chunk for chunk in rest)])


def more(index, arguments, name=None, **fields):
    return {"index": index, "function": {"arguments": arguments} | ({"name": name} if name else {})} | fields


@pytest.mark.parametrize(
    "fragments",
    [
        [wire.fragment(0, "", "f", "x"), more(0, "{}", "_more")],
        [wire.fragment(0, "", "f", ""), more(0, "{}", id="late")],
        [more(0, "", "f", id="x"), more(0, "{}", type="function")],
        [wire.fragment(0, "", "f", "x"), wire.fragment(1, "", "g", "y"), more(0, "{"), more(None, "}")],
    ],
    ids=["rest of a name", "late id", "late type", "no index after a change of call"],
)
def test_what_comes_beside_the_arguments_is_seen(fragments):
    check([wire.chunk({"tool_calls": [fragment]}) for fragment in fragments])


@pytest.mark.parametrize("convert", [list, typed])
def test_a_number_as_content_is_text_even_if_it_is_zero(convert):
    stream = convert([wire.chunk({"content": piece}) for piece in ("x", 1, 0)])
    assert unstream.aggregate(stream)["choices"][0]["message"]["content"] == "x10"


@pytest.mark.parametrize("convert", [list, typed])
def test_p_is_padding_only_as_a_string(convert):
    assert "p" not in unstream.aggregate(convert([OPENING, OPENING | {"p": "ab"}, OPENING | {"p": "abc"}]))
    assert unstream.aggregate(convert([OPENING, OPENING | {"p": 0.5}, OPENING | {"p": 0.25}]))["p"] == 0.25
    assert unstream.aggregate(convert([OPENING | {"p": None}, OPENING | {"p": 0.5}]))["p"] == 0.5


def test_a_field_that_a_subclass_adds_to_a_fragment_is_kept():
    class Fragment(ChoiceDeltaToolCall):
        signature: str | None = None

    class Delta(ChoiceDelta):
        tool_calls: list[Fragment] | None = None

    class Part(Choice):
        delta: Delta

    class Chunk(ChatCompletionChunk):
        choices: list[Part]

    signed = wire.chunk({"tool_calls": [wire.fragment(0, "{}") | {"signature": "s"}]})
    [call] = unstream.aggregate(typed([OPENING, signed], Chunk))["choices"][0]["message"]["tool_calls"]
    assert call == {"id": "x", "type": "function", "function": {"name": "f", "arguments": "{}"}, "signature": "s"}


def test_a_model_may_hold_dicts():
    stream = typed([wire.chunk({"content": "a"})] * 3)
    stream[1].choices[0].delta = {"content": "b"}
    stream[2].choices = [{"index": 0, "delta": {"content": "c"}}]
    assert unstream.aggregate(stream)["choices"][0]["message"]["content"] == "abc"
