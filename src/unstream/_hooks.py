"""Puts a vendor's hooks in place: on one client, around one function, or in the whole process."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeVar, cast

import wrapt

from ._diagnostics import log_fault, warn_missing
from ._patching import Patches, override
from ._sinks.console import ConsoleSink
from ._span import Sink
from ._tracing.tracer import Tracer
from ._vendors import LITELLM, VENDORS, seams
from ._vendors.base import UNTRACED, Hooked, MakeRequest, Vendor
from ._vendors.litellm import requests_of

T = TypeVar("T")
Sinks = Sink | Iterable[Sink] | None

_HOOKED = "_unstream"
_lock = threading.RLock()


def make_tracer(sink: Sinks, include_usage: bool, *extensions: Callable[[Any], None]) -> Tracer:
    given: Any = ConsoleSink() if sink is None else sink
    sinks = list(given) if isinstance(given, Iterable) and not hasattr(given, "end") else [given]
    for each in sinks:
        if isinstance(each, type) or not (hasattr(each, "start") and hasattr(each, "end")):
            raise TypeError(f"a sink is an object with start(span) and end(span); got {each!r}")
    return Tracer(tuple({id(each): each for each in sinks}.values()), include_usage, extensions)


def track(vendor: Vendor, client: T, tracer: Tracer) -> T:
    """Hook `client` in place. Tracking it again adds the sinks that it does not have yet."""
    if vendor is LITELLM and callable(client) and not isinstance(client, type):
        return cast(T, _track_function(client, tracer))
    if isinstance(client, type) or not vendor.owns(client):
        other = next((each.name for each in VENDORS if each.owns(client)), None)
        hint = f"; use track_{other}" if other else ""
        raise TypeError(f"track_{vendor.name} needs a client of {vendor.package}, got {type(client).__name__}{hint}")
    with _lock:
        hooked: Hooked | None = vars(client).get(_HOOKED)
        applied = hooked.tracer.extensions if hooked else ()
        if hooked:
            hooked.tracer = hooked.tracer.joined(tracer)
        else:
            hooked = Hooked(tracer)
            if not _hook_client(vendor, client, hooked):
                return client
        for extension in tracer.extensions:
            if extension not in applied:
                extension(client)
    return client


def _hook_client(vendor: Vendor, client: Any, hooked: Hooked) -> bool:
    def hook(owner: Any, name: str, make_request: MakeRequest) -> None:
        if _has(vendor, owner, name):
            override(owner, name, hooked.wrapper(getattr(owner, name), make_request))
            vars(client)[_HOOKED] = hooked

    def track_copy(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        copy = wrapped(*args, **kwargs)
        try:
            track(vendor, copy, hooked.tracer)
        except Exception:
            log_fault("tracking a copy of the client")
        return copy

    vendor.hook_client(client, hook)
    for name in seams.COPIES:
        if _HOOKED in vars(client) and hasattr(client.__class__, name):
            override(client, name, track_copy)
    return _HOOKED in vars(client)


def _track_function(function: Any, tracer: Tracer) -> Any:
    make_request = requests_of(function, getattr(function, "__name__", ""))
    return wrapt.FunctionWrapper(function, Hooked(tracer).wrapper(function, make_request))


def _has(vendor: Vendor, owner: Any, name: str) -> bool:
    if not (found := callable(getattr(owner, name, None))):
        warn_missing(vendor.package, f"{name}() to hook", UNTRACED)
    return found


class _Process:
    """The hooks on the SDKs' own classes. An SDK is hooked when the application imports it, never imported."""

    def __init__(self) -> None:
        self._patches = Patches()
        self._hooked: Hooked | None = None
        self._imported: dict[str, tuple[Vendor, Any]] = {}
        self._listening = False

    def start(self, tracer: Tracer) -> None:
        with _lock:
            if self._hooked is not None:
                self._hooked.tracer = tracer
                return
            self._hooked, self._patches = Hooked(tracer), Patches()
            for vendor, module in list(self._imported.values()):
                self._hook(vendor, module)
            listening, self._listening = self._listening, True
        for vendor in () if listening else VENDORS:
            for name in vendor.modules():
                wrapt.register_post_import_hook(partial(self._on_import, vendor), name)

    def stop(self) -> None:
        with _lock:
            self._hooked = None
            self._patches.undo()

    def _on_import(self, vendor: Vendor, module: Any) -> None:
        with _lock:
            self._imported[module.__name__] = (vendor, module)
            self._hook(vendor, module)

    def _hook(self, vendor: Vendor, module: Any) -> None:
        hooked = self._hooked
        if hooked is None:
            return

        def hook(owner: Any, name: str, make_request: MakeRequest) -> None:
            if _has(vendor, owner, name):
                self._patches.wrap(owner, name, hooked.wrapper(getattr(owner, name), make_request))

        try:
            vendor.hook_module(module, hook)
        except Exception:
            log_fault(f"instrumenting {module.__name__}")


PROCESS = _Process()
