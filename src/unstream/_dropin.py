"""Lets an SDK's methods take a backend's extra keyword arguments, and carries them to its sink."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import wrapt

from ._patching import Wrapper, override
from ._plain import Json
from ._vendors.carrier import CARRIER, pack, unpack

#: Removes a backend's arguments from `kwargs`, and returns what its sink should find in `Span.context`.
Take = Callable[[str, Json], Json]

_RAW_ACCESSORS = ("with_raw_response", "with_streaming_response")


def methods(client: Any, paths: Iterable[str]) -> Iterator[tuple[str, list[Any], str]]:
    """For each dotted path that this version of the SDK has: the path, the objects on it and the method's name."""
    for path in paths:
        *steps, name = path.split(".")
        owners = [client]
        for step in steps:
            owners.append(getattr(owners[-1], step, None))
        if hasattr(owners[-1], name):
            yield path, owners, name


def accept(client: Any, paths: Iterable[str], take: Take, kind: type[Any] = wrapt.FunctionWrapper) -> None:
    """Wrap the methods at `paths`."""
    for path, owners, name in methods(client, paths):
        override(owners[-1], name, carrying(path, take, in_headers=hasattr(client, "with_options")), kind)
        for owner in owners:  # an accessor that was used earlier has kept the bare method
            for accessor in _RAW_ACCESSORS:
                vars(owner).pop(accessor, None)


def carrying(path: str, take: Take, in_headers: bool) -> Wrapper:
    def wrapper(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        context = take(path, kwargs)
        if not context:
            return wrapped(*args, **kwargs)
        holder = kwargs
        if in_headers:
            holder = kwargs["extra_headers"] = dict(kwargs.get("extra_headers") or {})
        carrier = holder[CARRIER] = pack(context | unpack(holder.get(CARRIER)))
        result = wrapped(*args, **kwargs)
        if in_headers and path.endswith(".stream"):  # a manager, whose request leaves when it is entered
            result._unstream_carrier = carrier
        return result

    return wrapper
