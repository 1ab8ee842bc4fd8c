"""How a drop-in's extra arguments reach the hook below a method that has no room for a carrier (`carrier.py`).

They wait in a context variable while the public method runs. They are meant for one client, because a tool that
the SDK runs meanwhile may call another.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from inspect import iscoroutinefunction
from typing import Any

from .._patching import Wrapper
from .._plain import Json
from .carrier import Take

#: The id of the client, and the arguments.
offered: ContextVar[tuple[int, Json] | None] = ContextVar("unstream_call_arguments", default=None)


def offering(method: Any, path: str, take: Take, client: Any) -> Wrapper:
    """The sending end: a wrapper for `method`, which is at `path`, and leads to a hook on `client`."""
    client_id = id(client)

    @contextmanager
    def offer(kwargs: Json) -> Iterator[None]:
        earlier = offered.get()
        offered.set((client_id, take(path, kwargs)))
        try:
            yield
        finally:
            offered.set(earlier)

    def wrapper(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        with offer(kwargs):
            return wrapped(*args, **kwargs)

    async def async_wrapper(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        with offer(kwargs):
            return await wrapped(*args, **kwargs)

    return async_wrapper if iscoroutinefunction(method) else wrapper


def offered_to(client: Any) -> Json:
    """The receiving end: the value of `Span.backend_arguments` for the call that `client` is making."""
    offer = offered.get()
    return dict(offer[1]) if offer is not None and offer[0] == id(client) else {}
