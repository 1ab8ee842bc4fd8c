cimport cython

cdef Py_ssize_t _MIN_LENGTH

@cython.final
cdef class Secrets:
    cdef set _values
    cdef bint _has_environment
    cdef tuple _keys, _reported_keys
    cdef Py_ssize_t _keys_count
    cpdef add(self, value, int depth=*)
    cpdef add_settings(self, settings)
    cpdef add_headers(self, headers)
    cpdef bint has_new_keys(self) except -1
    cpdef redact_data(self, value)
    cdef tuple _current_keys(self)

@cython.locals(fields=dict)
cdef bint _holds(value, tuple keys) except -1
