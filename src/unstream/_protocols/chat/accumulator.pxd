from ..._merge.record cimport Record
from ..accumulator cimport Accumulator

cdef class ChatAccumulator(Accumulator):
    cdef Record _root
    cdef bint _is_closed_by_usage
    cdef object _object_name, _openings
    cpdef bint add(self, dict event) except -1
    cdef _merge(self, dict chunk, bint has_choices)
