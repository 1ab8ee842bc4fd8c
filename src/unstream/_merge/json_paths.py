"""A JSON object that is streamed as single values, each with the path of its place, such as `$.items[0].label`."""

from __future__ import annotations

import re
from typing import Any

from .._errors import MAX_DEPTH, UnstreamError
from .._plain import plain
from .assembly import Assembly
from .record import Slot
from .state import MergeState
from .text import Text

#: One step of a path in the syntax of RFC 9535: `.name`, `[0]`, `['name']` or `["name"]`.
_STEP = re.compile(r"""\.([^.\[]+)|\[(\d{1,18})\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]""")
_ESCAPE = re.compile(r"""\\(['"\\/])""")
#: The object lies several levels down in a response, which must stay within the limit as a whole.
_MAX_STEPS = MAX_DEPTH - 10


class _Branch(dict[Any, Any]):
    """An object or, if its keys are integers, an array. An index is a label, so a large one allocates nothing."""


class PathValues(Slot):
    """The object so far."""

    def __init__(self, state: MergeState) -> None:
        self._state = state
        self._root = _Branch()
        #: The strings that will continue, by their paths.
        self._open: dict[str, Text] = {}

    def seed(self, value: Any) -> None:
        if type(value) is dict:
            self._root.update(value)

    def put(self, path: Any, value: Any) -> None:
        """Set the value at `path`."""
        self._place(path, plain(value))
        self._open.pop(path, None)

    def append(self, path: Any, piece: Any, will_continue: bool) -> None:
        """Start or continue the string at `path`. `None` only says whether an open string will continue."""
        text = self._open.pop(path, None) if type(path) is str else None
        if text is None:
            if piece is None:
                return
            text = Text(self._state)
            self._place(path, text)
        if piece is not None:
            text.add(piece)
        if will_continue:
            self._open[path] = text

    def _place(self, path: Any, value: Any) -> None:
        *steps, last = _steps(path)
        branch = self._root
        for step in steps:
            if type(branch.get(step)) is not _Branch:
                branch[step] = _Branch()
            branch = branch[step]
        branch[last] = value

    def value(self, assembly: Assembly) -> Any:
        return _build(self._root, assembly)


def _steps(path: Any) -> list[str | int]:
    steps: list[str | int] = []
    at = 1
    while type(path) is str and len(steps) < _MAX_STEPS and (match := _STEP.match(path, at)):
        name, index, single, double = match.groups()
        steps.append(int(index) if index else name or _ESCAPE.sub(r"\1", single or double or ""))
        at = match.end()
    if not (steps and path[0] == "$" and at == len(path)):
        raise UnstreamError(f"expected a JSON path of at most {_MAX_STEPS} steps")
    return steps


def _build(node: Any, assembly: Assembly) -> Any:
    if isinstance(node, Text):
        return node.value(assembly)
    if type(node) is not _Branch:
        return assembly.copy(node)
    if node and all(type(step) is int for step in node):
        return [_build(node[step], assembly) for step in sorted(node)]
    return {str(step): _build(inner, assembly) for step, inner in node.items()}
