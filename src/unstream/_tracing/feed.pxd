cimport cython

from .._aggregator cimport Aggregator

cdef class Feed:
    cdef public Aggregator aggregator
    cdef public bint ended
    cdef public object first_chunk_time, last_chunk_time, reading_thread, kept_chunks

@cython.locals(aggregator=Aggregator)
cdef _see(Feed feed, chunk)
