"""The base of the objects that take the place of an SDK's iterator."""

from __future__ import annotations

from typing import Any


class StandIn:
    """Passes `isinstance` as the original does, and has its attributes.

    A wrapt proxy would also define `__len__`, `__iter__` and many more, and so claim protocols that the original lacks.
    """

    _original: Any

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._original.__class__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __repr__(self) -> str:
        return repr(self._original)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._original.__reduce_ex__(protocol)
