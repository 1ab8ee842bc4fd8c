cimport cython
from .._merge.record cimport as_id, filled
from .._plain cimport is_object, plain, view

cdef tuple _HEADER_KEYS

cdef class Fragment:
    cdef public object source, type, name, piece
    cdef public dict fields, other_fields
    cdef public Py_ssize_t number, end

@cython.locals(others=dict)
cpdef dict other_fields(dict fields)
