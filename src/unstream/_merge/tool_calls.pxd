cimport cython
from .._plain cimport view
from .arguments cimport Arguments
from .assembly cimport Assembly
from .record cimport Record, Slot, as_id, as_index, as_list, filled
from .state cimport MergeState

cdef dict _NO_FIELDS

cdef class ToolCall(Slot):
    cdef public MergeState state
    cdef public object index, id, type, member
    cdef public Arguments arguments
    cdef public Record other_fields
    cdef list _name_pieces
    cdef Py_ssize_t _name_length
    cpdef bint has_name(self) except -1
    cpdef bint is_named(self, name) except -1
    cpdef extend(self, name, arguments)
    cpdef extend_name(self, piece)
    cpdef value(self, Assembly assembly)
    cpdef dict entry(self, Assembly assembly)

cdef class ToolCalls(Slot):
    cdef public list calls
    cdef public ToolCall latest
    cdef public dict previous
    cdef MergeState _state
    cdef dict _rules, _by_index, _by_id
    cpdef add(self, fragment)
    @cython.locals(call=ToolCall, holder=ToolCall, has_other_fields=bint)
    cpdef ToolCall place(self, dict fragment)
    cdef _identify(self, ToolCall call, call_id, index)
    @cython.locals(previous=ToolCall)
    cdef ToolCall _candidate(self, index, call_id, name, ToolCall holder)
