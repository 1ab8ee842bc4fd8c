cdef _redact_names(body, conversation, tool_keys, secrets)
cdef _by_name(name, value, secrets, int depth=*)
cdef _redact_known_in_request(span, secrets)
