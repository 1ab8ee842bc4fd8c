cpdef count(value)
cdef _find(usage, tuple places)
cdef dict _counts(dict values)
