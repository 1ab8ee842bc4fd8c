from .._plain cimport is_object, view

cpdef dict unwrap(dict chunk)
