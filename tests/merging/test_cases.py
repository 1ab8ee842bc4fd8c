"""Every case, through every way in."""

import asyncio
import copy
import json

import pytest

import unstream

from ..support import sdks
from ..support.server import DONE, sse
from ..support.wire import CASES, mismatches

each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)

REPAIRED = {
    *("arguments-cumulative", "arguments-object", "arguments-placeholder", "arguments-resent", "header-repeated"),
    *("id-and-index-shared", "id-empty-parallel", "id-per-fragment", "in-band-error", "index-drift", "index-missing"),
    *("index-reused", "surrogate-split", "type-missing"),
}


@each_case
def test_dicts(case):
    chunks = copy.deepcopy(case["chunks"])
    result = unstream.aggregate(chunks)
    assert not mismatches(result, case["expect"])
    assert chunks == case["chunks"]
    assert json.loads(json.dumps(result)) == result


@each_case
@sdks.each(sdks.OPENAI, sdks.GROQ, sdks.CEREBRAS)
def test_typed_chunks_give_what_dicts_give(server, sdk, case):
    if "error" in case["chunks"][-1]:
        case = {"chunks": case["chunks"][:-1]}  # the SDK raises in place of the last chunk
    stream = sdk.create(sdk.client(server.play([*case["chunks"], DONE]).url))
    assert unstream.aggregate(stream) == unstream.aggregate(case["chunks"])


@each_case
def test_bytes_and_async(case):
    async def chunks():
        for chunk in case["chunks"]:
            yield chunk

    expected = unstream.aggregate(case["chunks"])
    assert unstream.aggregate_sse(sse(case["chunks"])) == expected
    assert asyncio.run(unstream.aggregate_async(chunks())) == expected


@pytest.mark.parametrize("name", CASES)
def test_snapshots_change_nothing_and_only_repairs_leave_notes(name):
    merger = unstream.Aggregator()
    for chunk in CASES[name]["chunks"]:
        merger.add(chunk)
        merger.result()
    assert merger.result() == unstream.aggregate(CASES[name]["chunks"])
    assert bool(merger.notes) == (name in REPAIRED)
