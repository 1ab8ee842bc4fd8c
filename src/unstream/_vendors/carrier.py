"""How the extra arguments of a backend's drop-in get from the SDK's public method to the hook below it.

They travel with the call's own arguments, so they are right even for a request that leaves later or from another
task. Among the headers the SDK may encode a value again, so what travels is only a number, in a string.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from .._patching import Wrapper
from .._plain import Json

#: The name of the argument or header. The hook always takes it out again.
CARRIER = "x-unstream-arguments"

#: Given a method's path and its keyword arguments, removes a backend's own and returns `Span.backend_arguments`.
Take = Callable[[str, Json], Json]


class _Carrier(str):
    """A number that stands for some arguments for as long as it lives."""

    arguments: Json


_numbers = count()
_carriers: WeakValueDictionary[str, _Carrier] = WeakValueDictionary()


def carrying(path: str, take: Take, in_headers: bool) -> Wrapper:
    """The sending end: a wrapper for the public method at `path`."""

    def wrapper(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: Json) -> Any:
        arguments = take(path, kwargs)
        if not arguments:
            return wrapped(*args, **kwargs)
        holder = kwargs
        if in_headers:
            holder = kwargs["extra_headers"] = dict(kwargs.get("extra_headers") or {})
        carrier = _Carrier(next(_numbers))
        carrier.arguments = arguments | unload(holder)
        holder[CARRIER] = _carriers[str(carrier)] = carrier
        result = wrapped(*args, **kwargs)
        if in_headers and path.endswith(".stream"):  # This is a manager, whose request leaves when it is entered.
            result._unstream_carrier = carrier
        return result

    return wrapper


def unload(holder: Json) -> Json:
    """The receiving end: takes the carrier out of keyword arguments or headers, and returns what it stands for."""
    number = holder.pop(CARRIER, None)
    carrier = None if number is None else _carriers.get(number)
    return {} if carrier is None else dict(carrier.arguments)
