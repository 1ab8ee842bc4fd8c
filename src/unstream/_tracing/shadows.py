"""The methods that tracing puts on one httpx response. They are not compiled, because one is a coroutine function."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .http import ResponseTap


class Shadows:
    """The methods that stand in front of a response's own. Only the response refers to them."""

    _NAMES = ("close", "aclose", "iter_bytes", "aiter_bytes", "__getstate__")

    def __init__(self, response_tap: ResponseTap, response: Any) -> None:
        self._tap = response_tap
        self._attributes = attributes = vars(response)
        self._earlier = {name: attributes[name] for name in self._NAMES if name in attributes}
        self._close, self._aclose, self._getstate = response.close, response.aclose, response.__getstate__
        self._iter_bytes, self._aiter_bytes = response.iter_bytes, response.aiter_bytes
        for name in self._NAMES:
            attributes[name] = getattr(self, name)

    def remove(self) -> None:
        for name in self._NAMES:
            if getattr(self._attributes.get(name), "__self__", None) is self:
                del self._attributes[name]
                if name in self._earlier:
                    self._attributes[name] = self._earlier[name]

    def close(self) -> None:
        self._tap.closing()
        self._close()

    async def aclose(self) -> None:
        self._tap.closing()
        await self._aclose()

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Any:
        return self._tap.tap_bytes(self._iter_bytes(*args, **kwargs))

    def aiter_bytes(self, *args: Any, **kwargs: Any) -> Any:
        return self._tap.tap_bytes(self._aiter_bytes(*args, **kwargs))

    def __getstate__(self) -> dict[str, Any]:
        """The state of the response, for its copies and pickles, which get none of these methods."""
        return {name: value for name, value in self._getstate().items() if name not in self._NAMES}
