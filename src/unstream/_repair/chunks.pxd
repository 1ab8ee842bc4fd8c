cimport cython
from .._plain cimport is_object, view

cdef tuple _NOT_TEXT

@cython.locals(fields=dict)
cpdef body_of(chunk)
cpdef bint has_text(dict delta) except -1
cpdef bint is_null(model, key) except -1
