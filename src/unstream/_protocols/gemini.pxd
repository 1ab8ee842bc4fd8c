from .._plain cimport view
