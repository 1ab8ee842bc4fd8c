"""wrapt patches: undoable ones on modules and classes, lasting ones on single objects."""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from typing import Any

import wrapt

#: wrapt's signature: `(wrapped, instance, args, kwargs)`.
Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]

_ABSENT = object()


class Patches:
    """Wrappers that are put in and taken out together."""

    def __init__(self) -> None:
        self.active = True
        self._made: list[tuple[Any, str, Any, Any]] = []

    def wrap(self, owner: Any, name: str, wrapper: Wrapper) -> None:
        def while_active(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return wrapper(wrapped, instance, args, kwargs) if self.active else wrapped(*args, **kwargs)

        self.put(owner, name, wrapt.FunctionWrapper(inspect.getattr_static(owner, name), while_active))

    def put(self, owner: Any, name: str, patched: Any) -> None:
        """Set a name with no wrapper around it, for a function that nobody keeps and that runs on every chunk."""
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), patched))
        setattr(owner, name, patched)

    def replace(self, module: Any, name: str, function: Callable[..., Any]) -> None:
        self.wrap(module, name, lambda _, __, args, kwargs: function(*args, **kwargs))

    def undo(self) -> None:
        """Restore each name. Where someone has since wrapped or kept our wrapper, it passes calls through."""
        self.active = False
        while self._made:
            owner, name, original, patched = self._made.pop()
            if vars(owner).get(name) is not patched:
                continue
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)


class Patch:
    """What the `patch_*` functions return. As a context manager, it puts back what it found."""

    def __init__(self, patches: Patches, made_here: bool) -> None:
        self._patches = patches
        self._made_here = made_here

    def undo(self) -> None:
        """Restore the patched package."""
        self._patches.undo()

    def __enter__(self) -> Patch:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._made_here:
            self.undo()


_applied: dict[Callable[[Patches], None], Patches] = {}
_lock = threading.RLock()


def apply_once(install: Callable[[Patches], None]) -> Patch:
    """Run `install`, unless its patches are in place already."""
    with _lock:
        patches = _applied.get(install)
        if patches is not None and patches.active:
            return Patch(patches, made_here=False)
        patches = Patches()
        try:
            install(patches)
        except BaseException:
            patches.undo()
            raise
        _applied[install] = patches
        return Patch(patches, made_here=True)


def override(target: Any, name: str, wrapper: Wrapper, kind: type[Any] = wrapt.FunctionWrapper) -> None:
    """Wrap one object's method. The class is asked on each call, so later patches on it still apply."""
    inherited = name not in vars(target)

    def bound(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if inherited:
            wrapped = getattr(target.__class__, name)
            if hasattr(wrapped, "__get__"):
                wrapped = wrapped.__get__(target, target.__class__)
        return wrapper(wrapped, target, args, kwargs)

    setattr(target, name, kind(getattr(target, name), bound))
