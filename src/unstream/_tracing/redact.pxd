from .._plain cimport objects
from .secrets cimport Secrets

cpdef redact_started(span, Secrets secrets)
cpdef redact_ended(span, Secrets secrets, masker)
cpdef redact_request(dict request, protocol_name, Secrets secrets)
cdef _redact_known_in_request(span, Secrets secrets)
cdef _redact_names(dict body, tuple conversation, tuple tool_keys, Secrets secrets)
cdef _by_name(name, value, Secrets secrets, int depth=*)
