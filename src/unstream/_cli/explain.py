"""`--explain`: what the server sent, for a person."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

from .._aggregator import Aggregator
from .._merge.assembly import Assembly
from .._plain import Json, objects
from .._protocols import PROTOCOLS
from .._sinks.text import printable

_COLUMNS = 48
_SHOWN = 300
#: The steps of a path that tell a reader nothing.
_IMPLIED_STEPS = re.compile(r"\.(?:message|step_details)(?=\.)|\.(?:function\.arguments|custom\.input)$")


class _FedText(str):
    """A text of the result, with the numbers of the chunks that fed it."""

    positions: Sequence[int]


class _FedObject(dict[str, Any]):
    """The same for a tool's input, which was streamed as text."""

    positions: Sequence[int]


class _LabellingAssembly(Assembly):
    """Builds a result in which each streamed value knows the chunks that fed it."""

    def label(self, value: Any, positions: Any) -> Any:
        if not isinstance(value, (str, dict)):
            return value
        labelled = _FedText(value) if isinstance(value, str) else _FedObject(value)
        labelled.positions = positions
        return labelled


def timed_aggregator() -> Aggregator:
    """An aggregator that `explain` can draw a timeline for."""
    aggregator = Aggregator()
    aggregator._state.keeps_timeline = True
    return aggregator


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
    lanes = dict(_lanes(aggregator._assemble(_LabellingAssembly()), ""))
    chunks_per_column = math.ceil(aggregator.chunk_count / _COLUMNS)
    if lanes:
        yield f"Timeline, {'one chunk' if chunks_per_column == 1 else f'{chunks_per_column:,} chunks'} a column"
    width = max(map(len, lanes), default=0)
    columns = range(math.ceil(aggregator.chunk_count / chunks_per_column))
    for name, positions in lanes.items():
        fed = {(position - 1) // chunks_per_column for position in positions}
        bar = "".join("#" if column in fed else "." for column in columns)
        first, last = min(positions), max(positions)
        yield f"  {name:{width}}  {bar}  {f'chunk {first}' if first == last else f'chunks {first}-{last}'}"


def _lanes(value: Any, path: str) -> Iterator[tuple[str, Sequence[int]]]:
    """Each streamed value in a labelled result, by a short form of its path, with the chunks that fed it."""
    if isinstance(value, (_FedText, _FedObject)):
        if value.positions:
            yield printable(_IMPLIED_STEPS.sub("", path).removeprefix(".")), value.positions
    elif isinstance(value, dict):
        for key, field in value.items():
            yield from _lanes(field, f"{path}.{key}")
    elif isinstance(value, list):
        for position, entry in enumerate(value):
            yield from _lanes(entry, f"{path}[{position}]")
