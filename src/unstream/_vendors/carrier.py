"""How a backend's drop-in hands the first contents of `Span.context` to the hook below it.

The context travels with the call's own arguments, so it is right even for a request that leaves later or
from another task. Where it goes among the headers, the SDK may re-encode it, so it is a string there.
"""

from __future__ import annotations

from itertools import count
from weakref import WeakValueDictionary

from .._plain import Json

#: The name of the argument or header. The hook always takes it out again.
CARRIER = "x-unstream-context"

_numbers = count()


class Carrier(str):
    """Stands for a context for as long as it lives."""

    context: Json


_carriers: WeakValueDictionary[str, Carrier] = WeakValueDictionary()


def pack(context: Json) -> Carrier:
    number = str(next(_numbers))
    carrier = _carriers[number] = Carrier(number)
    carrier.context = context
    return carrier


def unpack(value: str | None) -> Json:
    carrier = _carriers.get(value) if value else None
    return {} if carrier is None else dict(carrier.context)
