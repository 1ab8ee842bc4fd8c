cdef bint _is_utf8(str text) except -1
cdef bint _is_sendable(values) except -1
