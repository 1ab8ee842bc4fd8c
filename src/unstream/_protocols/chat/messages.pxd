cimport cython

from ..._plain cimport objects
from ..reading cimport content_parts, tool_call

cdef frozenset _USUAL_FIELDS
cdef dict _BLOCKS

@cython.locals(fields=dict, calls=list)
cpdef list message_parts(message)
@cython.locals(fields=dict)
cpdef dict tool_call_part(dict call)
