cimport cython

from .recording cimport Recording

cpdef see_response_headers(Recording recording, headers)
cpdef see_http_request(Recording recording, request)

@cython.final
cdef class ResponseTap:
    cdef Recording _recording
    cdef object _body, _source, _shadows
    cdef _follow(self, source)
