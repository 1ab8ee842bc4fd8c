cimport cython

from .._aggregator cimport Aggregator
from .._plain cimport plain
from .feed cimport Feed
from .redact cimport redact_ended, redact_started
from .secrets cimport Secrets

@cython.final
cdef class Recording(Feed):
    cdef public object span, sinks, repair, chunk_filter, flush, correct
    cdef readonly Secrets secrets
    cdef object _summarise, _watch, _masker, __weakref__
    cdef bint _has_whole_reply
    cpdef watch(self, holder)
    cdef _end(self, ending)
    @cython.locals(aggregator=Aggregator)
    cdef _conclude(self, ending)
    cdef _deliver(self, method)

cdef _new_span(request)
