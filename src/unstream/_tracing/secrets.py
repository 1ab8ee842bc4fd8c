"""The credentials of one call, so that they can be taken out wherever a server or an SDK repeats them."""

from __future__ import annotations

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from .._errors import MAX_DEPTH, UnstreamError
from .._plain import Json
from .credential_names import Meaning, is_credential_in_transit, looks_like_a_key, meaning_of

REDACTED = "[redacted]"

#: A shorter value would match ordinary words.
_MIN_LENGTH = 8
_USERINFO = re.compile(r"(?<=://)([^/?#\s]*)@")
_PARAMETER = re.compile(r"(?<=[?&#])([\w.-]+)=([^&#\s'\"]*)")
#: What is a credential in an error message, whoever it belongs to. AWS quotes its token in signature errors.
_IN_MESSAGE = re.compile(
    r"(?<=[Bb]earer )[\w.~+/=-]{8,}|(?<=Illegal header value ).*|(?<=x-amz-security-token:)[\w+/=-]+"
)


class Secrets:
    """Holds only strings, so that it keeps no client alive."""

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._has_environment = False
        #: The keys among the values, as of when there were this many values.
        self._keys: tuple[str, ...] = ()
        self._keys_count = 0
        self._reported_keys: tuple[str, ...] = ()

    def add(self, value: Any, depth: int = 0) -> None:
        """Add a credential, or every string in a structure that is one."""
        if isinstance(value, str):
            self._values.add(value)
        elif isinstance(value, (dict, list, tuple)):
            if depth > MAX_DEPTH:
                raise UnstreamError(f"nested more than {MAX_DEPTH} deep")
            for item in value.values() if isinstance(value, dict) else value:
                self.add(item, depth + 1)

    def add_settings(self, settings: Mapping[str, Any]) -> None:
        """Add what has a credential's name among a client's attributes or a function's arguments."""
        for name, meaning in _notable_names(tuple(settings)):
            if value := settings.get(name):
                if meaning is Meaning.HEADERS:
                    self.add_headers(value)
                else:
                    self.add(value)

    def add_headers(self, headers: Any) -> None:
        """Add the credentials in a mapping of headers or of query parameters."""
        if (raw := getattr(headers, "raw", None)) is not None:  # httpx decodes every header for `items()`.
            for name, value in raw:
                if is_credential_in_transit(name):
                    self._values.add(value.decode("latin-1"))
        elif headers and isinstance(headers, Mapping):
            for name, value in headers.items():
                if is_credential_in_transit(name):
                    self.add(value)

    def add_url(self, url: str) -> None:
        for userinfo in _USERINFO.findall(url):
            user, _, password = userinfo.partition(":")
            self.add([password or user, unquote(password or user)])
        for name, value in _PARAMETER.findall(url):
            if is_credential_in_transit(name):
                self.add([value, unquote(value)])

    def add_environment(self) -> None:
        """This is slow, so most calls do it only when they have an error message to redact."""
        if not self._has_environment:
            self._has_environment = True
            self.add_settings(os.environ)

    def has_new_keys(self) -> bool:
        """Whether `redact_data` would look for other keys than when this was last asked."""
        earlier, self._reported_keys = self._reported_keys, self._current_keys()
        return self._reported_keys != earlier

    def redact_data(self, value: Any) -> Any:
        """Plain data without the credentials that look like keys. It is `value` itself if that holds none."""
        keys = self._current_keys()
        return _replaced(value, keys) if keys and _holds(value, keys) else value

    def _current_keys(self) -> tuple[str, ...]:
        if self._keys_count != len(self._values):
            self._keys, self._keys_count = _keys(frozenset(self._values)), len(self._values)
        return self._keys

    def redact_message(self, message: str) -> str:
        """An error message or a log entry without any credential that is known, or that its place gives away."""
        self.add_environment()
        message = _replaced(message, _spellings(frozenset(self._values)))
        return _IN_MESSAGE.sub(REDACTED, _PARAMETER.sub(_redacted_parameter, _USERINFO.sub("", message)))


def public_url(url: str) -> str:
    """`url` without user, password, query and fragment."""
    return _USERINFO.sub("", url).partition("?")[0].partition("#")[0]


def url_without_credentials(url: str) -> str:
    """`url` without user, password and the parameters that are credentials. All else stays as it was written."""
    url = _USERINFO.sub("", url)
    for name, value in _PARAMETER.findall(url):
        if is_credential_in_transit(name):
            parameter = re.escape(f"{name}={value}")
            url = re.sub(rf"(?<=[?&#]){parameter}&|[?&#]{parameter}(?=#|$)", "", url)
    return url


def _redacted_parameter(match: re.Match[str]) -> str:
    return f"{match[1]}={REDACTED}" if is_credential_in_transit(match[1]) else match[0]


@lru_cache(maxsize=64)
def _notable_names(names: tuple[str, ...]) -> list[tuple[str, Meaning]]:
    return [(name, meaning) for name in names if (meaning := meaning_of(name)) is not Meaning.ORDINARY]


@lru_cache(maxsize=16)
def _spellings(values: frozenset[str]) -> list[str]:
    """Each way in which these credentials may be quoted, longest first, so that no part of one is left."""
    bare = {part for value in values for part in _parts(value.strip()) if len(part) >= _MIN_LENGTH}
    escaped = {form for part in bare for form in (json.dumps(part)[1:-1], quote(part, safe="", errors="replace"))}
    return sorted(bare | escaped, key=len, reverse=True)


def _parts(value: str) -> list[str]:
    """The credential in the value of a header: without its scheme, and for `Basic` also the password inside."""
    scheme, _, credential = value.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(credential).decode().partition(":")
            return [credential, password or user]
    if scheme.lower() in ("bearer", "token", "key", "api-key", "apikey"):
        return [credential.strip()]
    return [value, *re.findall(r"=([^\s;,/=]{16,})", value)]  # Cookies and AWS's signatures are lists of pairs.


@lru_cache(maxsize=16)
def _keys(values: frozenset[str]) -> tuple[str, ...]:
    """The spellings that cannot be ordinary text."""
    return tuple(spelling for spelling in _spellings(values) if looks_like_a_key(re.sub(r"[^\w\s-]", "0", spelling)))


def _holds(value: Any, keys: tuple[str, ...]) -> bool:
    """Whether one of the keys is anywhere in `value`. Nearly always none is, and then nothing need be copied."""
    if isinstance(value, str):
        if len(value) >= _MIN_LENGTH:
            for key in keys:
                if key in value:
                    return True
    elif type(value) is dict:
        fields: Json = value
        for name, field in fields.items():
            if _holds(name, keys) or _holds(field, keys):
                return True
    elif type(value) is list or type(value) is tuple:
        for entry in value:
            if _holds(entry, keys):
                return True
    return False


def _replaced(value: Any, spellings: Iterable[str]) -> Any:
    if isinstance(value, str):
        for spelling in spellings:
            if spelling in value:
                value = value.replace(spelling, REDACTED)
        return value
    if type(value) is dict:
        return {_replaced(key, spellings): _replaced(item, spellings) for key, item in value.items()}
    return type(value)(_replaced(item, spellings) for item in value) if type(value) in (list, tuple) else value
