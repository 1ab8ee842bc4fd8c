from .._plain cimport plain

cdef class Assembly:
    cdef public object repairs
    cdef public bint finished
    cdef bint _is_last
    cpdef copy(self, value)
    cpdef label(self, value, positions)
