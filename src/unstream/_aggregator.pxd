cimport cython
from ._merge.assembly cimport Assembly
from ._merge.state cimport MergeState
from ._plain cimport view
from ._protocols.accumulator cimport Accumulator
from ._protocols.envelopes cimport unwrap

cdef Py_ssize_t _CHUNKS_BETWEEN_INTERRUPTS

cdef class Aggregator:
    cdef readonly MergeState _state
    cdef Accumulator _accumulator, _prelude
    cdef Assembly _assembly
    cdef Py_ssize_t _assembled_at
    cdef object _protocol, __weakref__
    cpdef add(self, chunk)
    cdef _add_unclaimed(self, dict event)
    cpdef _assemble(self, Assembly assembly)
