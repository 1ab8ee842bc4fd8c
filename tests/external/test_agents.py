"""An agent's tokens are summed once, whether or not its framework traces the model calls too.

Each agent makes two calls, one that asks for a tool and one that answers. The total is that of a backend which sums
the spans of model calls, as Phoenix does.
"""

import asyncio
from contextlib import contextmanager, nullcontext

import pytest

import unstream

from ..support import backends, wire
from ..support.sdks import KEY, OPENAI

pytestmark = pytest.mark.frameworks
QUESTION, ANSWER = "How is Porto?", "It is mild in Porto."
TRUE_TOTAL = 2 * wire.USAGE["prompt_tokens"]


def weather(city: str) -> str:
    """The weather in a city."""
    return "mild"


def model_url(server):
    def events(request):
        answered = request["messages"][-1]["role"] == "tool"
        return OPENAI.events(
            wire.TEXT if answered else wire.completion({"role": "assistant", "tool_calls": wire.CALLS[:1]})
        )

    return server.play(events).url


@contextmanager
def openinference(module, name, provider):
    """Runs a block under one of OpenInference's instrumentors, if there is a provider to send to."""
    instrumentor = getattr(pytest.importorskip(f"openinference.instrumentation.{module}"), name)()
    if provider:
        instrumentor.instrument(tracer_provider=provider)
    try:
        yield
    finally:
        if provider:
            instrumentor.uninstrument()


def agents_sdk(url, provider, processors=()):
    agents = pytest.importorskip("agents")
    model = agents.OpenAIChatCompletionsModel("m", OPENAI.client(url, asynchronous=True))
    agent = agents.Agent("forecaster", model=model, tools=[agents.function_tool(weather)])

    async def run():
        result = agents.Runner.run_streamed(agent, QUESTION)
        async for _ in result.stream_events():
            pass
        return result.final_output

    agents.set_trace_processors(list(processors))  # The default one sends to OpenAI.
    agents.set_tracing_disabled(not (provider or processors))
    with openinference("openai_agents", "OpenAIAgentsInstrumentor", provider):
        return asyncio.run(run())


def pydantic_ai(url, provider):
    framework = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    agent = framework.Agent(OpenAIChatModel("m", provider=OpenAIProvider(base_url=url, api_key=KEY)), tools=[weather])

    async def run():
        async with agent.run_stream(QUESTION) as result:
            return await result.get_output()

    framework.Agent.instrument_all(bool(provider) and framework.InstrumentationSettings(tracer_provider=provider))
    try:
        return asyncio.run(run())
    finally:
        framework.Agent.instrument_all(False)


def strands(url, provider):
    framework = pytest.importorskip("strands")
    from opentelemetry.trace import NoOpTracer
    from strands.models.openai import OpenAIModel
    from strands.telemetry import get_tracer

    # Strands sends to the global provider, which a test cannot set and then take back.
    get_tracer().tracer = provider.get_tracer("strands.telemetry.tracer") if provider else NoOpTracer()
    model = OpenAIModel(client_args={"base_url": url, "api_key": KEY}, model_id="m")
    return str(framework.Agent(model, tools=[framework.tool(weather)], callback_handler=None)(QUESTION)).strip()


def run_graph(url, callbacks=(), asynchronous=False):
    pytest.importorskip("langgraph")
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    graph = create_agent(ChatOpenAI(model="m", base_url=url, api_key=KEY, streaming=True, stream_usage=True), [weather])
    arguments = {"messages": [("user", QUESTION)]}, {"callbacks": list(callbacks)}
    state = asyncio.run(graph.ainvoke(*arguments)) if asynchronous else graph.invoke(*arguments)
    return state["messages"][-1].content


def langgraph(url, provider):
    with openinference("langchain", "LangChainInstrumentor", provider):
        return run_graph(url)


@contextmanager
def instrumented(sink):
    unstream.instrument(sink)
    try:
        yield
    finally:
        unstream.uninstrument()


def total_of(spans):
    def count(span):
        is_model_call = span.fields.get("gen_ai.operation.name", "chat") == "chat"
        is_model_call &= span.fields.get("openinference.span.kind", "LLM") == "LLM"
        counts = (
            span.input_tokens,
            span.fields.get("gen_ai.usage.input_tokens"),
            span.fields.get("llm.token_count.prompt"),
        )
        return next(filter(None, counts), 0) if is_model_call else 0

    return sum(map(count, spans))


def our_statuses(spans):
    return [span.status for span in spans if span.status not in (None, "None")]


@backends.each(backends.OTel, backends.Langfuse)
@pytest.mark.parametrize(
    ("run", "framework_traces"),
    [*((run, traces) for run in (agents_sdk, pydantic_ai, strands) for traces in (False, True)), (langgraph, False)],
)
def test_the_total(server, backend, run, framework_traces):
    with instrumented(backend.sink):
        assert run(model_url(server), backend.provider if framework_traces else None) == ANSWER
    spans = backend.spans()
    assert (our_statuses(spans), len(spans) > 2, total_of(spans)) == (["ok", "ok"], framework_traces, TRUE_TOTAL)


@backends.each(backends.Opik)
def test_the_total_beside_opiks_processor_for_the_agents_sdk(server, backend):
    pytest.importorskip("agents")
    from opik.integrations.openai.agents import OpikTracingProcessor

    with instrumented(backend.sink):
        agents_sdk(model_url(server), None, [OpikTracingProcessor()])
    spans = backend.spans()
    assert (our_statuses(spans), len(spans) > 2, total_of(spans)) == (["ok", "ok"], True, TRUE_TOTAL)


def callback_handler(backend):
    pytest.importorskip("langchain")
    if isinstance(backend, backends.Opik):
        from opik.integrations.langchain import OpikTracer

        return OpikTracer()
    from langfuse.langchain import CallbackHandler

    return CallbackHandler()


@pytest.mark.parametrize(
    ("backend", "asynchronous"),
    [(backends.Opik, False), (backends.Opik, True), (backends.Langfuse, False)],
    indirect=["backend"],
)
def test_the_total_beside_a_handler_whose_span_is_current(server, backend, asynchronous):
    with instrumented(backend.sink):
        run_graph(model_url(server), [callback_handler(backend)], asynchronous)
    spans = backend.spans()
    assert (our_statuses(spans), len(spans) > 2, total_of(spans)) == (["ok", "ok"], True, TRUE_TOTAL)


@backends.each(backends.OTel, backends.Langfuse)
@pytest.mark.parametrize("follow_the_recipe", [False, True])
def test_the_recipe_for_a_handler_whose_span_cannot_be_seen(server, backend, follow_the_recipe):
    with instrumented(backend.sink), unstream.suppress() if follow_the_recipe else nullcontext():
        if isinstance(backend, backends.Langfuse):
            run_graph(model_url(server), [callback_handler(backend)], asynchronous=True)
        else:
            langgraph(model_url(server), backend.provider)
    assert total_of(backend.spans()) == (TRUE_TOTAL if follow_the_recipe else 2 * TRUE_TOTAL)
