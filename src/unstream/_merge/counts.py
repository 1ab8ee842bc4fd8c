"""Reports of token usage. Each report holds running totals, so counts are replaced and never summed."""

from __future__ import annotations

from typing import Any

from .._plain import Json, is_object, plain, view
from .assembly import Assembly
from .record import Slot, filled
from .state import MergeState


class Usage(Slot):
    """Keeps the latest value of each count, because a report may hold only some of them.

    Some servers fill the counts that they do not know with zeros. So zeros do not replace real counts where all the
    input counts of a report, or all its output counts, are zero. A zero beside another count of its side is true.
    """

    def __init__(self, state: MergeState) -> None:
        self._state = state
        self._counts: Json = {}

    def add(self, fragment: Any) -> None:
        if not is_object(fragment):
            return
        if not self._counts:
            report = plain(fragment)
            if filled(report):
                self._counts = report
                self._mark_chunk()
            return
        report, true_sides, kept_any = view(fragment), None, False
        for key, count in report.items():
            if count is None:
                continue
            self._mark_chunk()
            if type(count) is int and count != 0:
                self._counts[key] = count
                continue
            old, value = self._counts.get(key), plain(count)
            if has_counts(old) and not has_counts(value) and filled(value):
                true_sides = _sides_with_counts(report) if true_sides is None else true_sides
                if _side(key) not in true_sides:
                    kept_any = True
                    continue
            if type(old) is dict and type(value) is dict:
                old.update({name: each for name, each in value.items() if each is not None})
            elif old is None or filled(value):
                self._counts[key] = value
        if kept_any:
            self._state.note("a usage report had zeros for counts that came earlier; kept the earlier counts")
            self._mend_total()

    def _mark_chunk(self) -> None:
        state = self._state
        state.usage_at = state.position
        state.first_usage_at = state.first_usage_at or state.position

    def _mend_total(self) -> None:
        """A total that was worked out from a filler is too small."""
        counts = self._counts
        sides = [counts.get(f"{side}_tokens") for side in ("prompt", "completion", "input", "output")]
        if type(counts.get("total_tokens")) is int:
            counts["total_tokens"] = max(counts["total_tokens"], sum([each for each in sides if type(each) is int]))

    def value(self, assembly: Assembly) -> Any:
        return assembly.copy(self._counts)


def has_counts(value: Any) -> bool:
    """Whether plain data holds a number other than zero."""
    if type(value) is dict:
        for inner in value.values():
            if has_counts(inner):
                return True
        return False
    return (type(value) is int or type(value) is float) and value != 0


def _sides_with_counts(report: Json) -> set[str]:
    return {_side(key) for key, count in report.items() if has_counts(plain(count))}


def _side(key: Any) -> str:
    """Whether a count is about the `input` or the `output`. A total or a cost is about neither, which is `""`."""
    name = str(key).lower()
    if "input" in name or "prompt" in name or "cache" in name:
        return "input"
    return "output" if "output" in name or "completion" in name or "reasoning" in name else ""
