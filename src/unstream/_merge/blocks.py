"""Lists whose entries are opened by a start event, fed by deltas and then closed.

Anthropic's content blocks, the items and parts of Responses, and Converse's blocks are such lists. Each event names
an index, but gateways reuse indexes, leave them out and send deltas to the wrong one. So a block is known by its
index, its kind and its id together.
"""

from __future__ import annotations

from typing import Any

from .._plain import Json, plain, view
from .arguments import Arguments
from .assembly import Assembly
from .record import Record, Rules, Slot, as_id, as_index, as_list, in_order
from .snapshots import restore
from .state import MergeState


class Block(Record):
    """One entry. Its `kind` says which deltas it takes, and `None` means that it takes any."""

    def __init__(self, state: MergeState, rules: Rules, index: int | None = None, kind: Any = None) -> None:
        Record.__init__(self, state, rules)
        self.index = index
        #: Each index under which the block was started or found.
        self.indexes: list[int] = []
        self.kind = kind
        self.id: Any = None
        #: The name of the tool, if the block is a call.
        self.name: Any = None
        self.is_started = self.is_closed = False
        self._snapshot: Json | None = None
        self._closed_at = 0

    def takes(self, kind: Any) -> bool:
        return kind is None or self.kind is None or kind == self.kind

    def close(self, snapshot: Json | None = None) -> None:
        """Mark the end of the block. `snapshot` is the provider's plain view of it, if the closing event had one."""
        self.is_closed, self._closed_at = True, self.state.position
        if snapshot is not None:
            self._snapshot = snapshot

    def update(self, snapshot: Json) -> None:
        """Take the fields of a plain snapshot that may lag behind the deltas, except those that the deltas build."""
        for key, value in snapshot.items():
            if not isinstance(self.fields.get(key), Slot):
                self.put(key, value)

    def reopen(self) -> None:
        """Go on from the closing snapshot, because more has come."""
        if self._snapshot is not None:
            self.update(self._snapshot)
        self.is_closed, self._snapshot = False, None

    def has_open_arguments(self) -> bool:
        """Whether the block holds JSON text that has begun and not ended."""
        for field in map(self.fields.get, self.rules):
            if isinstance(field, Arguments):
                return not field.is_empty() and field.closing_object() is None
        return False

    def value(self, assembly: Assembly) -> Any:
        streamed = self.as_dict(assembly, True)
        if self._snapshot is None:
            return streamed
        return restore(assembly.copy(self._snapshot), streamed, assembly, self._closed_at)


class Blocks(Slot):
    """The blocks of one list. `noun` names them in errors."""

    def __init__(self, state: MergeState, rules: Rules, noun: str) -> None:
        self._state = state
        self._rules = rules
        self._noun = noun
        #: The blocks in order of arrival.
        self.blocks: list[Block] = []
        #: The newest block with each index, of each kind, and under each `(kind, id)`.
        self._by_index: dict[int | None, Block] = {}
        self._by_kind: dict[Any, Block] = {}
        self._by_id: dict[tuple[Any, Any], Block] = {}

    def start(self, index: Any, kind: Any, block_id: Any = None, name: Any = None) -> Block:
        """The block that a start event opens. It is a new one, unless the event only repeats or continues another."""
        index, block_id = None if index is None else as_index(index), as_id(block_id)
        holder, known = self._by_index.get(index), self._by_id.get((kind, block_id))
        if known is not None and known.name and (not name or (name == known.name and known.has_open_arguments())):
            block = known
        elif holder is not None and not holder.is_closed and holder.takes(kind) and _may_be(holder, block_id, name):
            block = holder
        else:
            if holder is not None:
                self._state.note("a new entry started at the index of another; kept apart")
            block = self._new(index, kind)
        if block.is_started:
            self._state.note("an entry was started again; continued")
            block.reopen()
        block.is_started, block.kind, block.name = True, block.kind or kind, block.name or name
        self._register(block, index, block_id)
        return block

    def find(self, index: Any, kind: Any, block_id: Any = None) -> Block:
        """The block that an event for this `kind` belongs to. It is made if need be. `None` is any kind."""
        if index is None:
            self._state.note("an event had no index; placed by its id and type")
        holder = self.at(index)
        if holder is not None and holder.takes(kind) and (not block_id or holder.id == block_id):
            return holder
        return self._find_elsewhere(None if index is None else as_index(index), kind, as_id(block_id), holder)

    def _find_elsewhere(self, index: int | None, kind: Any, block_id: Any, holder: Block | None) -> Block:
        known = self._by_id.get((kind, block_id))
        if known is not None:
            return known
        fits = holder is not None and holder.takes(kind)
        # Some gateways make up a new id for each event, so an unknown id alone does not open a block.
        candidate = holder if fits else self._by_kind.get(kind)
        if candidate is not None and not (block_id and _is_another(candidate, index)):
            if fits:
                return candidate
            if holder is not None or (candidate.name and not candidate.is_closed and not block_id):
                self._state.note("an event did not fit the entry at its index; given to the last one of its type")
                return candidate
        if holder is not None and index is not None:
            self._state.note("an event did not fit the entry at its index; given a new one")
        block = self._new(index, kind)
        self._register(block, index, block_id)
        return block

    def at(self, index: Any) -> Block | None:
        """The block that holds an index or, without an index, the newest one."""
        if index is None:
            return self.blocks[-1] if self.blocks else None
        return self._by_index.get(as_index(index))

    def is_open(self) -> bool:
        """Whether the stream stands in the middle of a block."""
        return bool(self.blocks) and not self.blocks[-1].is_closed

    def remove(self, block: Block) -> None:
        """Take a block out of the list, and free its index."""
        if self.blocks[-1] is block:
            self.blocks.pop()
        else:
            self.blocks.remove(block)
        self._state.count(self._noun, -1)
        tables: list[tuple[dict[Any, Block], Any]] = [
            *[(self._by_index, index) for index in block.indexes],
            (self._by_kind, block.kind),
            (self._by_id, (block.kind, block.id)),
        ]
        for table, key in tables:
            if table.get(key) is block:
                del table[key]

    def _new(self, index: int | None, kind: Any) -> Block:
        self._state.count(self._noun)
        block = Block(self._state, self._rules, index, kind)
        self.blocks.append(block)
        return block

    def _register(self, block: Block, index: int | None, block_id: Any) -> None:
        self._by_kind[block.kind] = block
        if index is not None:
            self._by_index[index] = block
            block.indexes.append(index)
        if block_id and not block.id:
            block.id = block_id
            self._by_id[block.kind, block_id] = block

    def seed(self, value: Any) -> None:
        for index, entry in enumerate(as_list(value)):
            fields = view(plain(entry))
            self.start(index, as_id(fields.get("type")), fields.get("id"), fields.get("name")).fill(fields)

    def value(self, assembly: Assembly) -> Any:
        entries: list[Json] = []
        previous = None
        for block in in_order(self.blocks):
            entry = block.value(assembly)
            if previous is not None and block.id and block.index == previous.index and entry == entries[-1]:
                assembly.repair("a whole entry was sent again; kept once", self._state.position)
            else:
                entries.append(entry)
            previous = block
        return entries


def _may_be(block: Block, block_id: Any, name: Any) -> bool:
    """Whether a start event with this id and name can be about `block`."""
    has_other_id = block_id and block.id and block_id != block.id
    has_other_name = name and block.name and name != block.name
    return not (block.is_started and (has_other_id or has_other_name))


def _is_another(block: Block, index: int | None) -> bool:
    """Whether an event with an unknown id is about something other than `block`."""
    return bool(block.id) and (block.is_closed or (index is None and not block.is_started))
