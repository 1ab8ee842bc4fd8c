cdef class MergeState:
    cdef public Py_ssize_t position, first_usage_at, usage_at
    cdef public bint keeps_timeline
    cdef public object notes, error, refusal
    cdef bint _error_is_detailed
    cdef dict _counts
    cpdef count(self, what, change=*)
