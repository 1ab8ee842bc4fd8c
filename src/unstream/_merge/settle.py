"""What can be decided about chat tool calls only in hindsight: index drift and replays."""

from __future__ import annotations

from .._plain import Json
from .calls import Call, Calls, in_order
from .log import Log
from .rules import LATEST


class Settled:
    """A call as it stands in the result, with the tracked calls that it was made from."""

    __slots__ = ("entry", "sources")

    def __init__(self, entry: Json, sources: list[Call]) -> None:
        self.entry = entry
        self.sources = sources


def settle(calls: Calls, finished: bool) -> list[Settled]:
    """The final calls, in order. `calls` stays as it is: a later fragment may decide otherwise."""
    groups, stand_ins = _fold_drift(calls.arrived)
    settled, seen = [], set()
    for call in in_order(list(groups)):
        entry = stand_ins.get(call, call).entry(finished)
        if call.id and call.body:
            identity = (call.id, call.name, entry[call.body].get("arguments", call))
            if identity in seen:
                _repair(call, "a whole call was sent again at another index; kept once")
                continue
            seen.add(identity)
        settled.append(Settled(entry, groups[call]))
    return settled


def _fold_drift(arrived: list[Call]) -> tuple[dict[Call, list[Call]], dict[Call, Call]]:
    """Give each call that never got an id or a name to the unfinished call touched before it."""
    groups: dict[Call, list[Call]] = {}
    stand_ins: dict[Call, Call] = {}
    owners: dict[Call | None, Call] = {}
    for call in arrived:
        if not (call.id or call.name):
            text, owner = call.arguments.joined(), owners.get(call.before)
            if owner and (not text or stand_ins.get(owner, owner).arguments.closed() is None):
                if text or call.rest:
                    _repair(call, "a call's index drifted; its fragments were rejoined")
                    if owner not in stand_ins:
                        stand_ins[owner] = _stand_in(owner)
                    _absorb(stand_ins[owner], call)
                owners[call] = owner
                groups[owner].append(call)
                continue
            if not (text or call.rest):
                continue
            _repair(call, "a call has neither id nor name; kept as sent")
        elif not call.name:
            _repair(call, "a call has no name; kept as sent")
        owners[call] = call
        groups[call] = [call]
    return groups, stand_ins


def _stand_in(call: Call) -> Call:
    """A scratch copy of `call`, with a log of its own so that the stream's log does not keep it."""
    scratch = Log()
    scratch.position, scratch.repairs = call.arguments.opened, call.arguments.log.repairs
    copy = Call(scratch)
    copy.id, copy.type, copy.name, copy.body = call.id, call.type, call.name, call.body
    _absorb(copy, call)
    return copy


def _absorb(owner: Call, call: Call) -> None:
    owner.arguments.append(call.arguments.joined())
    if call.rest is not None:
        owner.rest = owner.rest or LATEST.record(owner.arguments.log)
        owner.rest.add(call.rest.value())


def _repair(call: Call, message: str) -> None:
    call.arguments.log.repairs.add(message, call.arguments.opened)
