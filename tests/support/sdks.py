"""Each real SDK behind one small interface, so that one test can drive them all."""

import ssl
from importlib import import_module
from importlib.util import find_spec

import pytest

import unstream

from . import wire
from .server import DONE

KEY = "sk-test-0123456789-secret"
MESSAGES = [{"role": "user", "content": "How is Porto?"}]
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used; spares each client the loading of certificates


class Chat:
    """An SDK with a generated client, on the chat protocol."""

    protocol = "chat"
    text, tools = wire.TEXT, wire.TOOLS
    raised_error = {"error": {"message": "overloaded", "type": "server_error"}}  # noqa: RUF012
    yielded_error = None

    def __init__(self, name, package, client_class, yielded_error=None):
        self.name, self.package, self.client_class = name, package, client_class
        self.provider = name.partition("-")[0]
        self.yielded_error = yielded_error

    def client(self, url, asynchronous=False, timeout=10, **options):
        sdk, prefix = import_module(self.package), "Async" if asynchronous else ""
        if self.name == "cerebras":
            options["warm_tcp_connection"] = False
        http = getattr(sdk, f"Default{prefix}HttpxClient")(verify=_TLS)
        options = {"api_key": KEY, "base_url": url, "max_retries": 0, "timeout": timeout, "http_client": http} | options
        return getattr(sdk, prefix + self.client_class)(**options)

    def track(self, client, sink, **options):
        return getattr(unstream, f"track_{self.provider}")(client, sink=sink, **options)

    def create(self, client, stream=True, asynchronous=False, **request):
        return client.chat.completions.create(**{"model": "m", "messages": MESSAGES, "stream": stream} | request)

    def events(self, whole):
        return [*wire.streamed(whole), DONE]

    def text_of(self, output):
        return output["choices"][0]["message"]["content"]

    def piece_in(self, chunk):
        delta = chunk.choices[0].delta if getattr(chunk, "choices", None) else None
        return (delta.get("content") if isinstance(delta, dict) else getattr(delta, "content", None)) or ""


class Responses(Chat):
    protocol = "responses"
    text = wire.response(wire.text_item("It is mild in Porto."))
    tools = wire.response(wire.text_item("Looking it up."), *map(wire.call_item, wire.CALLS))

    def create(self, client, stream=True, asynchronous=False, **request):
        return client.responses.create(**{"model": "m", "input": MESSAGES, "stream": stream} | request)

    def events(self, whole):
        return wire.response_events(whole)

    def text_of(self, output):
        return output["output"][0]["content"][0]["text"]

    def piece_in(self, event):
        return event.delta if event.type == "response.output_text.delta" else ""


class Anthropic(Chat):
    protocol = "anthropic"
    text = wire.message({"type": "text", "text": "It is mild in Porto."})
    tools = wire.message({"type": "text", "text": "Looking it up."}, *map(wire.use_block, wire.CALLS))
    raised_error = {"type": "error", "error": {"type": "overloaded_error", "message": "overloaded"}}  # noqa: RUF012

    def create(self, client, stream=True, asynchronous=False, **request):
        return client.messages.create(
            **{"model": "m", "max_tokens": 9, "messages": MESSAGES, "stream": stream} | request
        )

    def events(self, whole):
        return wire.message_events(whole)

    def text_of(self, output):
        return output["content"][0]["text"]

    def piece_in(self, event):
        return getattr(event.delta, "text", "") if event.type == "content_block_delta" else ""


class Mistral(Chat):
    # Its types drop the fields that they do not declare.
    text, tools = ({k: v for k, v in whole.items() if k != "system_fingerprint"} for whole in (wire.TEXT, wire.TOOLS))

    def client(self, url, asynchronous=False, timeout=10, **options):
        module = import_module("mistralai.client")
        client_class = getattr(module, "Mistral", None) or import_module("mistralai").Mistral
        return client_class(**{"api_key": KEY, "server_url": url, "timeout_ms": int(timeout * 1000)} | options)

    def create(self, client, stream=True, asynchronous=False, **request):
        method = getattr(client.chat, ("stream" if stream else "complete") + ("_async" if asynchronous else ""))
        return method(**{"model": "m", "messages": MESSAGES} | request)

    def events(self, whole):
        return [*wire.streamed(whole, name_on_each=True), DONE]

    def piece_in(self, event):
        return super().piece_in(event.data)


class LiteLLM(Chat):
    """litellm has no client, so a function and its settings stand for one."""

    def client(self, url, asynchronous=False, timeout=10, **options):
        litellm = import_module("litellm")
        litellm.suppress_debug_info = True
        settings = {"model": "openai/m", "api_base": url, "api_key": KEY, "timeout": timeout, "max_retries": 0}
        return litellm.acompletion if asynchronous else litellm.completion, settings | options

    def track(self, client, sink, **options):
        return unstream.track_litellm(client[0], sink=sink, **options), client[1]

    def create(self, client, stream=True, asynchronous=False, **request):
        return client[0](**client[1] | {"messages": MESSAGES, "stream": stream} | request)


_FLAT_ERROR = {"type": "error", "code": "server_error", "message": "overloaded"}
OPENAI = Chat("openai", "openai", "OpenAI", _FLAT_ERROR)
RESPONSES = Responses("openai-responses", "openai", "OpenAI", _FLAT_ERROR)
GROQ = Chat("groq", "groq", "Groq", wire.chunk(x_groq={"error": "overloaded"}))
CEREBRAS = Chat("cerebras", "cerebras.cloud.sdk", "Cerebras")
ANTHROPIC = Anthropic("anthropic", "anthropic", "Anthropic")
MISTRAL = Mistral("mistral", "mistralai", None, wire.chunk(finish="error"))
LITELLM = LiteLLM("litellm", "litellm", None)

ALL = (OPENAI, RESPONSES, GROQ, CEREBRAS, ANTHROPIC, MISTRAL, LITELLM)
GENERATED = (OPENAI, RESPONSES, GROQ, CEREBRAS, ANTHROPIC)


def needs(package):
    return pytest.mark.skipif(find_spec(package) is None, reason=f"{package} is not installed")


def each(*sdks):
    """Parametrises `sdk`."""
    params = [pytest.param(sdk, id=sdk.name, marks=needs(sdk.package.partition(".")[0])) for sdk in sdks or ALL]
    return pytest.mark.parametrize("sdk", params)
