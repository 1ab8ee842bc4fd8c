"""`suppress()` and `context()`, the `with` blocks that apply to the calls which start inside them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from .._plain import Json, plain
from .._span import Span


@dataclass(frozen=True)
class Scope:
    """What the enclosing blocks say about a call. The last five fields are those of `Span`."""

    is_suppressed: bool = False
    name: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    tags: tuple[str, ...] = ()
    metadata: Json = field(default_factory=dict)

    def within(self, outer: Scope) -> Scope:
        """This block inside another. Tags and metadata add up, and of the rest the inner value wins."""
        return replace(
            self,
            is_suppressed=self.is_suppressed or outer.is_suppressed,
            name=self.name or outer.name,
            user_id=self.user_id or outer.user_id,
            session_id=self.session_id or outer.session_id,
            tags=tuple(dict.fromkeys(outer.tags + self.tags)),
            metadata=outer.metadata | self.metadata,
        )

    def describe(self, span: Span) -> None:
        span.name, span.user_id, span.session_id = self.name, self.user_id, self.session_id
        span.tags, span.metadata = list(self.tags), plain(self.metadata)


#: The scopes of the open blocks, each already joined with those before it.
_scopes: ContextVar[tuple[tuple[ScopeBlock, Scope], ...]] = ContextVar("unstream_scopes", default=())


def current_scope() -> Scope | None:
    """The scope of the code that is running, or `None` outside all blocks."""
    blocks = _scopes.get()
    return blocks[-1][1] if blocks else None


class ScopeBlock:
    """A `with` block. It keeps no state of its own, so one object can be used many times and by many tasks."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    def __enter__(self) -> None:
        outer = current_scope()
        _scopes.set((*_scopes.get(), (self, self._scope if outer is None else self._scope.within(outer))))

    def __exit__(self, *exception: object) -> None:
        # A block in a generator can end in another context than it began in, or after a block that began later.
        blocks = [block for block, _ in _scopes.get()]
        if self in blocks:
            at = len(blocks) - 1 - blocks[::-1].index(self)
            _scopes.set(_scopes.get()[:at])
            for later in blocks[at + 1 :]:
                later.__enter__()


def suppress() -> ScopeBlock:
    """A `with` block in which calls are not traced. It covers the calls that start in it, and the tasks that do."""
    return ScopeBlock(Scope(is_suppressed=True))


def context(
    *,
    name: str | None = None,
    user_id: str | None = None,
    session_id: str | None = None,
    tags: Iterable[str] | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> ScopeBlock:
    """A `with` block that puts these on the span of each call that starts in it. Blocks nest, and follow tasks."""
    for argument, value in {"name": name, "user_id": user_id, "session_id": session_id}.items():
        if not isinstance(value, str | None):
            raise TypeError(f"{argument} must be a string, got {type(value).__name__}")
    tag_list = () if tags is None else tuple(tags) if isinstance(tags, Iterable) and not isinstance(tags, str) else None
    if tag_list is None or not all(isinstance(tag, str) for tag in tag_list):
        raise TypeError("tags must be a list of strings")
    if not (metadata is None or (isinstance(metadata, Mapping) and all(isinstance(key, str) for key in metadata))):
        raise TypeError("metadata must be a mapping whose keys are strings")
    return ScopeBlock(Scope(False, name, user_id, session_id, tag_list, plain(dict(metadata or {}))))
