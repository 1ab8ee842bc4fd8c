cdef bint _needs_langfuse(values) except -1
