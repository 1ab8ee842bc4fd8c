"""Which sinks get a call."""

import openai
import pytest
import wrapt

import unstream

from ..support import sdks, wire
from ..support.sdks import LITELLM, OPENAI


class Backend(unstream.MemorySink):
    destination = "one backend"


@sdks.each()
@pytest.mark.parametrize("order", ["list", "track track", "instrument track", "track instrument"])
def test_the_later_of_two_sinks_for_one_backend_wins(server, instrument, sdk, order):
    earlier, later = Backend(), Backend()
    client = sdk.client(server.play(sdk.events(sdk.text)).url)
    for step, sink in zip(order.split(), [[earlier, later]] if order == "list" else [earlier, later], strict=True):
        if step == "instrument":
            instrument(sink)
        else:
            client = sdk.track(client, sink)
    list(sdk.create(client))
    assert (len(earlier.spans), len(later.spans)) == (0, 1)


def test_a_destination_is_read_for_each_call(server):
    earlier, later = Backend(), Backend()
    client = OPENAI.track(OPENAI.client(server.play(whole=wire.TEXT).url), [earlier, later])
    OPENAI.create(client, False)
    later.destination = "another backend"
    OPENAI.create(client, False)
    assert (len(earlier.spans), len(later.spans)) == (1, 2)


@pytest.mark.parametrize("method", ["start", "end"])
def test_the_call_that_a_sink_makes_goes_only_to_the_other_sinks(server, sink, instrument, method):
    script = server.play(whole=wire.TEXT)
    client, judge = OPENAI.client(script.url), unstream.MemorySink()
    setattr(judge, method, lambda span: OPENAI.create(client, False, model="judge"))
    instrument([judge, sink])
    OPENAI.create(client, False)
    assert (len(script.requests), sorted(span.input["model"] for span in sink.spans)) == (2, ["judge", "m"])


@pytest.mark.parametrize("outer", ["another client", "the same client", "the same tracked client", "litellm"])
def test_a_call_made_from_an_http_hook_gets_a_span_of_its_own(server, sink, instrument, outer):
    url, asked = server.play(whole=wire.TEXT).url, []

    def guard(request):
        if not asked:
            asked.append(request)
            OPENAI.create(client if "same" in outer else OPENAI.client(url), False, model="guard")

    client = OPENAI.client(url, http_client=openai.DefaultHttpxClient(event_hooks={"request": [guard]}))
    instrument(sink)
    if outer == "litellm":
        pytest.importorskip("litellm")
        LITELLM.create(LITELLM.client(url, client=client), False)
    else:
        OPENAI.create(OPENAI.track(client, sink) if "tracked" in outer else client, False)
    assert [span.input["model"].removeprefix("openai/") for span in sink.spans] == ["guard", "m"]


def test_instrument_is_not_passed_by_when_another_tracer_has_copied_the_method(server, sink, instrument, monkeypatch):
    client, original = OPENAI.client(server.play(OPENAI.events(wire.TEXT)).url), openai.OpenAI.request
    wrapped = wrapt.FunctionWrapper(original, lambda method, _, args, kwargs: method(*args, **kwargs))
    monkeypatch.setattr(openai.OpenAI, "request", wrapped)
    instrument(sink)
    list(OPENAI.create(client))
    openai.OpenAI.request = original  # This is how OpenInference removes itself.
    list(OPENAI.create(client))
    list(OPENAI.create(client))
    assert [span.output for span in sink.spans] == [wire.TEXT] * 3
