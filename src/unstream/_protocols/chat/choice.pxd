cimport cython
from ..._merge.assembly cimport Assembly
from ..._merge.record cimport Keyed, Record, as_list, filled
from ..._plain cimport view

cdef class ChoiceState(Record):
    cdef object _whole, _whole_at, _whole_text
    cpdef add_without_delta(self, dict fields)
    cpdef bint has_finished(self, bint stream_is_complete) except -1
    cpdef dict entry(self, index, Assembly assembly)

cdef class Choices(Keyed):
    @cython.locals(choice=ChoiceState)
    cpdef add(self, fragment)
    @cython.locals(choice=ChoiceState)
    cpdef bint have_finish_reasons(self) except -1
    @cython.locals(choice=ChoiceState)
    cpdef value(self, Assembly assembly)
