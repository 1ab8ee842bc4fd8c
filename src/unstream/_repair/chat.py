"""The repair of one stream of chat chunks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from .._errors import MALFORMED, MAX_ENTRIES
from .._merge.record import as_index, as_list
from .._merge.state import MergeState, Notes, add_note, note_lines, reason_for
from .._plain import Json, view
from .._protocols.chat.accumulator import ChatAccumulator
from .._protocols.chat.choice import ChoiceState
from . import chunks
from .gaps import CHUNK_OBJECT, Gaps, lacks_counts
from .sequencer import Sequencer

#: Settling reads all the calls of a choice. If a server puts a finish reason on every chunk, only so many count.
_MAX_SETTLEMENTS = 16


class _Choice:
    """The state of one choice."""

    def __init__(self, sequencer: Sequencer, state: MergeState) -> None:
        self.sequencer = sequencer
        #: This merges only the finish reasons.
        self.ending = ChoiceState(state)
        self.settlements = 0
        #: A recent chunk with a fragment, and this choice's entry in it. New chunks are modelled on these.
        self.sample: tuple[Any, Any] = (None, None)

    def released_chunks(self) -> list[Any]:
        """Take the released fragments, each in a new chunk."""
        chunk, entry = self.sample
        fragments = self.sequencer.take_released()
        return [chunks.with_only_delta(chunk, entry, {"tool_calls": [fragment]}) for fragment in fragments]


class _Arrival:
    """A chunk that has been read and not yet passed on."""

    def __init__(self, chunk: Any) -> None:
        self.chunk = chunk
        #: The choices whose sequencers took fragments from it, and those that it finishes.
        self.calling: dict[_Choice, None] = {}
        self.finishing: list[_Choice] = []
        #: For each entry of `choices` from which fragments were taken, by its place, those that were not.
        self.unmerged: dict[int, list[Any]] = {}
        self.has_text = False
        #: Whether it has a finish reason or no choices, so that released fragments belong before it.
        self.is_ending = False


class ChatRepair:
    """Takes the chunks of one stream, and gives the chunks that the application should get.

    For as long as the stream is well formed, a chunk with a held fragment waits whole, so that the same objects pass
    in the same order. From the first sign that it is not, only fragments wait: each chunk passes at once without
    them, and each fragment follows in a new chunk when it is released.
    """

    def __init__(self) -> None:
        self._state = MergeState()
        #: The notes of the repair. Those of the merger stay in the state, as a span gets them from its own merge.
        self._notes: Notes = {}
        self._choices: dict[int, _Choice] = {}
        #: The choices that hold fragments, as an ordered set.
        self._holding: dict[_Choice, None] = {}
        self._gaps = Gaps()
        self._waiting: deque[_Arrival] = deque()
        #: Whether a chunk has had a form that is not the plainest, and whether chunks are rewritten by now.
        self._is_irregular = self._is_rewriting = False
        #: Tells whether a usage report has closed a stream that has no finish reason. Only a held call depends on
        #: that, so this gets only the first report and the chunks that come while a fragment is held.
        self._ending = ChatAccumulator(MergeState())
        self._has_usage = False

    @property
    def notes(self) -> list[str]:
        """The ids that were made up, and the input that passed as sent because it could not be merged."""
        return note_lines(self._notes)

    def push(self, chunk: Any) -> list[Any]:
        """Take the next chunk, and return those that can be passed on now."""
        self._state.position += 1
        if not self._holding and self._passes_at_once(chunk):
            return [chunk]
        arrival = _Arrival(chunk)
        with suppress(*MALFORMED):  # Reading the chunk notes what is wrong with it.
            arrival.chunk = self._gaps.fill(chunk)
            if arrival.chunk is None:
                return []
        try:
            self._read(arrival)
        except MALFORMED as error:
            self._note(f"a chunk passed as sent: {reason_for(error)}")
        self._waiting.append(arrival)
        is_urgent = arrival.has_text or len(self._waiting) > MAX_ENTRIES
        return self._pass_on([*arrival.calling, *arrival.finishing], is_urgent)

    def flush(self) -> list[Any]:
        """Return all that is held. Call this before the end of the stream, or an exception, is passed on."""
        choices = list(self._holding)
        for choice in choices:
            self._settle(choice)
        return self._pass_on(choices, is_urgent=True) + self._gaps.flush()

    def _passes_at_once(self, chunk: Any) -> bool:
        """The short way for the usual chunks, which bring only text or more of the arguments of an open call."""
        try:
            body = view(chunk)
            if "choices" not in body:
                body = view(chunks.body_of(chunk))
                if "choices" not in body:
                    return True
            (entry,) = body["choices"]
            fields = view(entry)
            if fields.get("finish_reason") or fields["index"] is None or not self._gaps.has_output:
                return False
            if body.get("object") != CHUNK_OBJECT and type(chunk) is not dict:
                return False
            if (usage := body.get("usage")) and (not self._has_usage or self._gaps.is_holding() or lacks_counts(usage)):
                return False
            tool_calls = view(fields["delta"]).get("tool_calls")
            if not tool_calls:
                return True
            if self._is_rewriting or type(tool_calls) is not list or len(tool_calls) != 1:
                return False
            return self._choices[fields["index"]].sequencer.add_if_usual(tool_calls[0])
        except (*MALFORMED, ValueError):
            return False

    # Reading a chunk

    def _read(self, arrival: _Arrival) -> None:
        body = view(chunks.body_of(arrival.chunk))
        entries = body.get("choices")
        arrival.is_ending = not entries
        for place, entry in enumerate(entries if isinstance(entries, (list, tuple)) else ()):
            try:
                if entry is not None:
                    self._read_choice(arrival, place, entry)
            except MALFORMED as error:
                self._note(f"a choice passed as sent: {reason_for(error)}")
        for choice in arrival.finishing:
            if choice.settlements < _MAX_SETTLEMENTS:
                self._settle(choice)
        self._update_holding([*arrival.calling, *arrival.finishing])
        if self._holding or (body.get("usage") and not self._has_usage):
            self._has_usage |= bool(body.get("usage"))
            self._ending.state.position = self._state.position
            if not self._ending.add(body):
                self._ending.add_unknown(body)

    def _read_choice(self, arrival: _Arrival, place: int, entry: Any) -> None:
        fields = view(entry)
        delta = view(fields.get("delta") or {})
        arrival.has_text |= chunks.has_text(delta)
        if tool_calls := delta.get("tool_calls"):
            choice, unmerged = self._choice(fields), []
            # Some accumulators read only the first fragment of a chunk, and others lose one whose index comes twice.
            self._is_irregular |= choice in arrival.calling or type(tool_calls) is not list or len(tool_calls) > 1
            for source in as_list(tool_calls):
                if source is None:
                    self._is_irregular, arrival.unmerged[place] = True, unmerged
                    continue
                try:
                    choice.sequencer.add(source)
                except MALFORMED as error:
                    self._note(f"a tool-call fragment passed as sent: {reason_for(error)}")
                    unmerged.append(source)
                else:
                    arrival.calling[choice], arrival.unmerged[place] = None, unmerged
                    choice.sample = (arrival.chunk, entry)
        if reason := fields.get("finish_reason"):
            choice = self._choice(fields)
            choice.ending.add({"finish_reason": reason})
            arrival.finishing.append(choice)
            arrival.is_ending = True

    def _choice(self, fields: Json) -> _Choice:
        index = as_index(fields.get("index") or 0)
        if index not in self._choices:
            self._state.count("choices")
            self._choices[index] = _Choice(Sequencer(self._state, self._note), self._state)
        return self._choices[index]

    def _settle(self, choice: _Choice) -> None:
        if choice.sequencer.is_holding():
            choice.settlements += 1
            choice.sequencer.settle(choice.ending.has_finished(self._ending.is_complete()))
            self._holding.pop(choice, None)

    def _update_holding(self, choices: Iterable[_Choice]) -> None:
        for choice in choices:
            if choice.sequencer.is_holding():
                self._holding[choice] = None
            else:
                self._holding.pop(choice, None)

    def _note(self, message: str) -> None:
        add_note(self._notes, message, self._state.position)

    # Passing chunks on

    def _pass_on(self, choices: list[_Choice], is_urgent: bool) -> list[Any]:
        """`choices` may have released fragments. `is_urgent` says that no chunk may be left waiting."""
        if self._is_rewriting:
            return self._rewrite(choices)
        if is_urgent and self._holding and not self._is_irregular:
            choices = [*choices, *self._holding]
            for choice in self._holding:
                choice.sequencer.advance(trusts_name=True)
            self._update_holding(choices)
        ready = []
        if not self._is_irregular and all([choice.sequencer.is_well_formed for choice in choices]):
            ready = self._take_whole()
            if not (is_urgent and self._waiting):
                return ready
        self._is_rewriting = True
        return ready + self._rewrite(self._choices.values())

    def _take_whole(self) -> list[Any]:
        """The waiting chunks whose fragments have all been released, up to the first that still has a held one."""
        ready = []
        while self._waiting and all([choice.sequencer.has_released() for choice in self._waiting[0].calling]):
            arrival = self._waiting.popleft()
            for choice in arrival.calling:
                choice.sequencer.drop_released()
            ready.append(arrival.chunk)
        return ready

    def _rewrite(self, choices: Iterable[_Choice]) -> list[Any]:
        """All waiting chunks without their fragments, and a new chunk for each fragment released in `choices`."""
        released = [chunk for choice in choices for chunk in choice.released_chunks()]
        ready: list[Any] = []
        drops_blanks = bool(released)
        while self._waiting:
            arrival = self._waiting.popleft()
            chunk = chunks.with_tool_calls(arrival.chunk, arrival.unmerged) if arrival.unmerged else arrival.chunk
            if arrival.is_ending and released:
                # What else the deltas have goes before the fragments, and the finish reason goes after them.
                deltas, chunk = chunks.split_off_deltas(chunk) if arrival.unmerged else ([], chunk)
                ready += [*deltas, *released, chunk]
                released = []
            elif not (drops_blanks and arrival.unmerged and chunks.is_blank(chunk)):
                ready.append(chunk)
        return ready + released
