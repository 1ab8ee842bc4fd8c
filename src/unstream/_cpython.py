"""The look-ups that read a pydantic model, which are made several times for each chunk.

This module is never compiled. A compiled module gets the functions of the same names in `_cpython.pxd`, which call
CPython's C API, and so avoid the detour through pydantic's `__getattr__`.
"""

from types import MemberDescriptorType

attribute = getattr
instance_dict = vars
slot_value = MemberDescriptorType.__get__
