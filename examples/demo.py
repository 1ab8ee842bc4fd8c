"""Stream two choices with parallel tool calls through the openai client, and show the span."""

import argparse
import json
import os
import sys

import demo_server
import openai

import unstream

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--base-url", help="a real server, with its key in OPENAI_API_KEY (default: a demo server)")
parser.add_argument("--model", default=demo_server.REQUEST["model"])
arguments = parser.parse_args()
url = arguments.base_url

memory = unstream.MemorySink()
client = openai.OpenAI(
    base_url=url or demo_server.start(), api_key=(url and os.environ.get("OPENAI_API_KEY")) or "none"
)
unstream.track_openai(client, sink=[unstream.ConsoleSink(), memory], include_usage=True)

try:
    for _chunk in client.chat.completions.create(**demo_server.REQUEST | {"model": arguments.model}, stream=True):
        pass  # the application reads its stream as it always has
except openai.APIError:
    pass  # the span has it

(span,) = memory.spans
print(json.dumps(span.output, indent=2))
if span.status != "ok":
    sys.exit(f"The call failed: {span.status_message!r}")
