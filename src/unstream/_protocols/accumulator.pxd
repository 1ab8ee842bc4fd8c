from .._merge.state cimport MergeState

cdef class Accumulator:
    cdef public MergeState state
    cpdef bint add(self, dict event) except -1
