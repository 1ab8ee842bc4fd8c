"""One call, from its request to exactly one span. Nothing here knows a vendor or a backend.

A hooked SDK method runs through `tracer.py` or `async_tracer.py`. The vendor's `Adapter` describes the call as a
`Request` (`adapter.py`), the user's `Options` say which sinks get it (`options.py`), and a `Recording` starts the span
(`recording.py`). When the SDK returns, the adapter attaches the recording to the result. For a stream that means a tap,
which sees each chunk as the application reads it (`feed.py`, `taps.py`), and a watch on the HTTP response (`http.py`).
The first ending decides the status (`ending.py`), and the span is redacted (`redact.py`) on its way to the sinks.
"""
