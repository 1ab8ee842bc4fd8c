"""Finds inline media in data that no protocol has read for us, such as what a tool gave back."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from .._plain import Json
from .._protocols.reading import image_type

#: Takes the key, the media type and the base64 of one file, and gives the fields that stand in its place.
Replace = Callable[[str, str, str], Json]

UNKNOWN_TYPE = "application/octet-stream"

#: The keys under which providers and tools put base64. Under any other key, it could be text.
_DATA_KEYS = frozenset({"data", "bytes", "base64", "b64_json", "blob", "file_data", "result"})
_TYPE_KEYS = ("mime_type", "media_type", "mimeType")
_FORMAT_KEYS = ("format", "output_format")
_FORMATS = {
    **{name: f"image/{name}" for name in ("png", "jpeg", "gif", "webp")},
    **{name: f"audio/{name}" for name in ("wav", "mp3", "flac", "ogg")},
    **{name: f"video/{name}" for name in ("mp4", "webm")},
    "pdf": "application/pdf",
}
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]+=*")


def size_in_bytes(base64: str) -> int:
    return (len(base64) - base64[-2:].count("=")) * 3 // 4


def describe(mime_type: Any, base64: str) -> str:
    """What a reader is shown in place of a file."""
    return f"[{mime_type or UNKNOWN_TYPE}, {size_in_bytes(base64)} bytes]"


def replace_base64(value: Any, replace: Replace, larger_than: int, mime_type: str | None = None) -> Any:
    """A copy of plain data, in which each file of more than `larger_than` bytes is replaced.

    A file has the `mime_type` of the nearest object around it that names one.
    """
    if type(value) is list:
        return [replace_base64(item, replace, larger_than, mime_type) for item in value]
    if type(value) is not dict:
        return value
    mime_type = _type_in(value) or mime_type
    copy: Json = {}
    for key, item in value.items():
        if key in _DATA_KEYS and type(item) is str and size_in_bytes(item) > larger_than and _BASE64.fullmatch(item):
            copy |= replace(key, mime_type or image_type(item) or UNKNOWN_TYPE, item)
        else:
            copy[key] = replace_base64(item, replace, larger_than, mime_type)
    return copy


def _type_in(holder: Json) -> str | None:
    for key in _TYPE_KEYS + _FORMAT_KEYS:
        if type(name := holder.get(key)) is str:
            return name if key in _TYPE_KEYS else _FORMATS.get(name)
    return None
