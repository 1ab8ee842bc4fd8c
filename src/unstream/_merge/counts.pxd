from .._plain cimport is_object, plain, view
from .record cimport Slot, filled
from .state cimport MergeState

cdef class Usage(Slot):
    cdef MergeState _state
    cdef dict _counts
    cpdef add(self, fragment)
    cdef _mark_chunk(self)

cpdef bint has_counts(value) except -1
