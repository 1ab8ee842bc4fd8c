cimport cython
from .._plain cimport view
from .record cimport Record, Slot, as_list
from .text cimport Text

cdef class Parts(Slot):
    cdef object _state
    cdef list _parts
    @cython.locals(part=Record)
    cpdef add(self, fragment)

cdef bint _continues(dict part, dict fragment) except -1

cdef class Content(Text):
    cdef Parts _parts
    cpdef add(self, fragment)
