cimport cython
from ..._merge.assembly cimport Assembly
from ..._merge.record cimport Record
from ..accumulator cimport Accumulator
from .choice cimport Choices
from .ending cimport Openings

cdef class ChatAccumulator(Accumulator):
    cdef Record _root
    cdef bint _is_closed_by_usage
    cdef Openings _openings
    cdef object _object_name
    cpdef bint add(self, dict event) except -1
    cdef _merge(self, dict chunk, bint has_choices)
    cdef Choices _choices(self)
    cpdef bint is_complete(self) except -1
    @cython.locals(result=dict)
    cpdef result(self, Assembly assembly)

cdef _take_usage(dict result)
