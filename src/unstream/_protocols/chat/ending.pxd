from ..._merge.record cimport as_list
from ..._plain cimport view
from .choice cimport Choices

cdef class Openings:
    cdef object _id
    cdef bint _id_was_steady, _had_role
    cpdef opens_another(self, dict chunk, Choices so_far, bint is_over)
