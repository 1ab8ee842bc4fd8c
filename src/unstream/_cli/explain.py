"""`--explain`: what the server sent, for a person."""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterator
from typing import Any

from .._aggregator import Aggregator
from .._merge.arguments import Arguments
from .._merge.log import Log
from .._merge.record import Path, Slot
from .._merge.text import Text
from .._plain import Json, objects
from .._protocols import PROTOCOLS
from .._sinks.text import printable

_COLUMNS = 48
_SHOWN = 300


class _TimedPieces(list[str]):
    """Remembers which chunks fed a text."""

    def __init__(self, log: Log, is_call: bool) -> None:
        self.positions = array("I")
        self._log = log
        self._is_call = is_call

    def append(self, piece: str) -> None:
        if piece or self._is_call:  # a call's header brings no text, but feeds it
            self.positions.append(self._log.position)
        super().append(piece)


class _TimedLog(Log):
    def __init__(self) -> None:
        super().__init__()
        self.fed: dict[Slot, array[int]] = {}

    def register(self, text: Text) -> list[str]:
        super().register(text)
        pieces = _TimedPieces(self, isinstance(text, Arguments))
        self.fed[text] = pieces.positions
        return pieces


def timed_aggregator() -> Aggregator:
    return Aggregator(_TimedLog())


def explain(aggregator: Aggregator, title: str, problem: str | None) -> str:
    """The report on a aggregator from `timed_aggregator`."""
    timeline = list(_timeline(aggregator))
    result, protocol = aggregator.finish(), aggregator.protocol or "chat"
    about = ", ".join(str(fact) for fact in (protocol, result.get("model"), result.get("id")) if fact)
    lines = [
        f"{title.capitalize()}: {about}",
        f"{aggregator.chunk_count} chunks, {f'INCOMPLETE: {problem}' if problem else 'complete'}",
    ]
    if aggregator.error:
        lines.append(f"Error: {_short(aggregator.error)}")
    indexes = [choice["index"] for choice in objects(result.get("choices"))]
    for position, message in enumerate(PROTOCOLS[protocol].output_messages(result)):
        heading = f"Choice {indexes[position]}" if indexes else "Message"
        lines += ["", f"{heading}, finish reason: {message['finish_reason'] or 'none'}", *_parts(message["parts"])]
    if timeline:
        lines += ["", *timeline]
    notes = aggregator.notes
    lines += ["", "Irregularities" if notes else "No irregularities", *(f"  {note}" for note in notes)]
    return "\n".join(map(printable, lines))


def _parts(parts: list[Json]) -> Iterator[str]:
    calls = 0
    for part in parts:
        if part.get("type") != "tool_call":
            yield f"  {part.get('type')}: {_short(part.get('content', part))}"
            continue
        arguments = part.get("arguments")
        yield f"  call {calls}: {part.get('name') or '(no name)'}, id {part.get('id') or '(none)'}"
        yield f"    arguments: {_short(arguments) if arguments else '(none)' if arguments != {} else '{}'}"
        if arguments and isinstance(arguments, str) and (fault := _json_fault(arguments)):
            yield f"    not valid JSON: {fault}"
        calls += 1


def _json_fault(text: str) -> str | None:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
    except (ValueError, RecursionError):
        return "too large or too deep to parse"
    return None


def _short(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= _SHOWN:
        return text
    return f"{text[: _SHOWN // 2]} [... {len(text) - _SHOWN:,} more characters ...] {text[-_SHOWN // 2 :]}"


def _timeline(aggregator: Aggregator) -> Iterator[str]:
    log = aggregator.log
    assert isinstance(log, _TimedLog)
    step = -(-log.position // _COLUMNS)
    lanes: dict[str, list[array[int]]] = {}
    for path, slot in aggregator._accumulator.walk() if aggregator._accumulator else ():
        if positions := log.fed.get(slot):
            lanes.setdefault(_name(path), []).append(positions)
    if lanes:
        yield f"Timeline, {'one chunk' if step == 1 else f'{step:,} chunks'} a column"
    width = max(map(len, lanes), default=0)
    for name, feeds in lanes.items():
        fed = {(position - 1) // step for positions in feeds for position in positions}
        bar = "".join("#" if column in fed else "." for column in range(-(-log.position // step)))
        first, last = min(positions[0] for positions in feeds), max(positions[-1] for positions in feeds)
        yield f"  {name:{width}}  {bar}  {f'chunk {first}' if first == last else f'chunks {first}-{last}'}"


def _name(path: Path) -> str:
    steps = (step for step in path if step not in ("message", "step_details"))
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)
    return printable(name[1:].replace(".partial_json", ".input"))
