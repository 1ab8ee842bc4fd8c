"""Living beside `langfuse.openai`, whose import makes Langfuse's own wrapper trace every client.

That wrapper starts a generation and then calls the SDK, inside which our hook runs. It offers no way to reach the
generation, so this file takes it from the wrapper's frame.
"""

from __future__ import annotations

import sys
from types import FrameType
from typing import Any

from .._diagnostics import warn_missing

MODULE = "langfuse.openai"
_WRAPPERS = ("_wrap", "_wrap_async")
_LOCAL = "generation"


def take_over_generation() -> Any:
    """The generation that Langfuse's wrapper has begun for this very call, if it has. Only we can end it then."""
    frame: FrameType | None = sys._getframe() if MODULE in sys.modules else None
    while frame is not None:
        code = frame.f_code
        if code.co_name in _WRAPPERS and frame.f_globals.get("__name__") == MODULE:
            if _LOCAL not in code.co_varnames + code.co_cellvars:
                warn_missing("langfuse", f"local variable {_LOCAL} in {code.co_name}", "a call makes two generations")
            # The variable is not set if the wrapper lets the call pass, as it does for a raw response.
            return _take_over(frame.f_locals.get(_LOCAL))
        frame = frame.f_back
    return None


def _take_over(theirs: Any) -> Any:
    """A copy of the wrapper's generation. The original then ignores the wrapper's updates."""
    if theirs is None or "end" in vars(theirs):
        return None
    ours = object.__new__(type(theirs))
    vars(ours).update(vars(theirs))
    theirs.update = theirs.end = lambda **_: _Ignored()
    return ours


class _Ignored:
    """What the original returns from `update`, on which the wrapper calls `end`."""

    def end(self) -> None:
        """The sink ends the generation."""
