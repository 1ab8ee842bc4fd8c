from .._merge.text cimport Text
from .accumulator cimport Accumulator

cdef class ResponsesAccumulator(Accumulator):
    cdef tuple _address
    cdef Text _text
    cdef object _response, _earlier, _items, _audio, _ended_at, _holder
    cpdef bint add(self, dict event) except -1
