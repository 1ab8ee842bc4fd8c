"""openai's Responses WebSocket: how we come to see its messages. `openai_lanes.py` makes spans of them.

`connect()` returns a manager, which opens a socket when it is entered and another for each reconnect. Every helper
of the SDK ends at that socket's `send`, `recv` and `close`, so the SDK is given a stand-in for it.
"""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from copy import deepcopy
from functools import cache
from inspect import iscoroutinefunction
from typing import Any

import wrapt

from .._diagnostics import log_fault, warn_missing
from .._patching import Patches, override
from .._plain import Json
from .._tracing.adapter import Adapter, Invocation
from .._tracing.options import Options
from .._tracing.recording import Recording
from .._tracing.request import Request
from .._tracing.secrets import Secrets, public_url
from .._tracing.stand_in import StandIn
from .._tracing.tracer import is_mock, start_recording
from .base import UNTRACED, Hook
from .openai_lanes import Lanes, Response
from .stainless import platform_of_client

MODULES = ("openai.resources.responses.responses", "openai.resources.beta.responses.responses")

#: The manager's method that opens a socket.
_OPEN = "_connect_ws"
#: The function on a tracked client to which each of its managers is handed.
_CONNECTED = "_unstream_connected"
_LABEL = "unstream_socket"


def hook_module(module: Any, hook: Hook) -> None:
    for resource in _resources(module):
        hook(resource, "connect", _CONNECT_ADAPTER)


def hook_client(client: Any, hook: Hook) -> None:
    """Making a client's `beta` resource imports much of the SDK, so `connect` is not hooked on the resource itself."""
    vars(client)[_CONNECTED] = lambda manager: manager
    hook(client, _CONNECTED, _CONNECT_ADAPTER)
    _hand_managers_to_tracked_clients()


@cache
def _hand_managers_to_tracked_clients() -> None:
    def connect(wrapped: Any, resource: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        manager = wrapped(*args, **kwargs)
        connected = vars(resource._client).get(_CONNECTED)
        return manager if connected is None else connected(manager)

    def patch(module: Any) -> None:
        for resource in _resources(module):
            Patches().wrap(resource, "connect", connect)

    for name in MODULES:
        wrapt.register_post_import_hook(patch, name)


def _resources(module: Any) -> list[type]:
    """The classes that have `connect`. Older releases have none."""
    classes: list[Any] = [getattr(module, name, None) for name in ("Responses", "AsyncResponses")]
    return [resource for resource in classes if hasattr(resource, "connect")]


def _private(manager: Any, name: str) -> Any:
    return getattr(manager, f"_{type(manager).__name__}__{name}", None)


class _ConnectAdapter(Adapter):
    """Takes the manager that `connect` returns."""

    def pass_through(self, call: Invocation, result: Any) -> Any:
        if is_mock(result):
            return result
        client = _private(result, "client")
        if client is None or not hasattr(result, _OPEN):
            warn_missing("openai", f"{type(result).__name__}.{_OPEN}", UNTRACED)
        elif call.target is client or _CONNECTED not in vars(client):  # A client's own hook also serves `instrument`.
            connection = _Connection(result, call.options)
            is_async = iscoroutinefunction(getattr(result, _OPEN))
            override(result, _OPEN, connection.open_async if is_async else connection.open, _LABEL)
        return result


_CONNECT_ADAPTER = _ConnectAdapter()


class _Connection:
    """What the sockets of one manager share."""

    def __init__(self, manager: Any, options: Callable[[], Options]) -> None:
        self.options = options
        self._manager = weakref.ref(manager)
        #: The messages that wait in the SDK for a socket, each with the context of the code that sent it.
        self._queued: list[tuple[Any, Context]] = []
        self._watch_queue(_private(manager, "send_queue"))

    def open(self, wrapped: Any, manager: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        return self._stand_in(_Socket, manager, wrapped(*args, **kwargs))

    async def open_async(self, wrapped: Any, manager: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        return self._stand_in(_AsyncSocket, manager, await wrapped(*args, **kwargs))

    def _stand_in(self, kind: type[_SocketBase], manager: Any, socket: Any) -> Any:
        try:
            return socket if is_mock(socket) else kind(socket, self, _private(manager, "client"))
        except Exception:
            log_fault("following a connection")
            return socket

    def expect_reconnect(self) -> None:
        """Messages are queued until the next socket is open, and release 2 may not use the manager's queue for it."""
        self._watch_queue(getattr(_private(self._manager(), "connection"), "_send_queue", None))

    def _watch_queue(self, queue: Any) -> None:
        if queue is not None:
            override(queue, "enqueue", self._enqueue, _LABEL)

    def _enqueue(self, wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        is_queued = wrapped(*args, **kwargs)
        if is_queued is not False and args:
            self._queued.append((args[0], copy_context()))
        return is_queued

    def context_of(self, message: Any) -> Context:
        """The context of the code that sent `message`. A queued message is written by other code."""
        for at, (queued, _) in enumerate(self._queued):
            if queued is message:
                return self._queued.pop(at)[1]
        return copy_context()


class _SocketBase(StandIn):
    """Stands in for one socket. The real one is kept alive by its thread or event loop, and this only by the SDK."""

    def __init__(self, socket: Any, connection: _Connection, client: Any) -> None:
        self._original = socket
        self._connection = connection
        base_url, platform = str(client.websocket_base_url or client.base_url), platform_of_client(client.__class__)
        secrets = Secrets()
        secrets.add_settings(vars(client))
        for url in (base_url, socket.request.path):
            secrets.add_url(url)
        for name, value in socket.request.headers.raw_items():
            secrets.add_headers({name: value})
        stand_in = weakref.ref(self)

        def start(body: Json) -> Recording | None:
            request = Request("openai", "responses", body, True, public_url(base_url), platform)
            request.secrets = deepcopy(secrets)
            if (recording := start_recording(connection.options(), request)) is not None:
                recording.watch(stand_in())
            return recording

        self._lanes = Lanes(start)

    @contextmanager
    def _sending(self, message: Any) -> Iterator[None]:
        response: Response | None = None
        try:
            response = self._lanes.see_command(message, self._connection.context_of(message))
        except Exception:
            log_fault("starting a span")
        try:
            yield
        except Exception as error:  # A send that is cancelled has already written its message.
            if response is not None:
                self._lanes.end(response, error)
            raise

    def _received(self, message: Any) -> Any:
        try:
            self._lanes.see_event(message)
        except Exception:
            log_fault("reading a WebSocket message")
        return message

    def _read_failed(self, error: Exception) -> None:
        """Only a closed socket ends anything. After any other failure, such as a timeout, it can be read again."""
        exceptions = sys.modules["websockets.exceptions"]
        if isinstance(error, exceptions.ConnectionClosed):
            self._lanes.end_all(None if isinstance(error, exceptions.ConnectionClosedOK) else error)
            self._connection.expect_reconnect()


class _Socket(_SocketBase):
    """The stand-in for a sync socket."""

    def send(self, message: Any, *args: Any, **kwargs: Any) -> Any:
        with self._sending(message):
            return self._original.send(message, *args, **kwargs)

    def recv(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._received(self._original.recv(*args, **kwargs))
        except Exception as error:
            self._read_failed(error)
            raise

    def close(self, *args: Any, **kwargs: Any) -> Any:
        self._lanes.close()
        return self._original.close(*args, **kwargs)


class _AsyncSocket(_SocketBase):
    """The stand-in for an async socket."""

    async def send(self, message: Any, *args: Any, **kwargs: Any) -> Any:
        with self._sending(message):
            return await self._original.send(message, *args, **kwargs)

    async def recv(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return self._received(await self._original.recv(*args, **kwargs))
        except Exception as error:
            self._read_failed(error)
            raise

    async def close(self, *args: Any, **kwargs: Any) -> Any:
        self._lanes.close()
        return await self._original.close(*args, **kwargs)
