cimport cython
from .._merge.text cimport Text
from .._merge.tool_calls cimport ToolCall
from .._plain cimport is_object, view
from .chunks cimport is_null
from .fragment cimport Fragment

cdef class Relay:
    cdef public ToolCall call
    cdef public Py_ssize_t position
    cdef public bint is_open
    cdef public object id, name
    cdef public Text arguments
    cdef object _made_up_id, _type
    cpdef bint lacks_header(self) except -1
    @cython.locals(call=ToolCall, written=dict, body=dict)
    cpdef dict write(self, piece, dict other_fields)
    @cython.locals(fields=dict, body=dict)
    cpdef bint is_same(self, dict written, Fragment fragment) except -1
