cimport cython

from .recording cimport Recording

@cython.final
cdef class SkippedBytes:
    cdef Recording _recording
    cdef list _pieces
    cdef Py_ssize_t _size
    cdef object _chunk_time
