"""Living beside `langfuse.openai`, whose import makes Langfuse's own wrapper trace every client."""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

MODULE = "langfuse.openai"
_WRAPPERS = ("_wrap", "_wrap_async")


def take_over_generation() -> Any:
    """The generation that Langfuse's wrapper has begun for this very call, if it has, as ours alone to end."""
    frame: FrameType | None = sys._getframe() if MODULE in sys.modules else None
    while frame is not None:
        if frame.f_code.co_name in _WRAPPERS and frame.f_globals.get("__name__") == MODULE:
            theirs = frame.f_locals.get("generation")
            if theirs is None or "end" in vars(theirs):
                return None
            ours = object.__new__(type(theirs))
            vars(ours).update(vars(theirs))
            theirs.update = theirs.end = lambda **_: _Ignored()
            return ours
        frame = frame.f_back
    return None


class _Ignored:
    def end(self) -> None:
        """Langfuse's wrapper calls `update(...).end()`."""
