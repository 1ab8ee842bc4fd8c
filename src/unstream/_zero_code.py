"""The entry point through which `opentelemetry-instrument` starts tracing, with no change to the application."""

from __future__ import annotations

import os
from typing import Any


class Instrumentor:
    """OpenTelemetry loads every installed instrumentor, so this one acts only if UNSTREAM_INSTRUMENT asks for it."""

    def instrumentation_dependencies(self) -> tuple[str, ...]:
        return ()

    def instrument(self, **_: Any) -> None:
        if os.environ.get("UNSTREAM_INSTRUMENT", "").strip().lower() in ("1", "true"):
            from ._api import instrument
            from .otel import OTelSink

            instrument(OTelSink())
