cimport cython

from .._merge.arguments cimport parse_object

cdef tuple _WORDS

@cython.locals(message=dict, part=dict, parts=list, attributes=dict)
cpdef dict content(span, protocol, list outputs, max_media_bytes)
cdef _exported_part(dict part, max_media_bytes)
