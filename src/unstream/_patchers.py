"""The functions that patch other packages. Each imports its package only when it is called."""

from __future__ import annotations

from ._patch import Patch, apply_once
from ._report import require


def patch_openai() -> Patch:
    """Repair the openai SDK's own `.stream()` helpers and Assistants event handlers."""
    require("openai", "openai")
    from ._repair import install

    return apply_once(install)


def patch_opik() -> Patch:
    """Keep Opik's own wrappers, and swap their chunk aggregators for ours."""
    from .opik._seams import install

    return apply_once(install)


def patch_langfuse() -> Patch:
    """Keep Langfuse's own wrapper, and swap its chunk aggregators for ours."""
    from .langfuse._seams import install

    return apply_once(install)
