"""What the SDK has been told of one tool call. It concatenates everything, so each thing is said once."""

from __future__ import annotations

from typing import Any

from .._merge.tool_calls import ToolCall
from .._plain import Json


class Told:
    def __init__(self, call: ToolCall, position: int) -> None:
        self.call = call
        #: The call's place in the SDK's list.
        self.position = position
        self.id: Any = None
        self.name = ""
        self.text = ""
        self.anything = self.done = False

    @property
    def kind(self) -> Any:
        """The call's `type`, as the SDK hears it."""
        return self.call.type or self.call.member or "function"

    @property
    def wire_index(self) -> int:
        return self.position if self.call.index is None else self.call.index

    def news(self, text: str, fragment: Json) -> Json:
        """The fragment that brings the SDK up to date, with `text` as the arguments so far."""
        call = self.call
        news: Json = {key: value for key, value in fragment.items() if value is not None and key != "id"}
        news |= {"index": self.position, "type": self.kind}
        if call.id is not None and not self.id:
            news["id"] = call.id
        if news["type"] in ("function", "custom") or call.member:
            body = call.member or news["type"]
            member = news[body] = {key: value for key, value in news.get(body, {}).items() if key != "name"}
            member["input" if body == "custom" else "arguments"] = text[len(self.text) :]
            if call.name != self.name:
                member["name"] = call.name[len(self.name) :]
        self.accept(text)
        return news

    def says_only_news(self, text: str, fragment: Json) -> bool:
        """Whether the SDK can take `fragment` as it was sent."""
        call, function = self.call, fragment.get("function")
        if function is None and (call.type or "function") == "function":
            return False
        member = function or fragment.get("custom") or {}
        piece = member.get("arguments" if function else "input")
        return (
            fragment.get("index") == self.position
            and (fragment["type"] == (call.type or "function") if "type" in fragment else self.anything)
            and (fragment.get("id") or None) == (None if self.id else call.id or None)
            and (member.get("name") or "") == call.name[len(self.name) :]
            and ("" if piece is None else piece) == text[len(self.text) :]
        )

    def accept(self, text: str) -> None:
        self.id, self.name, self.text, self.anything = self.call.id, self.call.name, text, True
