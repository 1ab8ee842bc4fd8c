"""What a vendor is: where its calls can be hooked, on one client or in the whole process."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from inspect import iscoroutinefunction
from typing import Any

from .._diagnostics import warn_missing
from .._patching import Wrapper
from .._plain import Json
from .._tracing import open_calls
from .._tracing.call import Call
from .._tracing.taps import Hide, tap_stream
from .._tracing.tracer import Request, Tracer, trace, trace_async

UNTRACED = "such calls run untraced"

MakeRequest = Callable[[tuple[Any, ...], dict[str, Any], Any], Request]


class Hooked:
    """The tracer of one hooked object. Tracking it again changes the tracer and adds no hook."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer = tracer

    def wrapper(self, method: Any, make_request: MakeRequest) -> Wrapper:
        run = trace_async if iscoroutinefunction(method) else trace

        def traced(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return run(self.tracer, make_request(args, kwargs, instance), wrapped)

        return traced


#: Is given an owner, the name of one of its methods, and what makes a request of that method's arguments.
Hook = Callable[[Any, str, MakeRequest], None]


class Vendor:
    name: str
    package: str

    def hook_client(self, client: Any, hook: Hook) -> None:
        """Name the methods to hook on one client."""
        raise NotImplementedError

    def modules(self) -> Iterable[str]:
        """The modules in which `hook_module` finds something."""
        raise NotImplementedError

    def hook_module(self, module: Any, hook: Hook) -> None:
        """Name the methods and functions to hook for the whole process."""
        raise NotImplementedError

    def owns(self, client: Any) -> bool:
        return any(f"{kind.__module__}.".startswith(f"{self.package}.") for kind in client.__class__.__mro__)


def tap_or_give_up(call: Call, stream: Any, attribute: str, package: str, hide: Hide = None) -> bool:
    if hasattr(stream, attribute) and hasattr(stream, "response"):
        tap_stream(call, stream, attribute, hide)
        return True
    warn_missing(package, f"{type(stream).__name__}.{attribute}", UNTRACED)
    open_calls.claim(call)
    return False


def asking_for_usage(body: Mapping[str, Any]) -> Json | None:
    """The `stream_options` that add a usage report, unless the caller has decided that already."""
    options = body.get("stream_options") or {}
    return None if "include_usage" in options else {**options, "include_usage": True}
