"""google-genai, boto3, aiobotocore and ollama behind the interface of `sdks.py`."""

import json
import ssl
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import pytest

import unstream

from ..capture.frames import event_frame, frame
from . import native, wire
from .sdks import KEY, MESSAGES

TEXT = "It is mild in Porto."
CONVERSE_MESSAGES = [{"role": "user", "content": [{"text": "How is Porto?"}]}]
CLAUDE_BODY = {"anthropic_version": "bedrock-2023-05-31", "max_tokens": 9, "messages": MESSAGES}
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used; spares each client the loading of certificates


class Native:
    """`chunks` gives the JSON of a stream, and `encode` the bytes in which one chunk travels."""

    yielded_error = None
    #: Whether a stream sends its request only at the first read.
    is_lazy = True

    def __init__(self, name):
        self.name = name

    def track(self, client, sink, **options):
        return getattr(unstream, f"track_{self.provider}")(client, sink=sink, **options)

    def events(self, whole):
        return [self.encode(chunk) for chunk in self.chunks(whole)]

    async def connect(self, url, asynchronous=False, timeout=10):
        return self.client(url, asynchronous, timeout)

    async def disconnect(self, client):
        pass


class Gemini(Native):
    provider = protocol = "gemini"
    package = "google.genai"
    text = native.gemini({"text": TEXT})
    tools = native.gemini(
        {"text": "Two lookups.", "thought": True},
        {"text": "Looking it up.", "thoughtSignature": "c2lnbmVk"},
        {"functionCall": {"name": "weather", "args": {"city": "Porto"}}},
        {"functionCall": {"name": "clock", "args": {"zone": "WET"}}},
    )
    raised_error = json.dumps({"error": {"code": 503, "message": "overloaded"}}, indent=2).encode() + b"\n"
    chunks = staticmethod(native.gemini_chunks)

    def client(self, url, asynchronous=False, timeout=10, **http_options):
        """On Vertex the async calls go through httpx, and otherwise through aiohttp if that is installed."""
        from google import genai

        http_options |= {"base_url": url, "timeout": int(timeout * 1000), "client_args": {"verify": _TLS}}
        http_options["async_client_args"] = {"verify": _TLS, "ssl": _TLS}
        if self is not VERTEX:
            return genai.Client(api_key=KEY, http_options=http_options)
        import httpx
        from google.oauth2.credentials import Credentials

        http_options |= {
            "httpx_client": httpx.Client(verify=_TLS),
            "httpx_async_client": httpx.AsyncClient(verify=_TLS),
        }
        place = {"project": "demo", "location": "europe-west1"}
        return genai.Client(vertexai=True, credentials=Credentials(KEY), http_options=http_options, **place)

    async def disconnect(self, client):
        await client.aio.aclose()

    def create(self, client, stream=True, asynchronous=False, **request):
        client = client.aio if asynchronous else client
        if self is GEMINI_CHAT:
            chat = client.chats.create(model="m")
            return (chat.send_message_stream if stream else chat.send_message)("How is Porto?", **request)
        method = client.models.generate_content_stream if stream else client.models.generate_content
        return method(**{"model": "m", "contents": "How is Porto?"} | request)

    def encode(self, chunk):
        return f"data: {json.dumps(chunk)}\r\n\r\n".encode()

    def text_of(self, output):
        return output["candidates"][0]["content"]["parts"][0]["text"]

    def piece_in(self, chunk):
        return chunk.text or ""


class Ollama(Native):
    provider = protocol = package = "ollama"
    text = native.ollama(content=TEXT)
    tools = native.ollama(
        content="Looking it up.",
        tool_calls=[
            {"function": {"name": "weather", "arguments": {"city": "Porto"}}},
            {"function": {"name": "clock", "arguments": {"zone": "WET"}}},
        ],
    )
    raised_error = b'{"error": "overloaded"}\n'
    chunks = staticmethod(native.ollama_chunks)

    def client(self, url, asynchronous=False, timeout=10):
        client_class = getattr(import_module("ollama"), "AsyncClient" if asynchronous else "Client")
        return client_class(url, timeout=timeout, headers={"authorization": f"Bearer {KEY}"}, verify=_TLS)

    def create(self, client, stream=True, asynchronous=False, **request):
        return client.chat(**{"model": "m", "messages": MESSAGES, "stream": stream} | request)

    def encode(self, chunk):
        return json.dumps(chunk).encode() + b"\n"

    def text_of(self, output):
        return output["message"]["content"]

    def piece_in(self, chunk):
        return chunk.message.content


@cache
def aws_session(package):
    """A session is slow to make, because it loads the models of the services."""
    return import_module(f"{package}.session").get_session()


def aws_client(package, url, service="bedrock-runtime", timeout=10, attempts=1):
    from botocore.config import Config

    config = Config(read_timeout=timeout, retries={"total_max_attempts": attempts})
    keys = {"aws_access_key_id": "made-up", "aws_secret_access_key": KEY, "region_name": "eu-west-1"}
    return aws_session(package).create_client(service, endpoint_url=url, config=config, **keys)


class Converse(Native):
    provider, protocol, package = "bedrock", "converse", "aiobotocore"
    is_lazy = False
    text = native.converse({"text": TEXT})
    tools = native.converse(
        {"text": "Looking it up."},
        {"toolUse": {"toolUseId": "call_a", "name": "weather", "input": {"city": "Porto"}}},
        {"toolUse": {"toolUseId": "call_b", "name": "clock", "input": {"zone": "WET"}}},
    ) | {"usage": {"inputTokens": 11, "outputTokens": 7, "totalTokens": 18}}  # The oldest botocore knows no cache.
    raised_error = frame(
        {":message-type": "exception", ":exception-type": "throttlingException"}, b'{"message": "overloaded"}'
    )
    chunks = staticmethod(native.converse_events)
    encode = staticmethod(event_frame)

    def client(self, url, asynchronous=False, timeout=10):
        return aws_client("botocore", url, timeout=timeout)

    async def connect(self, url, asynchronous=False, timeout=10):
        if asynchronous:
            return await aws_client("aiobotocore", url, timeout=timeout).__aenter__()
        return self.client(url, timeout=timeout)

    async def disconnect(self, client):
        if closing := client.close():
            await closing

    def create(self, client, stream=True, asynchronous=False, **request):
        request = {"modelId": "m", "messages": CONVERSE_MESSAGES} | request
        return _member(client.converse_stream(**request), "stream") if stream else client.converse(**request)

    def text_of(self, output):
        return output["output"]["message"]["content"][0]["text"]

    def piece_in(self, event):
        return event.get("contentBlockDelta", {}).get("delta", {}).get("text", "")


class Invoke(Converse):
    """InvokeModel, with a Claude model in it."""

    protocol = "anthropic"
    text = wire.message({"type": "text", "text": TEXT})
    tools = wire.message({"type": "text", "text": "Looking it up."}, *map(wire.use_block, wire.CALLS))
    chunks = staticmethod(wire.message_events)

    def encode(self, chunk):
        return event_frame(*native.invoked([chunk]))

    def create(self, client, stream=True, asynchronous=False, **request):
        request = {"modelId": "m", "body": json.dumps(CLAUDE_BODY)} | request
        if stream:
            return _member(client.invoke_model_with_response_stream(**request), "body")
        response = client.invoke_model(**request)

        async def read():
            return await (await response)["body"].read()

        return read() if asynchronous else response["body"].read()

    def text_of(self, output):
        return output["content"][0]["text"]

    def piece_in(self, event):
        return json.loads(event["chunk"]["bytes"]).get("delta", {}).get("text", "")


def _member(response, key):
    async def awaited():
        return (await response)[key]

    return response[key] if type(response) is dict else awaited()


GEMINI, GEMINI_CHAT, VERTEX = Gemini("gemini"), Gemini("gemini-chat"), Gemini("vertex")
OLLAMA, CONVERSE, INVOKE = Ollama("ollama"), Converse("converse"), Invoke("invoke")

ALL = (GEMINI, GEMINI_CHAT, VERTEX, OLLAMA, CONVERSE, INVOKE)
LAZY = tuple(sdk for sdk in ALL if sdk.is_lazy)


def needs(package):
    is_installed = find_spec(package.partition(".")[0]) and find_spec(package)
    return pytest.mark.skipif(not is_installed, reason=f"{package} is not installed")


def each(*sdks):
    """Parametrises `sdk`."""
    params = [pytest.param(sdk, id=sdk.name, marks=needs(sdk.package)) for sdk in sdks or ALL]
    return pytest.mark.parametrize("sdk", params)
