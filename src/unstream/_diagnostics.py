"""How tracing reports its own trouble, which must never become the application's."""

from __future__ import annotations

import importlib
import logging
import sys
import warnings
from types import ModuleType

logger = logging.getLogger("unstream")
_warned: set[str] = set()


def log_fault(what: str) -> None:
    """Log the exception being handled."""
    logger.warning("unstream: %s failed; the call itself is not affected", what, exc_info=True)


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
