cimport cython
from .assembly cimport Assembly
from .record cimport in_order
from .tool_calls cimport ToolCall, ToolCalls

cdef class RepairedToolCalls(ToolCalls):
    cpdef value(self, Assembly assembly)

@cython.locals(call=ToolCall, whole=ToolCall)
cpdef dict final_calls(ToolCalls tool_calls, Assembly assembly)
@cython.locals(call=ToolCall)
cdef dict _rejoin_strays(ToolCalls tool_calls, Assembly assembly)
