"""Which names mean a credential. A name is read as whole words, in any letter case and with any separator."""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import Any


class Meaning(Enum):
    """What a name says about its value."""

    ORDINARY = "an ordinary value, as under `sort_key` or `secretary`"
    CREDENTIAL = "a credential, as under `apiKey` or `client-secret`"
    KEY = "some key or token, as under `acme_key`, which is a credential if it looks like one"
    HEADERS = "headers or query parameters, which are never recorded"


_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# These patterns are matched against the words of a name, in lower case and joined by spaces.
_CREDENTIAL = re.compile(
    r"\b(?:(?:client|api|app)?secrets?|pass ?(?:word|wd|phrase)s?|credentials?|authori[sz]ation|connection ?string"
    r"|(?:x?api|access|account|admin|app|auth|encryption|licen[sc]e|master|private|secret|signing|subscription) ?keys?"
    r"|(?:access|ad|api|o?auth|bearer|id|refresh|sas|security|session) ?token)\b"
    r"|\b(?:auth|authentication|bearer|cookies?|jwt)$|^token$"
)
#: A last word that makes the name describe a credential, and not hold one.
_ABOUT_A_CREDENTIAL = re.compile(
    r" (?:alias|count|enabled|endpoint|hint|(?<!access key )id|length|method|mode|name|policy|status|type|url)$"
)
_ORDINARY_KEY = re.compile(
    r"\b(?:cache|dedup|foreign|group|idempotency|lookup|object|partition|primary|public|routing|row|shard|sort) key$"
    r"|\b(?:bos|continuation|cursor|end|eos|idempotency|next|pad|page|pagination|resume|start|stop|sync|unk) token$"
)
_KEY = re.compile(r" (?:key|token)$")
_HEADERS = re.compile(r"\bheaders$|^(?:custom|default|extra) query$")
#: In a header or a query, these short names are credentials too.
_IN_TRANSIT = frozenset({"key", "sig", "signature", "x-amz-signature", "x-goog-signature"})

_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=:-]{12,}|[\w+=-]{20,}")


@lru_cache(maxsize=4096)
def meaning_of(name: Any) -> Meaning:
    words = " ".join(_WORD.findall(str(name))).lower()
    if _HEADERS.search(words):
        return Meaning.HEADERS
    if _CREDENTIAL.search(words) and not _ABOUT_A_CREDENTIAL.search(words):
        return Meaning.CREDENTIAL
    return Meaning.KEY if _KEY.search(words) and not _ORDINARY_KEY.search(words) else Meaning.ORDINARY


@lru_cache(maxsize=4096)
def is_credential_in_transit(name: str | bytes) -> bool:
    """Whether a header or a query parameter with this name carries a credential."""
    text = name.decode("latin-1") if isinstance(name, bytes) else name
    return meaning_of(text) in (Meaning.CREDENTIAL, Meaning.KEY) or text.lower() in _IN_TRANSIT


def looks_like_a_key(text: str) -> bool:
    """Whether `text` is unlike a word or a placeholder, such as the `not-needed` that local servers take for a key."""
    return _RANDOM_LOOKING.fullmatch(text) is not None
