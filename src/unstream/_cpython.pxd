from cpython.object cimport Py_TYPE, PyObject_GenericGetAttr

cdef extern from "Python.h":
    object PyObject_GenericGetDict(object, void *)

cdef inline attribute(value, name):
    return PyObject_GenericGetAttr(value, name)

cdef inline dict instance_dict(value):
    return PyObject_GenericGetDict(value, NULL)

cdef inline slot_value(slot, value):
    return Py_TYPE(slot).tp_descr_get(slot, value, None)
