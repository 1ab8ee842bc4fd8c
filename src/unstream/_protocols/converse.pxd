from .._merge.blocks cimport Blocks
from .._plain cimport is_object, view
from .accumulator cimport Accumulator

cdef class ConverseAccumulator(Accumulator):
    cdef Blocks _blocks
    cdef object _response, _role, _is_stopped
    cpdef bint add(self, dict event) except -1
    cdef _add_delta(self, dict payload)
    cdef dict _members(self, members)
