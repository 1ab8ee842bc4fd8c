"""The matrix of endings over Gemini, Bedrock and Ollama. Each runs untraced and then traced."""

import asyncio
import gc
import inspect

import pytest

from ..support import native_sdks
from ..support.collector import collect
from ..support.server import HOLD
from . import test_endings
from .test_endings import PART

#: These differ between releases or between requests, whether or not the client is traced.
_VOLATILE_HEADERS = ("amz-sdk-invocation-id", "x-amz-date", "authorization")


class App(test_endings.App):
    """A lazy stream sends its request at the first read, so the endings that come before a response read once."""

    async def open(self, *ending, timeout=10, **script):
        chunks, events = self.sdk.chunks(self.sdk.text), self.sdk.events(self.sdk.text)
        at = 1 + next(at for at, chunk in enumerate(chunks) if "'ld i'" in repr(chunk))
        if ending:
            ending = [each for each in ending if each != b": bye\n\n"]  # Only server-sent events have comments.
            events = [*events[:at], *ending, *(events[at:] if ending == [HOLD] else ())]
        self.script = self.server.play(events, **script)
        self.client = await self.sdk.connect(self.script.url, self.asynchronous, timeout)
        if self.sink:
            self.sdk.track(self.client, self.sink)
        opened = self.sdk.create(self.client, asynchronous=self.asynchronous)
        self.stream = await opened if self.asynchronous else opened
        self.seen.append((self.stream.__class__, inspect.isgenerator(self.stream), inspect.isasyncgen(self.stream)))
        if script and self.sdk.is_lazy:
            await self.next()

    async def next(self):
        """An event stream is no iterator, and each new loop over it resumes it."""
        return await anext(aiter(self.stream), None) if self.asynchronous else next(iter(self.stream), None)

    async def close(self):
        await self.stream.aclose() if self.asynchronous and self.sdk.is_lazy else self.stream.close()


def sent(app):
    return [
        (
            each.path,
            each.body,
            {name: value for name, value in each.headers.items() if name.lower() not in _VOLATILE_HEADERS},
        )
        for each in app.script.requests
    ]


@native_sdks.each()
@pytest.mark.parametrize(("name", "mode"), test_endings.MATRIX)
def test_ending(server, sink, sdk, name, mode):
    play, status, text, _ = test_endings.ENDINGS[name]
    gc.freeze()  # keeps each collection below off the SDKs' modules
    untraced, traced = (App(server, sdk, mode == "async", each) for each in (None, sink))

    async def main():
        await play(untraced)
        await play(traced)
        spans = list(sink.spans)
        for app in (untraced, traced):
            await sdk.disconnect(app.client)
        return spans

    spans = asyncio.run(main())
    assert traced.seen == untraced.seen
    assert sent(traced) == sent(untraced)
    if name == "dropped_unread" and sdk.is_lazy:
        assert spans == traced.script.requests == []
        return
    (span,) = spans
    assert (span.status, span.output and sdk.text_of(span.output)) == (status, text)
    assert type(span.error) is type(getattr(traced, "error", None))
    assert (span.status_message is None) == (status == "ok")
    assert span.start_time <= (span.first_chunk_time or span.start_time) <= span.end_time
    traced.stream = None
    collect()
    assert len(sink.spans) == 1


@native_sdks.each(*native_sdks.LAZY)
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_dropped_generator_ends_at_once(server, sink, sdk, mode):
    app = App(server, sdk, mode == "async", sink)

    async def main():
        await app.open(HOLD)
        await app.loop(until=PART)
        gc.disable()
        try:
            app.stream = None
            assert [span.status for span in sink.spans] == ["abandoned"]
        finally:
            gc.enable()
        await asyncio.sleep(0.02)
        await sdk.disconnect(app.client)

    asyncio.run(main())


@native_sdks.each()
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_streamed_call_is_traced_as_the_same_call_unstreamed(server, sink, sdk, asynchronous):
    async def call(script, stream):
        client = sdk.track(await sdk.connect(script.url, asynchronous), sink)
        result = sdk.create(client, stream, asynchronous)
        result = await result if asynchronous else result
        if stream:
            result = [chunk async for chunk in result] if asynchronous else list(result)
        await sdk.disconnect(client)
        return result

    asyncio.run(call(server.play(whole=sdk.tools), stream=False))
    chunks = asyncio.run(call(server.play(sdk.events(sdk.tools)), stream=True))
    whole, streamed = sink.spans
    for span in sink.spans:
        assert (span.status, span.provider, span.protocol, span.notes) == ("ok", sdk.provider, sdk.protocol, [])
        assert [span.usage[key] for key in ("prompt_tokens", "completion_tokens", "total_tokens")] == [11, 7, 18]
        assert span.input.get("model", span.input.get("modelId")) == "m"
    assert (whole.streamed, streamed.streamed, streamed.chunk_count) == (False, True, len(chunks))
    assert streamed.input | {"stream": None} == whole.input | {"stream": None}
    assert streamed.output == whole.output == sdk.tools
