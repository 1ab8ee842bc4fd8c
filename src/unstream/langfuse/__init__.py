"""Langfuse: a sink, a drop-in for `langfuse.openai`, and drop-ins for its chunk aggregators."""

from .._report import require

require("langfuse", "langfuse")

from ._aggregators import extract_streamed_openai_response, extract_streamed_response_api_response
from ._sink import LangfuseSink
from ._track import track_openai

__all__ = [
    "LangfuseSink",
    "extract_streamed_openai_response",
    "extract_streamed_response_api_response",
    "track_openai",
]
