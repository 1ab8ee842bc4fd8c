"""What a vendor is: where its calls can be hooked, on one client or in the whole process."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .._diagnostics import warn_missing
from .._plain import Json
from .._tracing.adapter import Adapter
from .._tracing.http import ResponseTap
from .._tracing.recording import Recording

UNTRACED = "such calls run untraced"

#: Hooks a method or function, given its owner, its name and the adapter that reads its calls.
Hook = Callable[[Any, str, Adapter], None]


class Vendor(ABC):
    """One SDK. It names the methods to hook, and gives each an `Adapter`. It never imports the SDK."""

    #: The value of `Span.provider`, and the end of the name of the `track_*` function.
    name: str
    #: The package in which the client classes are defined.
    package: str
    #: The client's methods that return a new client, which is then tracked too.
    copy_methods: tuple[str, ...] = ()

    @abstractmethod
    def hook_client(self, client: Any, hook: Hook) -> None:
        """Name the methods to hook on one client."""

    def modules(self) -> Iterable[str]:
        """The modules to give to `hook_module` once the application has imported them."""
        return [self.package]

    @abstractmethod
    def hook_module(self, module: Any, hook: Hook) -> None:
        """Name the methods and functions to hook for the whole process."""

    def function_adapter(self, function: Callable[..., Any]) -> Adapter | None:
        """The adapter for a function that is tracked in place of a client, if this SDK has such functions."""
        return None

    def owns(self, client: Any) -> bool:
        return any(f"{kind.__module__}.".startswith(f"{self.package}.") for kind in client.__class__.__mro__)


def tap_http_stream(recording: Recording, stream: Any, attribute: str, package: str) -> None:
    """Tap a stream that has an httpx `response`, and its iterator in `attribute`."""
    if hasattr(stream, attribute) and hasattr(stream, "response"):
        ResponseTap(recording, stream.response).tap_stream(stream, attribute)
    else:
        warn_missing(package, f"{type(stream).__name__}.{attribute}", "the spans of such streams have no output")
        recording.lost()


def asking_for_usage(body: Mapping[str, Any]) -> Json | None:
    """The `stream_options` that add a usage report, unless the caller has decided that already."""
    options = body.get("stream_options") or {}
    return None if "include_usage" in options else {**options, "include_usage": True}


def text_values(**values: Any) -> dict[str, str]:
    """The values that are given, for `Span.deployment`."""
    return {name: value for name, value in values.items() if value and isinstance(value, str)}
