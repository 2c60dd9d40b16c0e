// What CuPy's bfloat16 is built on: the high half of a float, rounded to even.
#pragma once

struct __nv_bfloat16 {
    unsigned short bits;
    __nv_bfloat16() = default;
    __nv_bfloat16(float number) {
        unsigned all = __float_as_uint(number);
        bits = number != number ? 0x7fff : (all + 0x7fff + (all >> 16 & 1)) >> 16;
    }
    operator float() const { return __uint_as_float(unsigned(bits) << 16); }
#define IN_PLACE(op) void operator op##=(__nv_bfloat16 other) { *this = *this op other; }
    IN_PLACE(+) IN_PLACE(-) IN_PLACE(*) IN_PLACE(/)
#undef IN_PLACE
};
REINTERPRET(__bfloat16_as_ushort, __nv_bfloat16, unsigned short)
REINTERPRET(__ushort_as_bfloat16, unsigned short, __nv_bfloat16)
inline bool __hisnan(float x) { return isnan(x); }
inline bool __hisinf(float x) { return isinf(x); }
