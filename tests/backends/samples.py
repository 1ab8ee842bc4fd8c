"""One whole call in each protocol. All ask about Porto, get the same answer, and use 11 tokens in and 7 out."""

from typing import NamedTuple

from ..support import wire

QUESTION, ANSWER = "How is Porto?", "It is mild in Porto."
_TURNS = [{"role": "user", "content": QUESTION}]


class Sample(NamedTuple):
    provider: str
    request: dict
    response: dict


SAMPLES = {
    "chat": Sample("openai", {"model": "m", "messages": _TURNS}, wire.TEXT),
    "completions": Sample(
        "openai", {"model": "m", "prompt": QUESTION}, wire.legacy(ANSWER, "stop") | {"usage": wire.USAGE}
    ),
    "responses": Sample("openai", {"model": "m", "input": QUESTION}, wire.response(wire.text_item(ANSWER))),
    "anthropic": Sample(
        "anthropic", {"model": "m", "messages": _TURNS}, wire.message({"type": "text", "text": ANSWER})
    ),
    "assistants": Sample(
        "openai",
        {"model": "m", "assistant_id": "asst_1", "additional_messages": _TURNS},
        {
            "model": "m-1",
            "status": "completed",
            "messages": [{"role": "assistant", "content": [{"type": "text", "text": {"value": ANSWER}}]}],
            "usage": wire.USAGE,
        },
    ),
    "embeddings": Sample(
        "openai",
        {"model": "m", "input": QUESTION},
        {"model": "m-1", "dimensions": 3, "count": 1, "usage": {"prompt_tokens": 11, "total_tokens": 11}},
    ),
}


def with_photo(photo):
    """For each place where a PNG can be: a protocol, and what to lay over its sample's request and response."""
    url = f"data:image/png;base64,{photo}"
    block = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": photo}}
    chat_image, image = {"type": "image_url", "image_url": {"url": url}}, {"type": "input_image", "image_url": url}
    generated = {"type": "image_generation_call", "id": "ig_1", "output_format": "png", "result": photo}
    screenshot = {
        "type": "computer_call_output",
        "call_id": "c",
        "output": {"type": "computer_screenshot", "image_url": url},
    }

    def said(*content, role="user"):
        return [{"role": role, "content": list(content)}]

    return {
        "chat-request": ("chat", {"messages": _TURNS + said(chat_image), "tools": [{"type": "web_search"}]}, {}),
        "chat-tool-result": ("chat", {"messages": said(chat_image, role="tool")}, {}),
        "chat-response": ("chat", {}, wire.completion({"role": "assistant", "images": [chat_image]})),
        "responses-request": ("responses", {"input": said(image)}, {}),
        "responses-screenshot": ("responses", {"input": [screenshot]}, {}),
        "responses-generated": ("responses", {}, {"output": [generated]}),
        "responses-generated-earlier": ("responses", {"input": [generated]}, {}),
        "anthropic-request": ("anthropic", {"messages": said(block)}, {}),
        "anthropic-tool-result": ("anthropic", {"messages": said({"type": "tool_result", "content": [block]})}, {}),
        "assistants-request": ("assistants", {"additional_messages": said(chat_image)}, {}),
    }
