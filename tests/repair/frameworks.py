"""Agent frameworks, each asked for the tool calls that its own streaming code makes of one response.

A driver is a coroutine function that takes a server's base URL, and returns each call's name and arguments.
"""

import json
from importlib import import_module

import unstream

from ..support.sdks import KEY, LITELLM, MESSAGES, OPENAI
from ..support.server import DONE
from ..support.wire import CASES

PROMPT = MESSAGES[0]["content"]


def functions(calls):
    return [(call.function.name, call.function.arguments) for call in calls or ()]


async def openai_helper(url):
    with OPENAI.client(url).chat.completions.stream(model="m", messages=MESSAGES) as stream:
        return functions(stream.get_final_completion().choices[0].message.tool_calls)


async def litellm_builder(url):
    chunks = list(LITELLM.create(LITELLM.client(url)))
    return functions(import_module("litellm").stream_chunk_builder(chunks).choices[0].message.tool_calls)


async def langchain(url):
    from langchain_openai import ChatOpenAI

    message = ChatOpenAI(model="m", base_url=url, api_key=KEY, streaming=True).invoke(PROMPT)
    return [(call["name"], call["args"]) for call in (*message.tool_calls, *message.invalid_tool_calls)]


async def openai_agents(url):
    import agents

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("m", OPENAI.client(url, True))
    arguments = None, PROMPT, agents.ModelSettings(), [], None, [], agents.ModelTracing.DISABLED
    *_, completed = [event async for event in model.stream_response(*arguments)]
    return [(item.name, item.arguments) for item in completed.response.output if item.type == "function_call"]


async def pydantic_ai(url):
    from pydantic_ai import ModelRequest, direct
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=OPENAI.client(url, True)))
    async with direct.model_request_stream(model, [ModelRequest.user_text_prompt(PROMPT)]) as response:
        async for _ in response:
            pass
    return [(part.tool_name, part.args) for part in response.get().tool_calls]


async def llama_index(url):
    from llama_index.core.llms import ChatMessage
    from llama_index.llms.openai_like import OpenAILike

    model = OpenAILike(model="m", is_chat_model=True, openai_client=OPENAI.client(url), api_key=KEY, max_retries=0)
    *_, last = model.stream_chat([ChatMessage(content=PROMPT)])
    selections = model.get_tool_calls_from_response(last, error_on_no_tool_call=False)
    return [(each.tool_name, each.tool_kwargs) for each in selections]


async def smolagents(url):
    from smolagents import models

    deltas = models.OpenAIModel("m", api_base=url, api_key=KEY).generate_stream(MESSAGES)
    return functions(models.agglomerate_stream_deltas(list(deltas)).tool_calls)


async def strands(url):
    from strands.event_loop import streaming
    from strands.models.openai import OpenAIModel

    model = OpenAIModel(client=OPENAI.client(url, True), model_id="m")
    events = streaming.process_stream(model.stream([{"role": "user", "content": [{"text": PROMPT}]}]))
    *_, last = [event async for event in events]
    _, message, *_ = last["stop"]
    return [(use["name"], use["input"]) for block in message["content"] if (use := block.get("toolUse"))]


#: Each framework by name, with the distribution that it needs and its driver.
FRAMEWORKS = {
    "LangChain": ("langchain-openai", langchain),
    "litellm's `stream_chunk_builder`": ("litellm", litellm_builder),
    "LlamaIndex": ("llama-index-llms-openai-like", llama_index),
    "OpenAI Agents SDK": ("openai-agents", openai_agents),
    "openai's `.stream()`": ("openai", openai_helper),
    "pydantic-ai": ("pydantic-ai-slim", pydantic_ai),
    "smolagents": ("smolagents", smolagents),
    "Strands": ("strands-agents", strands),
}


def comparable(calls):
    """Calls in any order, with their arguments parsed. No arguments are the same as `{}`."""
    parsed = [(name, json.loads(value or "{}") if isinstance(value, str) else value or {}) for name, value in calls]
    return sorted(json.dumps(call, sort_keys=True) for call in parsed)


def _right_calls(chunks):
    """The calls of a case, if it has one choice that ends with whole function calls."""
    choice, *others = unstream.aggregate(chunks)["choices"] or [{"finish_reason": None}]
    if others or choice["finish_reason"] in (None, "length"):
        return None
    calls = [call["function"] for call in choice["message"].get("tool_calls", ()) if "function" in call]
    return comparable((call["name"], call["arguments"]) for call in calls)


#: The cases that have right calls, by name.
RIGHT_CALLS = {name: calls for name, case in CASES.items() if (calls := _right_calls(case["chunks"]))}


async def outcomes(driver, server):
    """For each of these cases, whether the framework's calls were `right` or `wrong`, or it `raised`."""
    result = {}
    for name, expected in RIGHT_CALLS.items():
        try:
            calls = await driver(server.play([*CASES[name]["chunks"], DONE]).url)
        except Exception:
            result[name] = "raised"
            continue
        try:
            result[name] = "right" if comparable(calls) == expected else "wrong"
        except ValueError:  # The arguments are not JSON.
            result[name] = "wrong"
    return result
