"""How tracing reports its own trouble, which must never become the application's."""

from __future__ import annotations

import importlib
import logging
import sys
import traceback
import warnings
from collections.abc import Callable
from types import ModuleType

logger = logging.getLogger("unstream")
_warned: set[str] = set()


def log_fault(what: str, redact: Callable[[str], str] | None = None) -> None:
    """Log the exception being handled.

    Any message may quote a credential. So the exception's own is logged only through `redact`, those of the
    exceptions that it is chained to are left out, and log handlers are never given the exception itself.
    """
    kind, error, trace = sys.exc_info()
    report = "".join(traceback.format_tb(trace))
    if redact is None:
        report += getattr(kind, "__name__", "")
    else:
        report = redact(report + "".join(traceback.format_exception_only(kind, error)).rstrip())
    logger.warning("unstream: %s failed; the call itself is not affected\n%s", what, report)


def warn_missing(package: str, name: str, effect: str, once: bool = True) -> None:
    """Say that a private name of another package is gone."""
    message = f"unstream: {package} {_version(package)} has no {name}; {effect}"
    if once and message in _warned:
        return
    _warned.add(message)
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    except RuntimeWarning:  # the application turns warnings into errors
        logger.warning(message)


def _version(package: str) -> str:
    from importlib import metadata

    try:
        return getattr(sys.modules.get(package), "__version__", None) or metadata.version(package)
    except metadata.PackageNotFoundError:
        return "(version unknown)"


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ModuleNotFoundError(
            f'{module} is not installed. Run: pip install "unstream[{extra}]"', name=module
        ) from error
