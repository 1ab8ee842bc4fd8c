"""Chat completions: the walk from a chunk down to the slots that its fragments belong in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any, ClassVar

from .._adapters import Shape, wire
from .._errors import UnstreamError
from .._merge.log import Log
from .._merge.record import Keyed, Path, Slot, as_list
from .._plain import Json, dig, plain
from .base import MALFORMED, Protocol, error_in
from .bounds import ClosingUsage, Openings
from .chat_rules import ENVELOPE
from .choice import Choice

_CHUNK = Shape("choices")
_CHOICE = Shape("index", "delta", "finish_reason", "logprobs")
_DELTA = Shape("content", "tool_calls")
_FRAGMENT = Shape("index", "function", "id", "type")
_FUNCTION = Shape("arguments", "name")

_IDENTITY = ("id", "created", "model")
_MARKS = frozenset({"choices", "id", "object", "model", "usage", "error", "type"})


class Chat(Protocol):
    name = "chat"
    rules = ENVELOPE
    object: ClassVar[str] = "chat.completion"
    choice: ClassVar[type[Choice]] = Choice
    #: The envelope's fields whose change is no reason to merge it again.
    unwatched: ClassVar[frozenset[str]] = frozenset({"choices", "object", "obfuscation", "p"})

    def __init__(self, log: Log, recognise: Callable[[Json], type[Protocol] | None]) -> None:
        Protocol.__init__(self, log, recognise)
        self.choices = Keyed(log, self.choice, "choices")
        self._closing = ClosingUsage()
        self._openings = Openings()
        # The envelope is merged only when it differs from the last in its keys or its watched fields.
        # A model without unknown fields has the same keys as any other of its class.
        self._keys: set[str] | None = None
        self._kind: type[Any] | None = None
        self._watch: Callable[[Json], Any] = len
        self._watched: Any = None

    @staticmethod
    def claims(sent: Json) -> bool:
        choices = sent.get("choices")
        if choices and isinstance(choices, (list, tuple)):
            choice = _CHOICE.read(choices[0])
            if choice["delta"] is not None or choice.get("message") is not None:
                return True
        return sent.get("object") == "chat.completion.chunk"

    def feed(self, chunks: Iterable[Any]) -> None:
        """Runs on every token, so it reads the usual fields in line and leaves the rest to the tables."""
        log, choices = self.log, self.choices.entries
        for chunk in chunks:
            log.position += 1
            if log.position >= log.compact_at:
                log.compact()
            try:
                if type(chunk) is not _CHUNK.literal:
                    sent = chunk if type(chunk) is dict else _CHUNK.unframed(chunk)
                    alike = sent.keys() == self._keys
                elif extra := chunk.__pydantic_extra__:
                    sent = chunk.__dict__ | extra
                    alike = sent.keys() == self._keys
                else:
                    sent, alike = chunk.__dict__, type(chunk) is self._kind
                parts = sent["choices"] if alike and self._watch(sent) == self._watched else None

                for part in parts or self._add_envelope(sent, chunk):
                    literal = type(part) is _CHOICE.literal and not part.__pydantic_extra__
                    sent = part.__dict__ if literal else _CHOICE.read(part)
                    choice = choices.get(sent["index"]) or self.choices.at(sent["index"])
                    if sent["finish_reason"] or sent["logprobs"] or len(sent) > 4:
                        part = self._add_choice(choice, sent)
                    else:
                        part = sent["delta"]

                    literal = type(part) is _DELTA.literal and not part.__pydantic_extra__
                    sent = part.__dict__ if literal else _DELTA.read(part)
                    if not (part.__pydantic_fields_set__ <= _DELTA.usual if literal else len(sent) == 2):
                        choice.message.add(sent)
                    if type(piece := sent["content"]) is str:
                        choice.content.append(piece)
                    elif piece:
                        choice.content.add(piece)
                    if not (fragments := sent["tool_calls"]):
                        continue

                    calls = choice.calls
                    for part in fragments if type(fragments) is list else as_list(fragments):
                        literal = type(part) is _FRAGMENT.literal and not part.__pydantic_extra__
                        sent = part.__dict__ if literal else _FRAGMENT.read(part)
                        part = sent["function"]
                        literal = type(part) is _FUNCTION.literal and not part.__pydantic_extra__
                        function = part.__dict__ if literal else _FUNCTION.read(part)
                        call, piece = calls.holders.get(sent["index"]), function["arguments"]
                        news = sent["id"] or function["name"] or len(sent) > 4 or len(function) > 2
                        if news or call is None or type(piece) is not str or not (call.type and call.body):
                            calls.place(sent)
                        else:
                            calls.touched = call
                            call.arguments.append(piece)
            except MALFORMED as error:
                raise log.refusal(error) from None

    def _add_envelope(self, sent: Json, chunk: Any) -> Any:
        """Merge all that lies outside the choices, and return the choices."""
        if sent.get("choices") is None:
            sent = wire(sent)
        parts = sent.get("choices") or ()
        if not isinstance(parts, (list, tuple)):
            raise UnstreamError(f"choices must be a list, got {type(parts).__name__}")
        if not (parts or sent.get("usage")):
            if sent.get("type") is not None:
                self.add_unknown(sent)
                return parts
            self.refuse_foreign(sent)
            if not any(sent.get(key) is not None for key in _MARKS):
                self.log.note("a chunk had none of the usual fields; its own were kept")
        elif not parts and sent.get("type") is not None:
            self.refuse_foreign(sent)
        self.root.add(sent)
        fields = self.root.fields
        extension = fields.get("x_groq") if sent.get("x_groq") else None
        if error := error_in(sent) or (extension and dig(extension, "error")):
            self.fail(error)
        reported = bool((sent.get("usage") and "usage" in fields) or (extension and dig(extension, "usage")))
        self._closing.see(reported, parts, self.log)

        self._keys = self._kind = None
        if parts and not (reported or self._closing.seen):
            keys = sent.keys() - self.unwatched - {key for key in _IDENTITY if fields.get(key)}
            self._watch = itemgetter(*keys) if keys else len
            self._watched = self._watch(sent | {key: plain(sent[key]) for key in keys if sent[key] is not None})
            self._keys, self._kind = set(sent), type(chunk) if sent is getattr(chunk, "__dict__", None) else None
        return [part for part in parts if part is not None]

    def _add_choice(self, choice: Choice, sent: Json) -> Any:
        """Merge all that lies outside the delta, and return the delta."""
        delta = sent["delta"]
        if delta is None and sent.get("text") is not None and not choice.is_blank:
            self.refuse_foreign({"choices": [sent]})
        choice.add(sent)
        if sent.get("error") or sent["finish_reason"] == "error":
            self.fail(plain(sent.get("error")) or {"message": "the finish reason was error"})
        if delta is None and sent.get("message") and choice.is_blank:
            self.log.note("a choice had a whole message and no delta; taken as the delta")
            return sent["message"]
        return delta

    @property
    def ended(self) -> bool:
        choices = self.choices.entries.values()
        return bool(choices) and (self._closing.seen or all(c.fields.get("finish_reason") for c in choices))

    def result(self) -> Json:
        ended, envelope = self.ended, self.root.value()
        choices = [choice.entry(index, ended) for index, choice in self.choices.ordered()]
        result = {"object": self.object, **envelope, "choices": choices}
        if "usage" in result:
            result["usage"] = result.pop("usage")  # last, where readers look for it
        _lift_usage(result)
        return self.with_error(result)

    def is_followed_by(self, sent: Json) -> bool:
        return self._openings.opens_another(sent, self.choices.entries, self.error is not None or self._closing.seen)

    def walk(self) -> Iterator[tuple[Path, Slot]]:
        return self.choices.walk(("choices",))


def _lift_usage(result: Json) -> None:
    """Move usage that was reported somewhere else to where the non-streamed response has it."""
    if type(extension := result.get("x_groq")) is dict:
        for key in ("usage", "usage_breakdown"):
            if extension.get(key) and result.setdefault(key, extension[key]) == extension[key]:
                del extension[key]
        if not extension:
            del result["x_groq"]
    if "usage" not in result:
        if reporters := [choice for choice in result["choices"] if "usage" in choice]:
            result["usage"] = reporters[-1].pop("usage") if len(reporters) == 1 else plain(reporters[-1]["usage"])
