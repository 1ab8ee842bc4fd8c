"""What can be decided about chat tool calls only in hindsight: index drift and replays."""

from __future__ import annotations

from operator import itemgetter

from .._plain import Json
from .calls import Call, Calls, in_order
from .log import Log
from .rules import LATEST


def settle(calls: Calls, finished: bool) -> dict[Call, Json]:
    """The final calls in order, with their entries. `calls` stays as it is: a later fragment may decide otherwise."""
    kept, _ = _fold_drift(calls.arrived)
    settled, seen = {}, set()
    for call in in_order(list(kept)):
        entry = kept[call].entry(finished)
        if call.id and call.body:
            identity = (call.id, call.name, entry[call.body].get("arguments", call))
            if identity in seen:
                _repair(call, "a whole call was sent again at another index; kept once")
                continue
            seen.add(identity)
        settled[call] = entry
    return settled


def sources(calls: Calls) -> list[tuple[int, Call]]:
    """Each tracked call that went into a final one, with the position of that."""
    positions = {call: position for position, call in enumerate(settle(calls, finished=True))}
    _, owners = _fold_drift(calls.arrived)
    found = [(positions[owner], call) for call, owner in owners.items() if call and owner in positions]
    return sorted(found, key=itemgetter(0))


def _fold_drift(arrived: list[Call]) -> tuple[dict[Call, Call], dict[Call | None, Call]]:
    """Give each call that never got an id or a name to the unfinished call touched before it.

    Returns the calls that remain, each with itself or a copy that has the strays too, and each call's owner.
    """
    kept: dict[Call, Call] = {}
    owners: dict[Call | None, Call] = {}
    for call in arrived:
        if not (call.id or call.name):
            text, owner = call.arguments.joined(), owners.get(call.before)
            if owner and (not text or kept[owner].arguments.closed() is None):
                if text or call.rest:
                    _repair(call, "a call's index drifted; its fragments were rejoined")
                    if kept[owner] is owner:
                        kept[owner] = _stand_in(owner)
                    _absorb(kept[owner], call)
                owners[call] = owner
                continue
            if not (text or call.rest):
                continue
            _repair(call, "a call has neither id nor name; kept as sent")
        elif not call.name:
            _repair(call, "a call has no name; kept as sent")
        kept[call] = owners[call] = call
    return kept, owners


def _stand_in(call: Call) -> Call:
    """A scratch copy of `call`, with a log of its own so that the stream's log does not keep it."""
    scratch = Log()
    scratch.position, scratch.repairs = call.arguments.opened, call.arguments.log.repairs
    copy = Call(scratch)
    copy.id, copy.type, copy.name, copy.body = call.id, call.type, call.name, call.body
    _absorb(copy, call)
    return copy


def _absorb(owner: Call, call: Call) -> None:
    owner.arguments.pieces.append(call.arguments.joined())
    if call.rest is not None:
        owner.rest = owner.rest or LATEST.record(owner.arguments.log)
        owner.rest.add(call.rest.value())


def _repair(call: Call, message: str) -> None:
    call.arguments.log.repairs.add(message, call.arguments.opened)
