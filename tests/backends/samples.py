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
    "gemini": Sample(
        "gemini",
        {"model": "m", "contents": [{"role": "user", "parts": [{"text": QUESTION}]}]},
        {
            "candidates": [{"content": {"role": "model", "parts": [{"text": ANSWER}]}, "finishReason": "STOP"}],
            "modelVersion": "models/m-1",
            "usageMetadata": {
                "promptTokenCount": 11,
                "candidatesTokenCount": 5,
                "thoughtsTokenCount": 2,
                "totalTokenCount": 18,
            },
        },
    ),
    "converse": Sample(
        "bedrock",
        {"modelId": "m", "messages": [{"role": "user", "content": [{"text": QUESTION}]}]},
        {
            "output": {"message": {"role": "assistant", "content": [{"text": ANSWER}]}},
            "stopReason": "end_turn",
            "usage": {"inputTokens": 8, "cacheReadInputTokens": 3, "outputTokens": 7, "totalTokens": 18},
        },
    ),
    "bedrock_text": Sample(
        "bedrock",
        {"modelId": "m", "prompt": QUESTION},
        {"generation": ANSWER, "stop_reason": "stop", "prompt_token_count": 11, "generation_token_count": 7},
    ),
    "ollama": Sample(
        "ollama",
        {"model": "m", "messages": _TURNS},
        {
            "model": "m-1",
            "message": {"role": "assistant", "content": ANSWER},
            "done": True,
            "prompt_eval_count": 11,
            "eval_count": 7,
            "total_duration": 5 * 10**9,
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

    inline = {"inlineData": {"mimeType": "image/png", "data": photo}}
    converse_image = {"image": {"format": "png", "source": {"bytes": photo}}}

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
        "gemini-request": ("gemini", {"contents": [{"parts": [inline]}]}, {}),
        "gemini-tool-result": ("gemini", {"contents": [{"parts": [{"functionResponse": {"response": inline}}]}]}, {}),
        "gemini-response": ("gemini", {}, {"candidates": [{"content": {"parts": [inline]}}]}),
        "converse-request": ("converse", {"messages": said(converse_image)}, {}),
        "converse-tool-result": ("converse", {"messages": said({"toolResult": {"content": [converse_image]}})}, {}),
        "ollama-request": ("ollama", {"messages": [{"role": "user", "images": [photo]}]}, {}),
        "assistants-request": ("assistants", {"additional_messages": said(chat_image)}, {}),
    }
