"""OpenTelemetry: the GenAI span conventions and histograms, on `opentelemetry-api` alone."""

from .._diagnostics import require

require("opentelemetry.trace", "otel")

from ._sink import OTelSink

__all__ = ["OTelSink"]
