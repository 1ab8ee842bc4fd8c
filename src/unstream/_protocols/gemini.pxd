cimport cython
from .._merge.counts cimport has_counts
from .._merge.record cimport Keyed, Record, Slot, as_list
from .._merge.state cimport MergeState
from .._plain cimport plain, view
from .accumulator cimport Accumulator

cdef class GeminiParts(Slot):
    cdef readonly Py_ssize_t latest_at
    cdef MergeState _state
    cdef Record _text
    cdef object _parts, _open_call
    cpdef add(self, fragment)
    cdef _add_text(self, dict part)

cdef class Candidates(Keyed):
    @cython.locals(candidate=Record)
    cpdef add(self, fragment)

cdef class GeminiAccumulator(Accumulator):
    cdef Record _response
    cdef bint _is_from_sdk
    cpdef bint add(self, dict event) except -1

cpdef _usage(Record response, key, fragment)
cdef bint _is_gemini(dict event) except -1
