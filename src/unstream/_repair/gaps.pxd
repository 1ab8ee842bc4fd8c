cimport cython
from .._plain cimport is_object, view

cdef class Gaps:
    cdef public bint has_output
    cdef bint _has_messages
    cdef object _usage, _usage_chunk
    cpdef bint is_holding(self) except -1

@cython.locals(counts=dict)
cpdef bint lacks_counts(usage) except -1
