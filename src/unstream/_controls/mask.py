"""`mask`: the application's function for each whole text that a user, a model or a tool produced.

Within the conversation, every string is masked unless its key says that it is something else. So a field that a
provider adds tomorrow is masked too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .._diagnostics import logger
from .._merge.arguments import INVALID, parse_json
from .._plain import Json
from .._protocols import PROTOCOLS
from .._span import Span
from .scope import suppress

Mask = Callable[[str], str]
FAILED = "[mask failed]"

#: Ids, roles, names and the like, which say how a conversation is built.
_STRUCTURE = frozenset({
    "id", "type", "object", "role", "name", "model", "status", "index", "phase", "channel", "language", "format",
    "detail", "ttl", "mime_type", "mimeType", "media_type", "tool_name", "server_label", "toolType", "outcome",
    "finish_reason", "native_finish_reason", "stop_reason", "finishReason", "completionReason", "category",
    "probability", "signature", "thoughtSignature", "thought_signature", "encrypted_content", "encrypted_index",
    "redactedContent",
})  # fmt: skip
#: The keys of a tool's arguments or result, or of a template's variables. All strings below them are data.
_FREE_FORM = frozenset({"input", "arguments", "args", "response", "json", "variables", "promptVariables", "parsed"})
#: The keys of media, if their value is base64.
_BINARY = frozenset({"data", "bytes", "file_data", "images", "image", "result"})
#: Where a response of any protocol may have text: an error, a body that was not understood, and what a search found.
_OTHER_OUTPUT = ("error", "output", "citations", "search_results")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{64,}={0,2}")  # google-genai sends the URL-safe alphabet.
_DATA_URL = re.compile(r"data:(?:image|audio|video|application)/[\w.+-]+;base64,[A-Za-z0-9+/=]*")


class Masker:
    """Applies the masks of one call."""

    def __init__(self, masks: Sequence[Mask]) -> None:
        self._masks = masks
        self._has_failed = False

    def mask_request(self, request: Json, protocol_name: str) -> None:
        """Mask a plain request in place."""
        self._mask_fields(request, PROTOCOLS[protocol_name].input_keys)

    def mask_ending(self, span: Span) -> None:
        """Mask the response, and the message of an error, which may quote the conversation."""
        output = span.output or {}
        if span.status_message and (span.error is not None or span.status == "error"):
            with suppress():
                span.status_message = self._apply(span.status_message)
        keys = (*PROTOCOLS[span.protocol].output_keys, *_OTHER_OUTPUT, *(key for key in output if _spells_tokens(key)))
        self._mask_fields(output, dict.fromkeys(keys))

    def _mask_fields(self, body: Json, keys: Iterable[str]) -> None:
        with suppress():  # A mask may ask a model, and tracing that call would mask it in turn, without end.
            for key in keys:
                if key in body:
                    body[key] = self._masked(key, body[key], is_data=key == "promptVariables", is_top=True)

    def _masked(self, key: str, value: Any, is_data: bool, is_top: bool = False) -> Any:
        if not is_data and not isinstance(value, str) and _spells_tokens(key):
            return None
        if isinstance(value, str):
            if not value or (not is_data and _is_no_text(key, value)):
                return value
            return self._apply(_unescaped(value) if key == "arguments" else value)
        # At the top, `input` is the conversation of Responses and not a tool's input.
        is_data = is_data or (key in _FREE_FORM and not is_top)
        if type(value) is list:
            return [self._masked(key, entry, is_data, is_top) for entry in value]
        if type(value) is dict:
            return {name: self._masked(str(name), field, is_data) for name, field in value.items()}
        return value

    def _apply(self, text: str) -> str:
        try:
            for mask in self._masks:
                text = mask(text)
                if not isinstance(text, str):
                    raise TypeError("a mask must return a string")
        except Exception as error:
            if not self._has_failed:  # The exception's message may quote the text, so only its type is logged.
                logger.warning("unstream: the mask raised %s; that text became %s", type(error).__name__, FAILED)
            self._has_failed = True
            return FAILED
        return text


def _spells_tokens(key: str) -> bool:
    """Such a field has a text token by token, where no mask could recognise anything. So it is left out."""
    return key == "context" or key.endswith(("logprobs", "logprobsResult", "token_ids"))


def _is_no_text(key: str, value: str) -> bool:
    if key in _STRUCTURE or key.endswith(("_id", "Id")):
        return True
    return bool(_DATA_URL.fullmatch(value) or (key in _BINARY and _BASE64.fullmatch(value)))


def _unescaped(arguments: str) -> str:
    """JSON text with its `\\u` escapes written as characters, so that a mask finds a name such as José in it."""
    if "\\u" not in arguments or (value := parse_json(arguments)) is INVALID:
        return arguments
    return json.dumps(value, ensure_ascii=False)
