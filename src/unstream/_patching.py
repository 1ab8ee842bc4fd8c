"""wrapt patches: undoable ones on modules and classes, lasting ones on single objects."""

from __future__ import annotations

import copy
import inspect
import operator
import pkgutil
import threading
from collections.abc import Callable
from typing import Any

import wrapt

#: wrapt's signature: `(wrapped, instance, args, kwargs)`.
Wrapper = Callable[[Any, Any, tuple[Any, ...], dict[str, Any]], Any]

_ABSENT = object()


class _LikeAFunction:
    """Copies and pickles as a function or method does. wrapt's own wrappers refuse both."""

    __slots__ = ()  # With a `__dict__` of its own, wrapt 1.17.0 would refuse `functools.wraps`.
    __wrapped__: Any
    # wrapt defines these for every proxy, which would make a function pass for a container or a context manager.
    __iter__ = __len__ = __contains__ = __enter__ = __exit__ = __aenter__ = __aexit__ = None

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        twin = copy.deepcopy(self.__wrapped__, memo)
        return self if twin is self.__wrapped__ else twin

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A patched function is pickled by its name, and any other wrapper as what it wraps."""
        if path := getattr(self, "_self_path", None):
            return pkgutil.resolve_name, (path,)
        return operator.getitem, ([self.__wrapped__], 0)


class _WrappedMethod(_LikeAFunction, wrapt.BoundFunctionWrapper):  # type: ignore[type-arg,misc]
    """What a `Wrapped` on a class becomes when it is looked up."""


class Wrapped(_LikeAFunction, wrapt.FunctionWrapper):  # type: ignore[type-arg,misc]
    """A function or method with a wrapper around it."""

    __bound_function_wrapper__ = _WrappedMethod


def has_wrapper(function: Any, label: object) -> bool:
    """Whether a wrapper with this label is among those around `function`."""

    def is_labelled(layer: Any) -> bool:
        return getattr(getattr(layer, "_self_wrapper", None), "label", None) == label

    return is_labelled(inspect.unwrap(function, stop=is_labelled))


class Patches:
    """Wrappers that are put in and taken out together."""

    def __init__(self) -> None:
        self.active = True
        self._made: list[tuple[Any, str, Any, Any]] = []

    def wrap(self, owner: Any, name: str, wrapper: Wrapper) -> None:
        def while_active(wrapped: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            return wrapper(wrapped, instance, args, kwargs) if self.active else wrapped(*args, **kwargs)

        vars(while_active)["label"] = self
        patched: Any = Wrapped(inspect.getattr_static(owner, name), while_active)
        if inspect.ismodule(owner):
            patched._self_path = f"{owner.__name__}:{name}"
        self.put(owner, name, patched)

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


def override(target: Any, name: str, wrapper: Wrapper, label: str, kind: type[Wrapped] = Wrapped) -> None:
    """Wrap one object's method, once for each label. The class is asked on each call, so later patches on it apply."""
    inherited = name not in vars(target)
    if not inherited and has_wrapper(vars(target)[name], label):
        return

    def bound(wrapped: Any, _: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if inherited:
            wrapped = getattr(target.__class__, name)
            if hasattr(wrapped, "__get__"):
                wrapped = wrapped.__get__(target, target.__class__)
        return wrapper(wrapped, target, args, kwargs)

    vars(bound)["label"] = label
    setattr(target, name, kind(getattr(target, name), bound))
