"""Langfuse: a sink, a drop-in for `langfuse.openai`, and drop-ins for its chunk aggregators."""

from .._diagnostics import require

require("langfuse", "langfuse")

from ._aggregators import extract_streamed_openai_response, extract_streamed_response_api_response
from ._dropin import track_openai
from ._sink import LangfuseSink

__all__ = [
    "LangfuseSink",
    "extract_streamed_openai_response",
    "extract_streamed_response_api_response",
    "track_openai",
]
