cimport cython

@cython.final
cdef class Invocation:
    cdef public object target, args, kwargs, options
