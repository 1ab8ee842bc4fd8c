"""One matrix of endings over every SDK, sync and async.

Each ending runs untraced and then traced. The application and the server must see the same both times.
"""

import asyncio
import gc
import inspect
import signal
import threading
from contextlib import contextmanager

import pytest

from ..support import sdks
from ..support.collector import collect
from ..support.server import CUT, DONE, HOLD

PART = "It is mild i"
WHOLE = "It is mild in Porto."
ENDINGS = {}


class App:
    """Drives a sync or an async client from a coroutine, and notes what it sees."""

    def __init__(self, server, sdk, asynchronous, sink):
        self.server, self.sdk, self.asynchronous, self.sink = server, sdk, asynchronous, sink
        self.seen, self.text, self.stream = [], "", None

    async def open(self, *ending, timeout=10, **script):
        """Open a stream that gives the whole text or, with `ending`, a part and then that."""
        events = self.sdk.events(self.sdk.text)
        at = 1 + next(at for at, event in enumerate(events) if "'ld i'" in repr(event))
        if ending:
            events = [*events[:at], *ending, *(events[at:] if ending == (HOLD,) else ())]
        self.script = self.server.play(events, **script)
        self.client = self.sdk.client(self.script.url, self.asynchronous, timeout)
        if self.sink:
            self.client = self.sdk.track(self.client, self.sink)
        opened = self.sdk.create(self.client, asynchronous=self.asynchronous)
        self.stream = await opened if self.asynchronous else opened
        self.seen.append(self.stream.__class__)

    def take(self, chunk):
        self.text += self.sdk.piece_in(chunk)
        self.seen.append((type(chunk), self.text))

    async def loop(self, until=None):
        if not self.asynchronous:
            return self.loop_sync(until)
        async for chunk in self.stream:
            self.take(chunk)
            if self.text == until:
                break

    def loop_sync(self, until=None):
        for chunk in self.stream:
            self.take(chunk)
            if self.text == until:
                break

    async def next(self):
        return await anext(self.stream, None) if self.asynchronous else next(self.stream, None)

    async def close(self):
        if self.sdk is sdks.LITELLM:
            if not hasattr(self.stream, "aclose"):
                pytest.skip("this release of litellm cannot close a stream")
            await self.stream.aclose()
        elif self.asynchronous:
            await self.stream.__aexit__(None, None, None)
        else:
            self.stream.__exit__(None, None, None)

    async def drop(self):
        self.stream = None
        for _ in range(3):  # an async generator takes a turn of the loop to let go
            collect()
            await asyncio.sleep(0.005)

    @contextmanager
    def raising(self, kind=Exception):
        with pytest.raises(kind) as caught:
            yield
        self.error = caught.value
        self.seen.append(type(caught.value))

    @contextmanager
    def raising_or_not(self):
        """For an ending that only some releases notice."""
        try:
            yield
        except Exception as error:
            self.error = error
            self.seen.append(type(error))


def ending(status, text, only=None):
    def register(function):
        ENDINGS[function.__name__] = (function, status, text, only)
        return function

    return register


@ending("ok", WHOLE)
async def for_loop(app):
    await app.open()
    await app.loop()


@ending("ok", WHOLE)
async def next_by_hand(app):
    await app.open()
    while chunk := await app.next():
        app.take(chunk)
    app.seen.append(await app.next())


@ending("ok", WHOLE)
async def break_then_resume(app):
    await app.open()
    await app.loop(until=PART)
    assert not (app.sink and app.sink.spans)
    await app.loop()


@ending("ok", WHOLE)
async def no_read_ahead(app):
    await app.open(HOLD, timeout=3)
    await app.loop(until=PART)
    app.script.release.set()
    await app.loop()


@ending("ok", WHOLE, only="sync")
async def other_thread(app):
    await app.open()
    reader = threading.Thread(target=app.loop_sync)
    reader.start()
    reader.join()


@ending("cancelled", PART)
async def closed(app):
    await app.open(HOLD)
    await app.loop(until=PART)
    await app.close()
    await app.close()


@ending("abandoned", PART)
async def dropped(app):
    await app.open(HOLD)
    await app.loop(until=PART)
    await app.drop()


@ending("abandoned", None)
async def dropped_unread(app):
    await app.open(HOLD)
    await app.drop()


@ending("error", PART)
async def connection_cut(app):
    await app.open(CUT)
    with app.raising_or_not() if app.sdk is sdks.LITELLM else app.raising():
        await app.loop()


@ending("error", PART)
async def read_timeout(app):
    await app.open(HOLD, timeout=0.5)
    with app.raising():
        await app.loop()


@ending("error", PART)
async def error_raised(app):
    await app.open(app.sdk.raised_error)
    with app.raising():
        await app.loop()


@ending("error", PART)
async def error_yielded(app):
    if not app.sdk.yielded_error:
        pytest.skip("this SDK raises every error")
    await app.open(app.sdk.yielded_error)
    await app.loop()


@ending("error", PART)
async def body_ends_early(app):
    await app.open(DONE if app.sdk.protocol == "chat" else b": bye\n\n")
    with app.raising_or_not():
        await app.loop()


@ending("error", None)
async def http_error(app):
    with app.raising():
        await app.open(status=500, whole={"error": {"message": "down"}})


@ending("cancelled", PART, only="async")
async def task_cancelled(app):
    await app.open(HOLD)
    await app.loop(until=PART)
    reader = asyncio.ensure_future(app.loop())
    await asyncio.sleep(0.02)
    reader.cancel()
    with app.raising(asyncio.CancelledError):
        await reader


@ending("cancelled", None, only="async")
async def cancelled_before_the_headers(app):
    opening = asyncio.ensure_future(app.open(status=204, whole=HOLD))
    while not (opening.done() or (hasattr(app, "script") and app.script.requests)):
        await asyncio.sleep(0.01)
    opening.cancel()
    with app.raising(asyncio.CancelledError):
        await opening


@ending("cancelled", PART, only="sync")
async def keyboard_interrupt(app):
    await app.open(HOLD)
    await app.loop(until=PART)
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with app.raising(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        app.loop_sync()
    signal.signal(signal.SIGALRM, before)


MATRIX = [(name, mode) for name, (*_, only) in ENDINGS.items() for mode in ("sync", "async") if only in (None, mode)]


def sent(app):
    (request,) = app.script.requests
    return request.path, request.body, request.headers


@sdks.each()
@pytest.mark.parametrize(("name", "mode"), MATRIX)
def test_ending(server, sink, sdk, name, mode):
    play, status, text, _ = ENDINGS[name]
    gc.freeze()  # keeps each collection below off the SDKs' modules
    untraced, traced = (App(server, sdk, mode == "async", each) for each in (None, sink))

    async def main():
        await play(untraced)
        await play(traced)
        return list(sink.spans)

    (span,) = asyncio.run(main())
    assert traced.seen == untraced.seen
    assert sent(traced) == sent(untraced)
    assert (span.status, span.output and sdk.text_of(span.output)) == (status, text)
    assert type(span.error) is type(getattr(traced, "error", None))
    assert (span.status_message is None) == (status == "ok")
    assert span.start_time <= (span.first_chunk_time or span.start_time) <= span.end_time
    traced.stream = None
    collect()
    assert len(sink.spans) == 1


@sdks.each(*sdks.GENERATED)  # mistralai and litellm need asyncio
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_trio_cancellation(server, sink, sdk):
    trio = pytest.importorskip("trio")
    app = App(server, sdk, True, sink)

    async def main():
        await app.open(HOLD)
        await app.loop(until=PART)
        with trio.move_on_after(0.05):
            await app.loop()

    trio.run(main)
    (span,) = sink.spans
    assert (span.status, sdk.text_of(span.output), type(span.error)) == ("cancelled", PART, trio.Cancelled)


@sdks.each()
@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_streamed_call_is_traced_as_the_same_call_unstreamed(server, sink, sdk, asynchronous):
    script = server.play(sdk.events(sdk.tools), sdk.tools)
    client = sdk.track(sdk.client(script.url, asynchronous), sink)

    async def main():
        whole = sdk.create(client, stream=False, asynchronous=asynchronous)
        stream = sdk.create(client, asynchronous=asynchronous)
        if inspect.isawaitable(whole):
            await whole
            return [chunk async for chunk in await stream]
        return list(stream)

    chunks = asyncio.run(main())
    whole, streamed = sink.spans
    for span in sink.spans:
        assert (span.status, span.provider, span.protocol, span.notes) == ("ok", sdk.provider, sdk.protocol, [])
        assert [span.usage[key] for key in ("prompt_tokens", "completion_tokens", "total_tokens")] == [11, 7, 18]
    assert (whole.streamed, streamed.streamed, streamed.chunk_count) == (False, True, len(chunks))
    # mistralai has a method of its own for streams, and so no `stream` argument.
    assert streamed.input == whole.input | ({} if sdk is sdks.MISTRAL else {"stream": True})
    if sdk is sdks.LITELLM:  # it rewrites the envelope in its own way for each
        assert sdks.wire.calls_of(streamed.output) == sdks.wire.calls_of(whole.output)
    else:
        assert streamed.output == whole.output == sdk.tools
