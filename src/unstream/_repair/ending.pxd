cdef class Ending:
    cdef public bint has_usage
    cdef object _accumulator
    cdef dict _deferred
    cpdef add(self, dict chunk, bint has_fragments, bint is_holding)
