"""Puts a vendor's hooks in place: on one client, around one function, or in the whole process."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, TypeVar, cast

import wrapt

from ._diagnostics import log_fault, warn_missing
from ._patching import Patches, Wrapped, has_wrapper, override
from ._sinks.console import ConsoleSink
from ._span import Sink
from ._tracing.adapter import Adapter
from ._tracing.async_tracer import tracer_for
from ._tracing.options import Controls, Options, numbered
from ._tracing.tracer import is_mock
from ._vendors import VENDORS
from ._vendors.base import UNTRACED, Vendor

T = TypeVar("T")
Sinks = Sink | Iterable[Sink] | None

#: The attribute in which a tracked client has its `_Tracking`, and the label of the wrappers that trace it.
_TRACKING = "_unstream"
#: Tracking a client can import parts of its SDK, and imports call `_Process`. So the two must not share a lock.
_tracking_lock = threading.RLock()


def make_options(
    sink: Sinks, extensions: Mapping[str, Callable[[Any], None]] | None = None, **controls: Any
) -> Options:
    """Check the user's arguments, so that a wrong one raises here and not during a call."""
    mask = controls.pop("mask", None)
    if not (mask is None or callable(mask)) or iscoroutinefunction(mask):
        raise TypeError(f"mask must be a plain function from str to str, got {type(mask).__name__}")
    for name, value in controls.items():
        if name not in Controls.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if value not in (True, False, None):
            raise TypeError(f"{name} must be True or False, got {type(value).__name__}")
    given: Any = ConsoleSink() if sink is None else sink
    sinks = list(given) if isinstance(given, Iterable) and not hasattr(given, "end") else [given]
    for each in sinks:
        if isinstance(each, type) or not (hasattr(each, "start") and hasattr(each, "end")):
            raise TypeError(f"a sink is an object with start(span) and end(span); got {each!r}")
    return Options(numbered(sinks), masks=() if mask is None else (mask,), extensions=extensions or {}, **controls)


def track(vendor: Vendor, client: T, options: Options) -> T:
    """Hook a client in place, or return the traced twin of a function. Tracking again joins the options."""
    if is_mock(client):
        return client
    if callable(client) and not isinstance(client, type) and (adapter := vendor.function_adapter(client)):
        return cast(T, _traced_twin(vendor, client, adapter, options))
    if isinstance(client, type) or not vendor.owns(client):
        other = next((each.name for each in VENDORS if each.owns(client)), None)
        hint = f"; use track_{other}" if other else ""
        raise TypeError(f"track_{vendor.name} needs a client of {vendor.package}, got {type(client).__name__}{hint}")
    with _tracking_lock:
        (vars(client).get(_TRACKING) or _Tracking(vendor, Options({}))).apply(client, options)
    return client


def _traced_twin(vendor: Vendor, function: Any, adapter: Adapter, options: Options) -> Any:
    if (earlier := getattr(function, "_self_tracking", None)) is not None:
        options = earlier.options.joined(options)
    tracking = _Tracking(vendor, options)
    twin: Any = Wrapped(function, tracer_for(function, adapter, tracking.options_in_force, on_class=False).trace)
    twin._self_tracking = tracking
    return twin


def _method(vendor: Vendor, owner: Any, name: str) -> Any:
    if callable(method := getattr(owner, name, None)):
        return method
    warn_missing(vendor.package, f"{name}() to hook", UNTRACED)
    return None


class _Tracking:
    """The options of one tracked client or function, and what tracking has put on that client."""

    def __init__(self, vendor: Vendor, options: Options) -> None:
        self.options = options
        self._vendor = vendor
        #: The attributes that the client would not have untracked. They are bound to it, so no copy may share them.
        self._added: set[str] = set()

    def options_in_force(self) -> Options:
        """A tracked client's hook also records for `instrument()`, so that the call makes one span."""
        process = PROCESS.options
        return self.options if process is None else self.options.joined(process)

    def apply(self, client: Any, options: Options) -> None:
        before = set(vars(client))
        extensions = [extend for name, extend in options.extensions.items() if name not in self.options.extensions]
        if _TRACKING in before:
            self.options = self.options.joined(options)
        else:
            self.options = options
            self._vendor.hook_client(client, self._hook)
            for name in self._vendor.copy_methods:
                override(client, name, self._track_result, _TRACKING)
            # `copy` and `pickle` look for this method on the object itself.
            vars(client).update({_TRACKING: self, "__reduce_ex__": partial(self._reduce, client)})
        for extend in extensions:
            extend(client)
        self._added |= vars(client).keys() - before

    def _hook(self, owner: Any, name: str, adapter: Adapter) -> None:
        if method := _method(self._vendor, owner, name):
            override(owner, name, tracer_for(method, adapter, self.options_in_force, on_class=False).trace, _TRACKING)

    def _track_result(self, wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self._track_copy(wrapped(*args, **kwargs))

    def _track_copy(self, copy: T) -> T:
        try:
            track(self._vendor, copy, self.options)
        except Exception:
            log_fault("tracking a copy of the client")
        return copy

    def _reduce(self, client: Any, protocol: int) -> Any:
        """What the client's class would give to `copy` or `pickle`, without anything that tracking added."""
        client_class: Any = type(client)
        make, arguments, *rest = client_class.__reduce_ex__(client, protocol)
        if rest:
            rest[0] = self._untracked(rest[0])
        attributes = self._untracked(vars(client))
        return (_CopyMaker(partial(make, *arguments), attributes, self._track_copy), (), *rest)

    def _untracked(self, state: Any) -> Any:
        if type(state) is tuple:  # The state of a class with slots is a pair of dicts.
            return tuple(map(self._untracked, state))
        return {key: state[key] for key in state if key not in self._added} if type(state) is dict else state


class _CopyMaker:
    """Makes a copy of a client and tracks it. In a pickle it only makes the client, since sinks do not travel."""

    def __init__(self, make: Callable[[], Any], attributes: dict[str, Any], track_copy: Callable[[Any], Any]) -> None:
        self._make = make
        self._attributes = attributes
        self._track_copy = track_copy

    def __call__(self) -> Any:
        copy = self._make()
        vars(copy).update(self._attributes)
        return self._track_copy(copy)

    def __reduce__(self) -> Any:
        return partial, (self._make,)


class _Process:
    """The hooks on the SDKs' own classes. An SDK is hooked when the application imports it, and is never imported."""

    def __init__(self) -> None:
        #: `None` while the process is not instrumented.
        self.options: Options | None = None
        self._patches = Patches()
        self._imported: dict[str, tuple[Vendor, Any]] = {}
        self._listening = False
        #: A thread that is importing an SDK waits for this lock, so whoever holds it must import nothing.
        self._lock = threading.RLock()

    def start(self, options: Options) -> None:
        with self._lock:
            started, self.options = self.options is not None, options
            if started:
                return
            self._patches = Patches()
            imported = list(self._imported.values())
            listening, self._listening = self._listening, True
        for vendor, module in imported:
            self._hook_module(vendor, module)
        for vendor in () if listening else VENDORS:
            for name in vendor.modules():
                wrapt.register_post_import_hook(partial(self._on_import, vendor), name)

    def stop(self) -> None:
        with self._lock:
            self.options = None
            self._patches.undo()

    def _options_in_force(self) -> Options:
        return self.options or Options({})

    def _on_import(self, vendor: Vendor, module: Any) -> None:
        with self._lock:
            self._imported[module.__name__] = (vendor, module)
        self._hook_module(vendor, module)

    def _hook_module(self, vendor: Vendor, module: Any) -> None:
        try:
            vendor.hook_module(module, partial(self._hook, vendor))
        except Exception:
            log_fault(f"instrumenting {module.__name__}")

    def _hook(self, vendor: Vendor, owner: Any, name: str, adapter: Adapter) -> None:
        with self._lock:
            if self.options and (method := _method(vendor, owner, name)) and not has_wrapper(method, self._patches):
                tracer = tracer_for(method, adapter, self._options_in_force, on_class=True)
                self._patches.wrap(owner, name, tracer.trace)


PROCESS = _Process()
