cimport cython

from .._plain cimport plain

cpdef count(value)
@cython.locals(usage=dict)
cpdef chat_usage(reported)
cdef tuple _with_their_parts(prompt, completion, reported_total, cached, reasoning)
@cython.locals(path=tuple)
cdef _find(dict usage, tuple places)
cdef dict _counts(dict values)
