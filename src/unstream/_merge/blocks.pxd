cimport cython
from .record cimport Record, Slot, as_index

cdef class Block(Record):
    cdef public object index, indexes, kind, id, name
    cdef public bint is_started, is_closed
    cdef object _snapshot, _closed_at
    cpdef bint takes(self, kind) except -1

cdef class Blocks(Slot):
    cdef public list blocks
    cdef object _state, _rules, _noun
    cdef dict _by_index, _by_kind, _by_id
    cpdef Block find(self, index, kind, block_id=*)
    cpdef Block at(self, index)
