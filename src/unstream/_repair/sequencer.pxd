cimport cython
from .._merge.tool_calls cimport ToolCall, ToolCalls
from .._plain cimport view
from .certainty cimport Certainty
from .chunks cimport is_null
from .fragment cimport Fragment
from .relay cimport Relay

@cython.final
cdef class _Queue:
    cdef ToolCall call
    cdef object sample, held
    cdef Certainty certainty
    cdef Relay relay
    cdef bint _has_name, has_whole_name, has_arguments_in_header
    cdef add(self, Fragment fragment)
    @cython.locals(first=Fragment)
    cdef bint starts_certain(self) except -1

cdef class Sequencer:
    cdef public bint is_well_formed
    cdef object _state, _note, _highest_index, _released
    cdef ToolCalls _calls
    cdef dict _queues, _opened
    cdef Py_ssize_t _turn, _arrivals, _releases
    cdef _Queue _latest
    cpdef bint is_holding(self) except -1
    cpdef bint has_released(self) except -1
    cpdef drop_released(self)
    @cython.locals(fragment=Fragment, queue=_Queue)
    cpdef add(self, source)
    @cython.locals(relay=Relay, certainty=Certainty, fields=dict, function=dict)
    cpdef bint add_if_usual(self, source) except -1
    @cython.locals(queue=_Queue, calls=list)
    cpdef advance(self, bint trusts_name)
    @cython.locals(certainty=Certainty)
    cdef bint _has_ended(self, _Queue queue) except -1
    cdef bint _opens_as_sent(self, _Queue queue) except -1
    @cython.locals(call=ToolCall)
    cdef bint _can_open(self, _Queue queue) except -1
    @cython.locals(call=ToolCall)
    cdef _open(self, _Queue queue)
    @cython.locals(relay=Relay, fragment=Fragment)
    cdef _release_certain(self, _Queue queue)
    @cython.locals(queue=_Queue)
    cpdef settle(self, has_finished)
    cdef _correct(self, _Queue queue, dict entry)
    cdef _hold_new(self, _Queue queue, piece, fields)
