// What CuPy's float16 is built on.
#pragma once

struct __half_raw { unsigned short x; };
struct half {
    _Float16 value;
    half() = default;
    half(__half_raw raw) : value(__builtin_bit_cast(_Float16, raw)) {}
    template <class T, class = Number<T, T>> half(T number) : value(number) {}
    operator float() const { return value; }
    operator __half_raw() const { return __builtin_bit_cast(__half_raw, value); }
};
using __half = half;
REINTERPRET(__half_as_ushort, half, unsigned short)
REINTERPRET(__ushort_as_half, unsigned short, half)
