"""A small model server on loopback, so that the examples need no key and no network.

It streams two choices, each with reasoning and two parallel tool calls, all interleaved. Any other request
gets an empty success, so it can also stand in for a tracing backend.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, zip_longest


def _tool(name, parameter):
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    schema["additionalProperties"] = False
    return {"type": "function", "function": {"name": name, "parameters": schema, "strict": True}}


REQUEST = {
    "model": "demo-model",
    "messages": [{"role": "user", "content": "What is the weather in Porto, and what time is it there?"}],
    "tools": [_tool("get_weather", "city"), _tool("get_time", "zone")],
    "n": 2,
    "max_completion_tokens": 200,
}

_ANSWERS = [
    ("Two lookups are needed.", [("get_weather", {"city": "Porto"}), ("get_time", {"zone": "Europe/Lisbon"})]),
    ("The time is quicker.", [("get_time", {"zone": "WET"}), ("get_weather", {"city": "Porto, PT"})]),
]


def _pieces(text):
    return [text[at : at + 6] for at in range(0, len(text), 6)]


def _interleave(lanes):
    return [item for item in chain.from_iterable(zip_longest(*lanes)) if item is not None]


def _fragments(choice, index, name, arguments):
    yield {
        "index": index,
        "id": f"call_{choice}{index}",
        "type": "function",
        "function": {"name": name, "arguments": ""},
    }
    for piece in _pieces(json.dumps(arguments)):
        yield {"index": index, "function": {"arguments": piece}}


def _choice(index, thought, calls):
    lanes = [_fragments(index, at, *call) for at, call in enumerate(calls)]
    deltas = [{"role": "assistant"}, *({"reasoning_content": piece} for piece in _pieces(thought))]
    deltas += [{"tool_calls": [fragment]} for fragment in _interleave(reversed(lanes))]  # index 1 comes before 0
    yield from ({"index": index, "delta": delta, "finish_reason": None} for delta in deltas)
    yield {"index": index, "delta": {}, "finish_reason": "tool_calls"}


def chunks(n=2):
    head = {"id": "chatcmpl-demo", "object": "chat.completion.chunk", "created": 1760000000, "model": "demo-model"}
    choices = _interleave(_choice(index, *answer) for index, answer in enumerate(_ANSWERS[:n]))
    usage = {"prompt_tokens": 62, "completion_tokens": 48, "total_tokens": 110}
    return [*(head | {"choices": [choice]} for choice in choices), head | {"choices": [], "usage": usage}]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request, body = self.rfile.read(int(self.headers.get("content-length") or 0)), "{}"
        if streaming := self.path.endswith("/chat/completions"):
            events = [*map(json.dumps, chunks(json.loads(request).get("n") or 1)), "[DONE]"]
            body = "".join(f"data: {event}\n\n" for event in events)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if streaming else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_PUT = do_PATCH = do_POST

    def log_message(self, *args):
        pass


def start():
    """Start the server, and return its base URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/v1"
