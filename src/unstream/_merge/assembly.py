"""One building of the result."""

from __future__ import annotations

from typing import Any

from .._plain import plain
from .state import Notes, add_note


class Assembly:
    """Is passed down the tree of slots while the result is built, and collects the repairs that this takes."""

    def __init__(self, is_last: bool = False) -> None:
        self.repairs: Notes = {}
        #: Whether the model came to an end of its own in the message being built, so that nothing was cut off.
        self.finished = False
        self._is_last = is_last

    def copy(self, value: Any) -> Any:
        """A value that a slot keeps, for use in the result. The last result of a stream needs no copy."""
        return value if self._is_last else plain(value)

    def repair(self, message: str, position: int) -> None:
        """Note a repair of something that began in the chunk at `position`."""
        add_note(self.repairs, message, position)

    def label(self, value: Any, positions: Any) -> Any:
        """`value` was fed by the chunks at `positions`. `--explain` overrides this to draw its timeline."""
        return value
