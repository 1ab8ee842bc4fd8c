cdef bint _holds(values, tuple keys) except -1
