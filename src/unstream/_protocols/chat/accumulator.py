"""Chat completions: the walk from a chunk down to the slots that its fragments belong in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar

from ..._adapters import wire
from ..._errors import UnstreamError
from ..._merge.log import Log
from ..._merge.record import Keyed, Path, Slot
from ..._plain import Json, dig, plain, view
from ..accumulator import MALFORMED, Accumulator, error_in
from .choice import Choice
from .ending import ClosingUsage, Openings
from .rules import ENVELOPE
from .usual import CHOICE, DELTA, FRAGMENT, FUNCTION, PADDING, LastEnvelope

#: What taking a chunk apart raises when it does not have the usual form.
_UNUSUAL = (*MALFORMED, ValueError)
_IDENTITY = ("id", "created", "model")
_MARKS = frozenset({"choices", "id", "object", "model", "usage", "error", "type"})


class ChatAccumulator(Accumulator):
    name = "chat"
    rules = ENVELOPE
    object: ClassVar[str] = "chat.completion"
    choice: ClassVar[type[Choice]] = Choice
    #: The envelope's fields whose change is no reason to merge it again, as long as no value of theirs was kept.
    unwatched: ClassVar[frozenset[str]] = frozenset({"choices", "object", "obfuscation", "p"})

    def __init__(self, log: Log, recognise: Callable[[Json], type[Accumulator] | None]) -> None:
        Accumulator.__init__(self, log, recognise)
        self.choices = Keyed(log, self.choice, "choices")
        self._last = LastEnvelope()
        self._closing = ClosingUsage()
        self._openings = Openings()

    @staticmethod
    def claims(sent: Json) -> bool:
        if sent.get("object") == "chat.completion.chunk":
            return True
        choices = sent.get("choices")
        first = view(choices[0] or {}) if choices and isinstance(choices, (list, tuple)) else {}
        return first.get("delta") is not None or first.get("message") is not None

    def feed(self, chunks: Iterable[Any]) -> None:
        """Runs on every token, so it takes a usual chunk apart in line, to hand only its news to only its slot."""
        log, last, choices = self.log, self._last, self.choices.entries
        for chunk in chunks:
            log.position += 1
            if log.position >= log.compact_at:
                log.compact()
            try:
                if type(chunk) is last.bare and (not (extra := chunk.__pydantic_extra__) or extra.keys() <= PADDING):
                    typed, sent, pick = True, chunk.__dict__, last.pick
                    if pick(sent) != last.values:
                        self._add_envelope(wire(chunk), type(chunk))
                else:
                    sent = wire(chunk)
                    if not last.is_repeated_by(sent):
                        self._add_envelope(sent, type(chunk))
                    typed = type(chunk) is last.model

                try:  # this merges nothing, so a chunk of any other form can start over
                    [part] = sent["choices"]
                    if typed:
                        own = part.__dict__ | extra if (extra := part.__pydantic_extra__) else part.__dict__
                        delta = own["delta"]
                        several = len(delta.__pydantic_fields_set__) > 1 or delta.__pydantic_extra__
                        lone = DELTA if several else delta.__dict__
                    else:
                        own = CHOICE | (part if type(part) is dict else view(part))
                        delta = view(own["delta"])
                        lone = DELTA if len(delta) > 1 else DELTA | delta
                    # `lone` is blank unless the delta has just one field, which then goes straight to its slot.
                    choice = choices[own["index"] or 0]
                    if (news := lone["content"]) is not None:
                        slot: Any = choice.message.content
                    elif news := lone["tool_calls"]:
                        slot, [part] = choice.message.calls, news
                        if typed:
                            head = part.__dict__
                            function = head["function"]
                            body, more = function.__dict__, part.__pydantic_extra__ or function.__pydantic_extra__
                        else:
                            head = FRAGMENT | view(part)
                            body = FUNCTION | view(head["function"])
                            more = len(head) + len(body) > 6
                        if not (more or head["id"] or body["name"]):  # then its index alone says which call
                            call = slot.touched = slot.holders[head["index"]]
                            if call.type and call.body and body["arguments"]:
                                slot, news = call.arguments, body["arguments"]
                    else:
                        slot, news = choice.message, delta
                except _UNUSUAL:
                    self._add_choices(sent)
                    continue

                if own["finish_reason"] or own["logprobs"] or len(own) > 4:
                    self._add_choice(choice, own)
                if type(news) is str:
                    slot.pieces.append(news)
                else:
                    slot.add(news)
            except MALFORMED as error:
                raise log.refusal(error) from None

    def _add_envelope(self, sent: Json, kind: type[Any]) -> None:
        """Merge all that lies outside the choices of a chunk, whose class is `kind`."""
        parts, usage = _choices_in(sent), sent.get("usage")
        if not (parts or usage):
            if sent.get("type") is not None:
                self.add_unknown(sent)
                return
            self.refuse_foreign(sent)
            if not any(sent.get(key) is not None for key in _MARKS):
                self.log.note("a chunk had none of the usual fields; its own were kept")
        elif not parts and sent.get("type") is not None:
            self.refuse_foreign(sent)
        self._last.forget(kind)
        self.root.add(sent)
        fields = self.root.fields
        extension = fields.get("x_groq") if sent.get("x_groq") else None
        if error := error_in(sent) or (extension and dig(extension, "error")):
            self.fail(error)
        reported = bool((usage and "usage" in fields) or (extension and dig(extension, "usage")))
        if reported or self._closing.seen:
            self._closing.see(reported, parts, self.log)
        if parts and not (reported or self._closing.seen):
            self._last.remember(sent, self.unwatched.difference(fields).union(filter(fields.get, _IDENTITY)))

    def _add_choices(self, sent: Json) -> None:
        for part in _choices_in(sent):
            if part is not None:
                own = view(part)
                choice = self.choices.at(own.get("index"))
                if (delta := self._add_choice(choice, own)) is not None:
                    choice.message.add(delta)

    def _add_choice(self, choice: Choice, sent: Json) -> Any:
        """Merge all that lies outside the delta, and return the delta."""
        delta = sent.get("delta")
        if delta is None and sent.get("text") is not None and not choice.message.is_blank:
            self.refuse_foreign({"choices": [sent]})
        choice.add(sent)
        if sent.get("error") or sent.get("finish_reason") == "error":
            self.fail(plain(sent.get("error")) or {"message": "the finish reason was error"})
        if delta is None and sent.get("message") and choice.message.is_blank:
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


def _choices_in(sent: Json) -> Sequence[Any]:
    parts = sent.get("choices") or ()
    if not isinstance(parts, (list, tuple)):
        raise UnstreamError(f"choices must be a list, got {type(parts).__name__}")
    return parts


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
