cimport cython

from .._plain cimport is_object, view
from .._tracing.http cimport see_http_request, see_response_headers
from .._tracing.recording cimport Recording
from .._tracing.secrets cimport Secrets
from .._tracing.tracer cimport current_recording

cpdef see_sent_request(Recording recording, request)
cdef _options_of(call)
cdef _raw_mode(options)
cdef _body_of(options)
@cython.locals(secrets=Secrets)
cdef _secrets_of(client, options)
cdef _public_address(base_url)
cdef _sdk_tracer_provider(client, options)
