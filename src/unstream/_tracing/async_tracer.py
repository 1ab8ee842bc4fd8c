"""The hook on a coroutine function. It is not compiled, because the application may get the coroutine."""

from __future__ import annotations

from collections.abc import Callable
from inspect import iscoroutinefunction
from typing import Any

from .adapter import Adapter, Invocation
from .options import Options
from .tracer import Tracer


class AsyncTracer(Tracer):
    """The async twin of `Tracer`."""

    async def trace(self, send: Callable[..., Any], target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        call = Invocation(target, args, kwargs, self._options)
        sending = self._begin(call)
        if sending is None:
            return self._finish(call, None, await send(*call.args, **call.kwargs))
        recording = sending.recording
        try:
            with sending:
                result = await send(*call.args, **call.kwargs)
        except BaseException as error:
            self._fail(call, recording, error)
            raise
        return self._finish(call, recording, result)


def tracer_for(method: Any, adapter: Adapter, options: Callable[[], Options], on_class: bool) -> Tracer:
    """The kind of tracer that `method` needs."""
    return (AsyncTracer if iscoroutinefunction(method) else Tracer)(adapter, options, on_class)
