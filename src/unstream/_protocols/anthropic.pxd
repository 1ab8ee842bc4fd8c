from .._merge.blocks cimport Blocks
from .._merge.record cimport as_id
from .._plain cimport view
from .accumulator cimport Accumulator

cdef class MessageAccumulator(Accumulator):
    cdef Blocks _blocks
    cdef object _message, _incomplete, _is_started, _is_stopped, _may_replay
    cpdef bint add(self, dict event) except -1
    cdef _add_delta(self, index, dict delta)
