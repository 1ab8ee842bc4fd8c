"""Builders for what goes over the wire, in each protocol."""

import json
from itertools import chain, zip_longest
from pathlib import Path

HEAD = {"id": "c1", "created": 1760000000, "model": "m-1", "system_fingerprint": "fp"}
USAGE = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
_FOLDER = Path(__file__).parent.parent / "cases"
#: The cases of chat, and those of the other protocols, by name.
CASES, OTHER_CASES = (
    {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(_FOLDER.glob(pattern))}
    for pattern in ("*.json", "*/*.json")
)


def chunk(delta=None, finish=None, index=0, **top):
    choice = {"index": index, "delta": delta or {}, "finish_reason": finish}
    return {**HEAD, "object": "chat.completion.chunk", "choices": [choice], **top}


def usage_chunk(usage=USAGE):
    return {**HEAD, "object": "chat.completion.chunk", "choices": [], "usage": usage}


def fragment(index=0, arguments=None, name=None, id=None, **more):
    function = {key: value for key, value in (("name", name), ("arguments", arguments)) if value is not None}
    header = {"id": id, "type": "function"} if id is not None else {}
    return {**({} if index is None else {"index": index}), **header, "function": function, **more}


def calling(*fragments, finish="tool_calls"):
    """A stream with one fragment in each chunk."""
    return [chunk({"role": "assistant"}), *(chunk({"tool_calls": [each]}) for each in fragments), chunk(finish=finish)]


def call(id, name, **arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def pieces(text, size=4):
    return [text[at : at + size] for at in range(0, len(text), size)]


def interleave(lanes):
    return [item for item in chain.from_iterable(zip_longest(*lanes)) if item is not None]


def completion(*messages):
    choices = [
        {"index": index, "message": message, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        for index, message in enumerate(messages)
    ]
    return {**HEAD, "object": "chat.completion", "choices": choices, "usage": USAGE}


def streamed(whole, name_on_each=False):
    """The chunks of a chat completion, alternating between its choices and between its calls."""
    lanes = []
    for choice in whole["choices"]:
        message, deltas = choice["message"], [{"role": "assistant"}]
        for key in ("reasoning_content", "content"):
            deltas += [{key: piece} for piece in pieces(message.get(key) or "")]
        calls = [
            [fragment(index, "", each["function"]["name"], each["id"])]
            + [fragment(index, piece, "" if name_on_each else None) for piece in pieces(each["function"]["arguments"])]
            for index, each in enumerate(message.get("tool_calls", []))
        ]
        deltas += [{"tool_calls": [each]} for each in interleave(calls)]
        lanes.append([chunk(delta, index=choice["index"]) for delta in deltas])
        lanes[-1].append(chunk(finish=choice["finish_reason"], index=choice["index"]))
    return [*interleave(lanes), usage_chunk()]


TEXT = completion({"role": "assistant", "content": "It is mild in Porto."})
CALLS = [call("call_a", "weather", city="Porto"), call("call_b", "clock", zone="WET")]
TOOLS = completion({"role": "assistant", "content": "Looking it up.", "tool_calls": CALLS})
RICH = completion(
    {"role": "assistant", "reasoning_content": "Two lookups.", "content": "Checking Porto.", "tool_calls": CALLS},
    {
        "role": "assistant",
        "reasoning_content": "They may mean Faro.",
        "content": "Checking Faro.",
        "tool_calls": [call("call_c", "clock", zone="UTC"), call("call_d", "weather", city="Faro")],
    },
)


def legacy(text="", finish=None, index=0, **more):
    return {
        **HEAD,
        "object": "text_completion",
        "choices": [{"index": index, "text": text, "finish_reason": finish, **more}],
    }


def response(*items, status="completed"):
    usage = {
        "input_tokens": 11,
        "output_tokens": 7,
        "total_tokens": 18,
        "input_tokens_details": {"cached_tokens": 3},
        "output_tokens_details": {"reasoning_tokens": 2},
    }
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1760000000,
        "model": "m-1",
        "status": status,
        "output": list(items),
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        **({"usage": usage} if status != "in_progress" else {}),
    }


def text_item(text):
    part = {"type": "output_text", "text": text, "annotations": []}
    return {"id": "msg_1", "type": "message", "role": "assistant", "status": "completed", "content": [part]}


def call_item(each):
    return {
        "id": f"fc_{each['id']}",
        "type": "function_call",
        "call_id": each["id"],
        "status": "completed",
        **each["function"],
    }


def response_events(whole):
    events = [{"type": "response.created", "response": response(status="in_progress")}]
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        blank = {"content": []} if item["type"] == "message" else {"arguments": ""}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | blank})
        if item["type"] == "message":
            (part,) = item["content"]
            at["content_index"] = 0
            events.append({"type": "response.content_part.added", **at, "part": part | {"text": ""}})
            events += [
                {"type": "response.output_text.delta", **at, "delta": p, "logprobs": []} for p in pieces(part["text"])
            ]
        else:
            events += [
                {"type": "response.function_call_arguments.delta", **at, "delta": p} for p in pieces(item["arguments"])
            ]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": f"response.{whole['status']}", "response": whole})
    return [event | {"sequence_number": number} for number, event in enumerate(events)]


def message(*blocks):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "m-1",
        "content": list(blocks),
        "stop_reason": "tool_use" if blocks and blocks[-1]["type"] == "tool_use" else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 8, "cache_read_input_tokens": 3, "output_tokens": 7},
    }


def use_block(each):
    return {
        "type": "tool_use",
        "id": each["id"],
        "name": each["function"]["name"],
        "input": json.loads(each["function"]["arguments"]),
    }


def message_events(whole):
    start = whole | {"content": [], "stop_reason": None, "usage": whole["usage"] | {"output_tokens": 1}}
    events = [{"type": "message_start", "message": start}]
    for index, block in enumerate(whole["content"]):
        kind = block["type"]
        if kind == "tool_use":
            blank = {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(json.dumps(block["input"]))]
        else:
            blank, deltas = {kind: ""}, [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
        if "signature" in block:
            blank["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        events.append({"type": "content_block_start", "index": index, "content_block": block | blank})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    return [
        *events,
        {"type": "message_delta", "delta": ending, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]


def run_events(*groups, existing=(), content=(), status="requires_action"):
    """An Assistants run: one step delta for each group of fragments, one message delta for each content part."""
    run = {"id": "run_1", "object": "thread.run", "model": "m-1"}
    details = {"type": "tool_calls", "tool_calls": list(existing)}
    step = {"id": "step_1", "object": "thread.run.step", "status": "in_progress", "step_details": details}
    events = [("thread.run.created", run | {"status": "queued"}), ("thread.run.step.created", step)]
    for group in groups:
        delta = {"step_details": details | {"tool_calls": [{"type": "function"} | each for each in group]}}
        events.append(("thread.run.step.delta", {"id": "step_1", "object": "thread.run.step.delta", "delta": delta}))
    if content:
        opened = {
            "id": "msg_1",
            "object": "thread.message",
            "role": "assistant",
            "status": "in_progress",
            "content": [],
        }
        events.append(("thread.message.created", opened))
    for index, text in content:
        delta = {"content": [{"index": index, "type": "text", "text": {"value": text}}]}
        events.append(("thread.message.delta", {"id": "msg_1", "object": "thread.message.delta", "delta": delta}))
    return [*events, (f"thread.run.{status}", run | {"status": status, "usage": USAGE})]


def mismatches(got, expected, path="result"):
    """Where `got` fails a case's `expect`."""
    if isinstance(expected, dict) and isinstance(got, dict):
        return [line for key in expected for line in mismatches(got.get(key), expected[key], f"{path}.{key}")]
    if isinstance(expected, list) and isinstance(got, list) and len(got) == len(expected):
        pairs = enumerate(zip(got, expected, strict=True))
        return [line for at, pair in pairs for line in mismatches(*pair, f"{path}[{at}]")]
    return [] if got == expected else [f"{path}: {got!r}, expected {expected!r}"]


def calls_of(result, choice=0):
    calls = result["choices"][choice]["message"].get("tool_calls") or []
    return [(each.get("id"), each["function"]["name"], each["function"]["arguments"]) for each in calls]
