from .._merge.arguments cimport Arguments
from .._merge.tool_calls cimport ToolCall

cdef class Certainty:
    cdef public Py_ssize_t length, certain_length
    cdef public object first_object
    cdef public bint is_in_doubt
    cdef ToolCall _call
    cdef Arguments _start
    cdef bint _may_be_cumulative
    cpdef add(self, str piece)
    cpdef bint add_if_usual(self, str piece) except -1
    cpdef trust(self)
    cdef _find_first_object(self, str piece)
