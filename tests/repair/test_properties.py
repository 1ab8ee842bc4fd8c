"""What `repair` promises, on generated streams of every dialect and of their combinations."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionChunk

from unstream._repair import ChatRepair

from ..support.wire import USAGE, chunk, fragment, usage_chunk
from . import naive

OBJECTS = [{"a": 1}, {"a": {"a": {"a": 1}}}, {"tex": "\\frac{a}{b} {}"}, {"b": {}, "c": 'é"😀'}, {"long": "x" * 30}]
#: Without the nested one, whose pieces can look cumulative. Text overtakes such pieces, as it does `{}`.
NEVER_HELD = OBJECTS[:1] + OBJECTS[2:]
DIALECTS = {
    "index": ["plain", "from 1", "sparse", "reversed", "negative", "none", "zero", "drifting"],
    "id": ["plain", "none", "empty", "shared", "repeated", "fresh", "late"],
    "name": ["plain", "repeated", "split", "late", "blank"],
    "arguments": ["plain", "object", "placeholder", "resent", "cumulative", "halves"],
    "layout": ["plain", "interleaved", "replayed"],
    "type": ["plain", "none"],
}
PLAIN = dict.fromkeys(DIALECTS, "plain")


def split(draw, text):
    cuts = sorted(draw(st.sets(st.integers(1, max(1, len(text) - 1)), max_size=4)))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def weave(draw, lanes):
    """The items of all lanes, in any order that keeps the order within each."""
    turns = draw(st.permutations([number for number, lane in enumerate(lanes) for _ in lane]))
    lanes = list(map(iter, lanes))
    return [next(lanes[number]) for number in turns]


def argument_pieces(draw, value, style):
    """The first piece goes into the call's header."""
    text = json.dumps(value, ensure_ascii=False)
    if style == "halves":
        text = text.replace("😀", "\ud83d\ude00")
    pieces = split(draw, text)
    match style:
        case "object":
            return [value]
        case "placeholder":
            return ["{}", *pieces]
        case "resent":
            pieces = draw(st.sampled_from([[*pieces, text], pieces * 2, split(draw, text * 2)]))
        case "cumulative":
            pieces = ["".join(pieces[: end + 1]) for end in range(len(pieces))]
    return pieces if draw(st.booleans()) else ["", *pieces]


def call_fragments(draw, number, dialect, objects):
    name = draw(st.sampled_from(["find", "book"]))
    pieces = argument_pieces(draw, draw(st.sampled_from(objects)), dialect["arguments"])
    names = [name] + [{"repeated": name, "blank": ""}.get(dialect["name"])] * (len(pieces) - 1)
    if dialect["name"] == "split":
        pieces, names = ["", *pieces], [name[:2], name[2:], *names[1:]]
    elif dialect["name"] == "late":
        pieces, names = [*pieces, None], [None] * len(pieces) + [name]
    call_id = {"none": None, "empty": "", "shared": "id"}.get(dialect["id"], f"id{number}")
    ids = [call_id] + [call_id if dialect["id"] == "repeated" else None] * (len(pieces) - 1)
    if dialect["id"] == "fresh":
        ids[1:] = [None if names[at] else f"id{number}.{at}" for at in range(1, len(pieces))]
    elif dialect["id"] == "late":
        ids.reverse()
    indexes = {"from 1": number + 1, "sparse": number * 7, "reversed": 2 - number, "negative": -1}
    index = (indexes | {"none": None, "zero": 0, "drifting": number * 20}).get(dialect["index"], number)
    fragments = []
    for at, fields in enumerate(zip(pieces, names, ids, strict=True)):
        fragments.append(fragment(index + at if dialect["index"] == "drifting" else index, *fields))
        if dialect["type"] == "none":
            fragments[-1].pop("type", None)
    if draw(st.booleans()):
        draw(st.sampled_from(fragments))["extra_content"] = {"google": {"thought_signature": f"s{number}"}}
    return fragments


def choice_chunks(draw, index, dialect, objects, most_in_a_chunk, has_text):
    calls = [call_fragments(draw, number, dialect, objects) for number in range(draw(st.integers(1, 3)))]
    if dialect["layout"] == "replayed":
        calls.append([each | {"index": 90} for each in calls[0]])
    pending = weave(draw, calls) if dialect["layout"] == "interleaved" else [each for call in calls for each in call]
    deltas = []
    while pending:
        size = draw(st.integers(1, most_in_a_chunk))
        deltas.append({"tool_calls": pending[:size]})
        pending = pending[size:]
    if has_text:
        for key in draw(st.lists(st.sampled_from(["content", "reasoning_content"]), max_size=3)):
            at = draw(st.integers(0, len(deltas) - 1))
            if draw(st.booleans()):
                deltas.insert(at, {})
            deltas[at][key] = f"word{at} "
    if draw(st.booleans()):
        deltas.insert(0, {})
    deltas[0]["role"] = "assistant"
    if draw(st.booleans()):
        deltas.append({})
    chunks = [chunk(delta, index=index) for delta in deltas]
    chunks[-1]["choices"][0]["finish_reason"] = draw(st.sampled_from(["tool_calls", "stop", "length", None]))
    draw(st.sampled_from(chunks))["choices"][0]["logprobs"] = {"content": [{"token": "t", "logprob": -1.0}]}
    draw(st.sampled_from(chunks))["citations"] = ["https://example.com"]
    return chunks


@st.composite
def streams(draw, dialects, objects=(*OBJECTS, {}), most_choices=2, most_in_a_chunk=3, has_text=True):
    dialect, most_in_a_chunk = draw(dialects), draw(st.sampled_from([1, most_in_a_chunk]))
    indexes = range(draw(st.integers(1, most_choices)))
    chunks = weave(draw, [choice_chunks(draw, at, dialect, objects, most_in_a_chunk, has_text) for at in indexes])
    ending = draw(st.sampled_from(["none", "usage", "usage beside a choice", "cut"]))
    if ending == "usage":
        chunks.append(usage_chunk())
    elif ending == "usage beside a choice":
        chunks[-1]["usage"] = USAGE
    elif ending == "cut":
        del chunks[draw(st.integers(1, len(chunks))) :]
    return chunks


ONE_DIALECT = st.sampled_from([PLAIN | {key: style} for key, styles in DIALECTS.items() for style in styles])
COMBINED = st.fixed_dictionaries({key: st.sampled_from(["plain", *styles]) for key, styles in DIALECTS.items()})
ANY_STREAM = streams(ONE_DIALECT | COMBINED)
WELL_FORMED = {"dialects": st.just(PLAIN), "most_in_a_chunk": 1}


def has_fused_names(chunks):
    """Some combinations are so ambiguous that the merger fuses two calls. A second merge may then split them."""
    return any(len(name) > len("find") for calls in naive.merged_calls(chunks).values() for _, name, _ in calls)


@settings(max_examples=300)
@given(ANY_STREAM)
def test_a_naive_accumulator_gets_the_calls_of_the_merger_and_nothing_is_lost(chunks):
    result, notes = naive.repaired(chunks)
    naive.assert_same_calls(result, chunks, notes)
    assert naive.without_headers(result) == naive.without_headers(chunks) or has_fused_names(chunks)
    assert sum("usage" in each for each in result) == sum("usage" in each for each in chunks)


def typed(chunks):
    return [ChatCompletionChunk.construct(**each) if type(each) is dict else each for each in chunks]


@given(ANY_STREAM)
def test_the_same_holds_for_the_objects_of_an_sdk(chunks):
    result, notes = naive.repaired(typed(chunks))
    naive.assert_same_calls(result, chunks, notes)
    assert naive.without_headers(result) == naive.without_headers(chunks) or has_fused_names(chunks)
    assert {type(each) for each in result} == {ChatCompletionChunk}


@given(streams(ONE_DIALECT | COMBINED, has_text=False) | streams(ONE_DIALECT | COMBINED, objects=NEVER_HELD))
def test_repairing_twice_changes_nothing(chunks):
    once, _ = naive.repaired(chunks)
    assert naive.repaired(once) == (once, []) or has_fused_names(chunks)


@given(streams(ONE_DIALECT, has_text=False))
def test_the_result_has_the_plainest_form(chunks):
    if all(name for calls in naive.merged_calls(chunks).values() for _, name, _ in calls):
        naive.assert_plainest_form(naive.repaired(chunks)[0])


@given(ANY_STREAM)
def test_text_and_reasoning_are_never_held(chunks):
    def text(some):
        deltas = [choice["delta"] for each in some for choice in each["choices"]]
        return [delta[key] for delta in deltas for key in ("content", "reasoning_content") if key in delta]

    repair = ChatRepair()
    for each in chunks:
        assert text(repair.push(each)) == text([each])


@given(streams(**WELL_FORMED, has_text=False) | streams(**WELL_FORMED, objects=NEVER_HELD))
def test_a_well_formed_stream_passes_as_the_same_objects(chunks):
    result, notes = naive.repaired(chunks)
    assert naive.are_same_objects(result, chunks) and not notes


@given(streams(**WELL_FORMED, objects=NEVER_HELD, most_choices=1))
def test_a_well_formed_chunk_waits_only_for_the_next(chunks):
    repair, passed = ChatRepair(), 0
    for read, each in enumerate(chunks):
        passed += len(repair.push(each))
        assert passed >= read


JUNK = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 2.5, "", "0", "{", "{}", '{"a":1}', "custom", "function"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["name", "arguments", "input"]), inner),
    max_leaves=4,
)
JUNK_FRAGMENTS = st.dictionaries(st.sampled_from(["index", "id", "type", "function", "custom", "other"]), JUNK)
JUNK_DELTAS = st.fixed_dictionaries({"tool_calls": st.lists(JUNK_FRAGMENTS | JUNK, max_size=2) | JUNK}) | JUNK
JUNK_CHOICES = st.fixed_dictionaries({"delta": JUNK_DELTAS}, optional={"index": JUNK, "finish_reason": JUNK})
JUNK_CHUNKS = st.fixed_dictionaries({"choices": st.lists(JUNK_CHOICES | JUNK, max_size=2)}, optional={"usage": JUNK})


@given(streams(COMBINED), st.lists(st.tuples(st.integers(0, 20), JUNK_CHUNKS | JUNK), min_size=1, max_size=4))
def test_malformed_input_never_raises(chunks, junk):
    for at, each in junk:
        chunks.insert(at, each)
    assert naive.repaired(chunks)[0] and naive.repaired(typed(chunks))[0]
