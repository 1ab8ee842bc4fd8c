cimport cython

cpdef sendable(value)
cpdef sendable_text(text)
cdef bint _is_utf8(text) except -1
@cython.locals(fields=dict, entries=list)
cdef bint _is_sendable(value) except -1
