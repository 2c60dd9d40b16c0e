// What the stubs that exports.py writes have in common.
#include <link.h>
#include <string.h>

#pragma GCC visibility push(default)
extern "C" {
void* PyObject_CallMethod(void*, const char*, const char*, ...);
double PyFloat_AsDouble(void*);
void Py_DecRef(void*);
void* Py_BuildValue(const char*, ...);
int Py_IsInitialized();

void* module;

// CuPy frees its objects while Python exits, when the module may be empty already.
#define CALL(...) (Py_IsInitialized() ? PyObject_CallMethod(module, __VA_ARGS__) : Py_BuildValue("i", 0))

// Addresses are below 2^53, so a double holds every kind of result.
static double number(void* result, int failure) {
    if (!result) return failure;
    double value = PyFloat_AsDouble(result);
    Py_DecRef(result);
    return value;
}

// In the variables of CuPy's loaded modules, put one address wherever the other stands.
void rebind(void* before, void* after) {
    void* change[] = {before, after};
    dl_iterate_phdr([](dl_phdr_info* object, size_t, void* data) {
        auto change = static_cast<void**>(data);
        if (!strstr(object->dlpi_name, "/cupy")) return 0;
        for (auto part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
            if (part->p_type != PT_LOAD || !(part->p_flags & PF_W)) continue;
            // Variables with no initial value follow what the file holds.
            auto start = object->dlpi_addr + part->p_vaddr;
            auto word = (void**)((start + part->p_filesz) & -sizeof(void*));
            for (; word + 1 <= (void**)(start + part->p_memsz); word++)
                if (*word == change[0]) *word = change[1];
        }
        return 0;
    }, change);
}
}
