"""Builders for what goes over the wire in the native protocols of Google, Amazon and Ollama."""

import base64
import json

from .wire import pieces

GEMINI_USAGE = {"promptTokenCount": 11, "candidatesTokenCount": 5, "thoughtsTokenCount": 2, "totalTokenCount": 18}
CONVERSE_USAGE = {"inputTokens": 8, "cacheReadInputTokens": 3, "outputTokens": 7, "totalTokens": 18}
METRICS = {"amazon-bedrock-invocationMetrics": {"inputTokenCount": 11, "outputTokenCount": 7}}


def gemini_chunk(*parts, **candidate):
    content = {"content": {"role": "model", "parts": list(parts)}} if parts else {}
    return {"candidates": [content | candidate], "modelVersion": "m-1", "responseId": "g1"}


def gemini(*parts):
    return gemini_chunk(*parts, finishReason="STOP") | {"usageMetadata": GEMINI_USAGE}


def gemini_chunks(whole):
    """Each text in pieces, with its signature last and on empty text, as Gemini 3 sends it."""
    chunks = []
    for part in whole["candidates"][0]["content"]["parts"]:
        if "text" not in part:
            chunks.append(gemini_chunk(part))
            continue
        unsigned = {key: value for key, value in part.items() if key != "thoughtSignature"}
        chunks += [gemini_chunk(unsigned | {"text": piece}) for piece in pieces(part["text"])]
        if "thoughtSignature" in part:
            chunks.append(gemini_chunk(part | {"text": ""}))
    return [*chunks, gemini({"text": ""})]


def converse(*blocks):
    reason = "tool_use" if blocks and "toolUse" in blocks[-1] else "end_turn"
    message = {"role": "assistant", "content": list(blocks)}
    return {"output": {"message": message}, "stopReason": reason, "usage": CONVERSE_USAGE, "metrics": {"latencyMs": 5}}


def converse_delta(index, **delta):
    return {"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}


def converse_events(whole):
    events = [{"messageStart": {"role": "assistant"}}]
    for index, block in enumerate(whole["output"]["message"]["content"]):
        if call := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            events.append({"contentBlockStart": {"contentBlockIndex": index, "start": start}})
            events += [converse_delta(index, toolUse={"input": piece}) for piece in pieces(json.dumps(call["input"]))]
        elif "reasoningContent" in block:
            thought = block["reasoningContent"]["reasoningText"]
            events += [converse_delta(index, reasoningContent={"text": piece}) for piece in pieces(thought["text"])]
            events.append(converse_delta(index, reasoningContent={"signature": thought["signature"]}))
        else:
            events += [converse_delta(index, text=piece) for piece in pieces(block["text"])]
        events.append({"contentBlockStop": {"contentBlockIndex": index}})
    metadata = {"usage": whole["usage"], "metrics": whole["metrics"]}
    return [*events, {"messageStop": {"stopReason": whole["stopReason"]}}, {"metadata": metadata}]


def invoked(bodies):
    """The events of InvokeModel that carry these chunks of a model's own protocol."""
    return [{"chunk": {"bytes": base64.b64encode(json.dumps(body).encode()).decode()}} for body in bodies]


def ollama(**message):
    ending = {"done": True, "done_reason": "stop", "prompt_eval_count": 11, "eval_count": 7}
    return {"model": "m-1", "message": {"role": "assistant", "content": ""} | message} | ending


def ollama_chunks(whole):
    message = whole["message"]
    deltas = [{key: piece} for key in ("thinking", "content") for piece in pieces(message.get(key, ""))]
    deltas += [{"tool_calls": [call]} for call in message.get("tool_calls", ())]
    return [*({"model": "m-1", "message": ollama(**delta)["message"], "done": False} for delta in deltas), ollama()]
