"""Streams of every protocol, and Hypothesis strategies that damage them."""

import json

from hypothesis import strategies as st

import unstream

from ..support import native, wire

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab{}"\\', max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner, max_size=2),
    max_leaves=6,
)
TITAN = [
    {"outputText": "Hel", "index": 0, "inputTextTokenCount": 3},
    {"outputText": "lo", "index": 0, "totalOutputTextTokenCount": 2, "completionReason": "FINISH"} | native.METRICS,
]
STREAMS = [
    *(case["chunks"] for case in (wire.CASES | wire.OTHER_CASES).values()),
    *[[data for _, data in wire.run_events([wire.fragment(0, "{}", "f", "a")], content=[(0, "Hi")])]] * 5,
    *[[wire.legacy("a"), wire.legacy("b", "stop")], TITAN] * 3,
]


def merged(chunks):
    aggregator = unstream.Aggregator()
    aggregator.extend(chunks)
    return aggregator


def _nodes(value):
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _nodes(value[key])


@st.composite
def damaged_streams(draw):
    """A stream in which some chunks are repeated, and some values are replaced by others or by any at all."""
    chunks = list(draw(st.sampled_from(STREAMS)))
    for _ in range(draw(st.integers(0, 3))):
        chunks.insert(draw(st.integers(0, len(chunks))), draw(st.sampled_from(chunks)))
    chunks = json.loads(json.dumps(chunks))
    for _ in range(draw(st.integers(0, 3))):
        places = st.sampled_from(list(_nodes(chunks)))
        holder, key = draw(places)
        holder[key] = draw(values | places.map(lambda place: json.loads(json.dumps(place[0][place[1]]))))
    return chunks
