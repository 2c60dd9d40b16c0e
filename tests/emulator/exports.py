"""Replace a Cython module's functions, for Python's callers and for compiled ones.

Compiled modules copy each other's function pointers from the capsules in `__pyx_capi__`. Capsules
and copies get a stub that calls the module's Python attribute, so a test may patch that again, and
an exception reaches the caller.
"""

import ctypes

from tests.emulator.toolchain import shared_library

_PYTHON = ctypes.PyDLL(None)
_PYTHON.PyCapsule_GetName.restype = ctypes.c_char_p
_PYTHON.PyCapsule_GetPointer.restype = ctypes.c_void_p

# For each of Cython's types: ours, and its letter in a format of Python's C API.
_TYPES = {
    "PyObject *": ("void*", "O"),
    "int": ("int", "i"),
    "unsigned int": ("unsigned", "I"),
    "float": ("float", "f"),
    "intptr_t": ("long", "l"),
    "size_t": ("unsigned long", "k"),
}


def replace(module, functions):
    capsules = {
        name: ctypes.py_object(capsule)
        for name, capsule in module.__pyx_capi__.items()
        if name in functions
    }
    signatures = {name: _PYTHON.PyCapsule_GetName(each) for name, each in capsules.items()}
    stubs = [_stub(name, signature.decode()) for name, signature in signatures.items()]
    library = ctypes.PyDLL(shared_library("\n".join(['#include "exports.h"', *stubs])))
    ctypes.c_void_p.in_dll(library, "module").value = id(module)
    vars(module).update(functions)
    for name, capsule in capsules.items():
        original = ctypes.c_void_p(_PYTHON.PyCapsule_GetPointer(capsule, signatures[name]))
        _PYTHON.PyCapsule_SetPointer(capsule, library[f"stub_{name}"])
        library.rebind(original, library[f"stub_{name}"])


def _stub(name, signature):
    returned, _, listed = signature.removesuffix(")").partition("(")
    returned = _TYPES[returned.strip()][0]
    # Cython's own parameters come last, and a callee may ignore those.
    listed = listed.partition("int __pyx_skip_dispatch")[0].removeprefix("void")
    types = [_TYPES[each] for each in listed.split(", ") if each]
    parameters = ", ".join(f"{kind} a{place}" for place, (kind, _) in enumerate(types))
    letters = "".join(letter for _, letter in types)
    values = "".join(f", a{place}" for place in range(len(types)))
    call = f'CALL("{name}", "({letters})"{values})'
    if returned != "void*":
        call = f"number({call}, {-1 if returned == 'int' else 0})"
    return f'extern "C" {returned} stub_{name}({parameters}) {{ return {call}; }}'
