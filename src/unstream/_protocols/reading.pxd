cimport cython

cdef dict _NUMERIC_SETTINGS

cpdef text_or_none(value)
cpdef list turns(conversation)
@cython.locals(turn=dict)
cpdef list messages(conversation, parts_of)
@cython.locals(parts=list)
cpdef list content_parts(content, readers, other=*)
cpdef dict tool_call(call_id, name, arguments)
