"""Lets an SDK's methods take a backend's extra keyword arguments, and carries them to its sink."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ._patching import Wrapped, override
from ._vendors.carrier import Take, carrying

_RAW_ACCESSORS = ("with_raw_response", "with_streaming_response")


def methods(client: Any, paths: Iterable[str]) -> Iterator[tuple[str, list[Any], str]]:
    """For each dotted path that this version of the SDK has: the path, the objects on it and the method's name."""
    for path in paths:
        *steps, name = path.split(".")
        owners = [client]
        for step in steps:
            owners.append(getattr(owners[-1], step, None))
        if hasattr(owners[-1], name):
            yield path, owners, name


def accept(client: Any, paths: Iterable[str], backend: str, take: Take, kind: type[Wrapped] = Wrapped) -> None:
    """Let the methods at `paths` take the arguments of `backend`."""
    for path, owners, name in methods(client, paths):
        override(owners[-1], name, carrying(path, take, in_headers=hasattr(client, "with_options")), backend, kind)
        for owner in owners:  # An accessor that was used earlier has kept the bare method.
            for accessor in _RAW_ACCESSORS:
                vars(owner).pop(accessor, None)
