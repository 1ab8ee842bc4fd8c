cimport cython
from .._merge.record cimport as_index, as_list
from .._merge.state cimport MergeState
from .._plain cimport view
from .chunks cimport body_of, has_text
from .ending cimport Ending
from .gaps cimport Gaps, lacks_counts
from .sequencer cimport Sequencer

cdef class _Choice:
    cdef public Sequencer sequencer
    cdef public object reasons, sample
    cdef public Py_ssize_t settlements

cdef class _Arrival:
    cdef public object chunk
    cdef public dict calling, unmerged
    cdef public list finishing, touched
    cdef public bint has_text, is_ending

cdef class ChatRepair:
    cdef MergeState _state
    cdef Gaps _gaps
    cdef Ending _ending
    cdef dict _notes, _choices, _holding
    cdef object _waiting
    cdef bint _is_irregular, _is_rewriting
    @cython.locals(arrival=_Arrival)
    cpdef list push(self, chunk)
    @cython.locals(body=dict, fields=dict)
    cdef dict _only_choice(self, chunk)
    @cython.locals(known=_Choice)
    cdef bint _passes_at_once(self, dict choice) except -1
    @cython.locals(body=dict)
    cdef _read(self, _Arrival arrival)
    @cython.locals(choice=_Choice, fields=dict, delta=dict)
    cdef _read_choice(self, _Arrival arrival, place, entry)
    cdef _Choice _choice(self, dict fields)
    @cython.locals(choice=_Choice)
    cdef _update_holding(self, list choices)
    cdef list _pass_on(self, list choices, bint is_urgent)
    @cython.locals(arrival=_Arrival, choice=_Choice)
    cdef list _take_whole(self)
