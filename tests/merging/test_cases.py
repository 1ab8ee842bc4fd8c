"""Every case, through every way in."""

import asyncio
import copy
import json

import pytest

import unstream

from ..support import sdks
from ..support.server import DONE, sse
from ..support.wire import CASES, OTHER_CASES, mismatches

ALL_CASES = CASES | OTHER_CASES
each_case = pytest.mark.parametrize("case", ALL_CASES.values(), ids=ALL_CASES)

REPAIRED = {
    *("arguments-cumulative", "arguments-object", "arguments-placeholder", "arguments-resent", "header-repeated"),
    *("id-and-index-shared", "id-empty-parallel", "id-per-fragment", "in-band-error", "index-drift", "index-missing"),
    *("index-reused", "surrogate-split", "type-missing", "converse-truncated-call", "gemini-in-band-error"),
    *(name for name in OTHER_CASES if name.startswith(("messages-", "responses-"))),
} - {"messages-start-has-text", "responses-content-index-offset"}


@each_case
def test_dicts(case):
    chunks = copy.deepcopy(case["chunks"])
    result = unstream.aggregate(chunks)
    assert not mismatches(result, case["expect"])
    assert chunks == case["chunks"]
    assert json.loads(json.dumps(result)) == result


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
@sdks.each(sdks.OPENAI, sdks.GROQ, sdks.CEREBRAS)
def test_typed_chunks_give_what_dicts_give(server, sdk, case):
    if "error" in case["chunks"][-1]:
        case = {"chunks": case["chunks"][:-1]}  # the SDK raises in place of the last chunk
    stream = sdk.create(sdk.client(server.play([*case["chunks"], DONE]).url))
    assert unstream.aggregate(stream) == unstream.aggregate(case["chunks"])


@pytest.mark.parametrize("name", [name for name in OTHER_CASES if "messages-" in name or "responses-" in name])
def test_typed_events_give_the_expected_response(server, name):
    sdk, case = sdks.RESPONSES if "responses-" in name else sdks.ANTHROPIC, OTHER_CASES[name]
    stream = sdk.create(sdk.client(server.play(case["chunks"]).url))
    assert not mismatches(unstream.aggregate(stream), case["expect"])


@each_case
def test_bytes_and_async(case):
    async def chunks():
        for chunk in case["chunks"]:
            yield chunk

    expected = unstream.aggregate(case["chunks"])
    if case is not OTHER_CASES["messages-restart"]:  # In a capture, those are two responses.
        assert unstream.aggregate_sse(sse(case["chunks"])) == expected
    assert asyncio.run(unstream.aggregate_async(chunks())) == expected


@pytest.mark.parametrize("name", ALL_CASES)
def test_early_results_change_nothing_and_only_repairs_leave_notes(name):
    aggregator = unstream.Aggregator()
    for chunk in ALL_CASES[name]["chunks"]:
        aggregator.add(chunk)
        aggregator.result()
    assert aggregator.result() == unstream.aggregate(ALL_CASES[name]["chunks"])
    assert bool(aggregator.notes) == (name in REPAIRED)
