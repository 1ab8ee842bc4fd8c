"""The repair of one stream of chat chunks."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import Any

from .._errors import MALFORMED, MAX_ENTRIES
from .._merge.record import as_index, as_list
from .._merge.state import MergeState, Notes, add_note, note_lines, reason_for
from .._plain import Json, view
from .._protocols.chat.choice import ChoiceState
from .chunks import body_of, has_text, is_blank, split_off_deltas, with_only_delta, with_tool_calls
from .ending import Ending
from .gaps import CHUNK_OBJECT, Gaps, lacks_counts
from .sequencer import Sequencer

#: Settling reads all the calls of a choice. If a server puts a finish reason on every chunk, only so many count.
_MAX_SETTLEMENTS = 16


class _Choice:
    """The state of one choice."""

    def __init__(self, sequencer: Sequencer, state: MergeState) -> None:
        self.sequencer = sequencer
        #: This merges only the finish reasons.
        self.reasons = ChoiceState(state)
        self.settlements = 0
        #: The first chunk with a fragment, and this choice's entry in it. New chunks are modelled on these.
        self.sample: Any = None

    def released_chunks(self) -> list[Any]:
        """Take the released fragments, each in a new chunk."""
        fragments = self.sequencer.take_released()
        return [with_only_delta(self.sample[0], self.sample[1], {"tool_calls": [fragment]}) for fragment in fragments]


class _Arrival:
    """A chunk that has been read and not yet passed on."""

    def __init__(self, chunk: Any) -> None:
        self.chunk = chunk
        #: The choices whose sequencers took fragments from it, and those that it finishes.
        self.calling: dict[_Choice, None] = {}
        self.finishing: list[_Choice] = []
        #: Both of these together.
        self.touched: list[_Choice] = []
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
        self._ending = Ending()

    @property
    def notes(self) -> list[str]:
        """The ids that were made up, and the input that passed as sent because it could not be merged."""
        return note_lines(self._notes)

    def push(self, chunk: Any) -> list[Any]:
        """Take the next chunk, and return those that can be passed on now."""
        self._state.position += 1
        try:
            choice = self._only_choice(chunk)
            if choice is not None and not self._holding and self._passes_at_once(choice):
                return [chunk]
            if choice is None:
                chunk = self._gaps.fill(chunk)
                if chunk is None:
                    return []
        except MALFORMED:
            pass  # Reading the chunk notes what is wrong with it.
        arrival = _Arrival(chunk)
        try:
            self._read(arrival)
        except MALFORMED as error:
            self._note(f"a chunk passed as sent: {reason_for(error)}")
        self._waiting.append(arrival)
        return self._pass_on(arrival.touched, arrival.has_text or len(self._waiting) > MAX_ENTRIES)

    def flush(self) -> list[Any]:
        """Return all that is held. Call this before the end of the stream, or an exception, is passed on."""
        choices = list(self._holding)
        for choice in choices:
            self._settle(choice)
        return self._pass_on(choices, True) + self._gaps.flush()

    # The short way for the usual chunks

    def _only_choice(self, chunk: Any) -> Json | None:
        """The fields of a chunk's only choice, unless the chunk may have gaps or may tell how the stream ends."""
        body = view(chunk)
        if "choices" not in body:
            body = view(body_of(chunk))
        choices, usage = body.get("choices"), body.get("usage")
        if type(choices) is not list or len(choices) != 1 or not self._gaps.has_output:
            return None
        if body.get("object") != CHUNK_OBJECT and type(chunk) is not dict:
            return None
        if usage is not None and (not self._ending.has_usage or self._gaps.is_holding() or lacks_counts(usage)):
            return None
        fields = view(choices[0])
        return None if fields.get("index") is None or fields.get("delta") is None else fields

    def _passes_at_once(self, choice: Json) -> bool:
        """Whether a choice brings only text, or more of the arguments of an open call, which are then taken."""
        if choice.get("finish_reason"):
            return False
        tool_calls = view(choice["delta"]).get("tool_calls")
        if not tool_calls:
            return True
        if self._is_rewriting or type(tool_calls) is not list or len(tool_calls) != 1:
            return False
        known = self._choices.get(choice["index"])
        return known is not None and known.sequencer.add_if_usual(tool_calls[0])

    # Reading a chunk

    def _read(self, arrival: _Arrival) -> None:
        body = view(body_of(arrival.chunk))
        entries = body.get("choices")
        arrival.is_ending = not entries
        for place, entry in enumerate(entries if isinstance(entries, (list, tuple)) else ()):
            try:
                if entry is not None:
                    self._read_choice(arrival, place, entry)
            except MALFORMED as error:
                self._note(f"a choice passed as sent: {reason_for(error)}")
        arrival.touched = [*arrival.calling, *arrival.finishing]
        for choice in arrival.finishing:
            if choice.settlements < _MAX_SETTLEMENTS:
                self._settle(choice)
        self._update_holding(arrival.touched)
        self._ending.add(body, bool(arrival.calling), bool(self._holding))

    def _read_choice(self, arrival: _Arrival, place: int, entry: Any) -> None:
        fields = view(entry)
        delta = view(fields.get("delta") or {})
        arrival.has_text |= has_text(delta)
        tool_calls, reason = delta.get("tool_calls"), fields.get("finish_reason")
        if tool_calls:
            choice = self._choice(fields)
            unmerged: list[Any] = []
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
                    choice.sample = choice.sample or (arrival.chunk, entry)
        if reason:
            choice = self._choice(fields)
            choice.reasons.add({"finish_reason": reason})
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
            is_closed = not choice.reasons.fields and self._ending.is_closed()
            choice.sequencer.settle(choice.reasons.has_finished(is_closed))
            self._holding.pop(choice, None)

    def _update_holding(self, choices: list[_Choice]) -> None:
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
                choice.sequencer.advance(True)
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
            chunk = with_tool_calls(arrival.chunk, arrival.unmerged) if arrival.unmerged else arrival.chunk
            if arrival.is_ending and released:
                # What else the deltas have goes before the fragments, and the finish reason goes after them.
                deltas, chunk = split_off_deltas(chunk) if arrival.unmerged else ([], chunk)
                ready += [*deltas, *released, chunk]
                released = []
            elif not (drops_blanks and arrival.unmerged and is_blank(chunk)):
                ready.append(chunk)
        return ready + released
