"""The accumulator that frameworks write, and what a repaired stream promises it."""

import copy

import unstream
from unstream._plain import plain
from unstream._repair import ChatRepair

KEYS = {"function": "arguments", "custom": "input"}


def repaired(chunks):
    """The repaired chunks and the notes. The chunks that went in must not have changed."""
    before, repair = copy.deepcopy(chunks), ChatRepair()
    result = [each for chunk in chunks for each in repair.push(chunk)] + repair.flush()
    assert (repair.flush(), chunks) == ([], before)
    return result, repair.notes


def fragments(chunks):
    """Each fragment with the index of its choice."""
    for chunk in map(plain, chunks):
        for choice in chunk.get("data", chunk).get("choices") or ():
            for fragment in (choice.get("delta") or {}).get("tool_calls") or ():
                yield choice.get("index") or 0, fragment


def accumulate(chunks):
    """The calls of each choice as `[id, name, arguments]`. An index is a list position, and all text is joined."""
    choices = {}
    for choice, fragment in fragments(chunks):
        calls = choices.setdefault(choice, [])
        if fragment["index"] == len(calls):
            calls.append(["", "", ""])
        member = "custom" if fragment.get("custom") else "function"
        pieces = fragment.get("id"), fragment[member].get("name"), fragment[member].get(KEYS[member])
        calls[fragment["index"]] = [
            old + (new or "") for old, new in zip(calls[fragment["index"]], pieces, strict=True)
        ]
    return choices


def merged_calls(chunks):
    """The same from `aggregate`."""
    choices = {}
    for choice in unstream.aggregate(chunks)["choices"]:
        for call in choice["message"].get("tool_calls", ()):
            member = "custom" if "custom" in call else "function"
            brief = [call.get("id") or "", call[member]["name"], call[member][KEYS[member]]]
            choices.setdefault(choice["index"], []).append(brief)
    return choices


def assert_same_calls(result, chunks, notes):
    """The accumulator gets from `result` what the merger gets from `chunks`, and each id that differs is noted."""
    got, expected = accumulate(result), merged_calls(chunks)
    assert {index: [call[1:] for call in calls] for index, calls in got.items()} == {
        index: [call[1:] for call in calls] for index, calls in expected.items()
    }
    for index, calls in got.items():
        ids = [call[0] for call in calls]
        assert all(ids) and len(set(ids)) == len(ids)
        for at, (sent_id, *_) in enumerate(expected[index]):
            if sent_id and sent_id not in ids[:at]:
                assert ids[at] == sent_id
            else:
                assert any(ids[at] in note for note in notes)


def assert_plainest_form(result):
    """Calls come one after another, a fragment to a chunk. Each opens once, and before its choice has finished."""
    latest, finished = {}, set()
    for chunk in map(plain, result):
        for choice in chunk.get("data", chunk).get("choices") or ():
            index = choice.get("index") or 0
            if tool_calls := (choice.get("delta") or {}).get("tool_calls"):
                (fragment,) = tool_calls
                name = (fragment.get("function") or fragment["custom"]).get("name")
                assert index not in finished
                if fragment["index"] == latest.get(index):
                    assert not (fragment.get("id") or name)
                else:
                    assert fragment["index"] == latest.get(index, -1) + 1
                    assert fragment["id"] and fragment["type"] and name
                latest[index] = fragment["index"]
            if choice.get("finish_reason"):
                finished.add(index)


def without_headers(chunks):
    """What `aggregate` gives, but for the ids of the calls, which may be made up."""
    result = unstream.aggregate(chunks)
    for choice in result["choices"]:
        for call in choice["message"].get("tool_calls", ()):
            call.pop("id", None)
    return result


def are_same_objects(first, second):
    return list(map(id, first)) == list(map(id, second))
