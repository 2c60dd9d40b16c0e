// The part of CUDA C++ that NVRTC has built in and CuPy's kernels use.
#include <assert.h>
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include <type_traits>
#include <utility>

#include "grid.h"

#define __CUDACC_VER_MAJOR__ 12
#define __host__
#define __device__
#define __global__
#define __constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ alignas(16) static
constexpr int warpSize = 32;

// The driver passes the address of each argument.
template <class... Types, size_t... places>
void call(void (*kernel)(Types...), void** values, std::index_sequence<places...>) {
    kernel(*static_cast<Types*>(values[places])...);
}
template <class... Types> void call(void (*kernel)(Types...), void** values) {
    call(kernel, values, std::index_sequence_for<Types...>());
}
#define ENTRY(kernel) \
    extern "C" [[gnu::visibility("default")]] void enter_##kernel(void** values) { call(kernel, values); }

// Barriers and shuffles.
inline void __syncthreads() { wait_for(BLOCK); }
inline void __syncwarp(unsigned = -1) { wait_for(WARP); }
inline int own_lane() { return thread_number() % warpSize; }
template <class T> T from_lane(T value, int lane, int width) {
    static_assert(sizeof(T) <= sizeof *lanes);
    __builtin_memcpy(lanes + thread_number(), &value, sizeof(T));
    __syncwarp();
    if (lane >= 0 && lane / width == own_lane() / width)
        __builtin_memcpy(&value, lanes + thread_number() - own_lane() + lane, sizeof(T));
    __syncwarp();
    return value;
}
#define SHUFFLE(name, lane) \
    template <class T> T name(unsigned, T value, int n, int width = warpSize) { return from_lane(value, lane, width); }
SHUFFLE(__shfl_sync, own_lane() / width * width + n % width)
SHUFFLE(__shfl_up_sync, own_lane() - n)
SHUFFLE(__shfl_down_sync, own_lane() + n)
SHUFFLE(__shfl_xor_sync, own_lane() ^ n)

// Bits.
#define REINTERPRET(name, From, To) inline To name(From x) { return __builtin_bit_cast(To, x); }
REINTERPRET(__float_as_int, float, int)
REINTERPRET(__float_as_uint, float, unsigned)
REINTERPRET(__int_as_float, int, float)
REINTERPRET(__uint_as_float, unsigned, float)
REINTERPRET(__double_as_longlong, double, long long)
REINTERPRET(__longlong_as_double, long long, double)
#define __popc __builtin_popcount
#define __popcll __builtin_popcountll
#define __ffs __builtin_ffs
#define __ffsll __builtin_ffsll
inline int __clzll(unsigned long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __clz(unsigned x) { return __clzll(x) - 32; }
inline unsigned __umulhi(unsigned long long a, unsigned b) { return a * b >> 32; }
inline unsigned long long __umul64hi(__uint128_t a, unsigned long long b) { return a * b >> 64; }

// On floats, CUDA's min and max pass over NaN.
template <class A, class B>
using Number = std::enable_if_t<std::is_arithmetic_v<A> && std::is_arithmetic_v<B>, decltype(A() + B())>;
template <class A, class B> Number<A, B> min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> Number<A, B> max(A a, B b) { return b > a || a != a ? b : a; }

// Only for the types that CUDA has them for, so that what NVRTC refuses is refused here.
#define ATOMIC(name, T, result) inline T name(T* address, T b) { T a = *address; *address = result; return a; }
#define INTEGER_ATOMICS(T) \
    ATOMIC(atomicMin, T, min(a, b)) ATOMIC(atomicMax, T, max(a, b)) \
    ATOMIC(atomicAnd, T, a & b) ATOMIC(atomicOr, T, a | b) ATOMIC(atomicXor, T, a ^ b)
#define WORD_ATOMICS(T) \
    INTEGER_ATOMICS(T) ATOMIC(atomicAdd, T, a + b) ATOMIC(atomicExch, T, b) \
    inline T atomicCAS(T* address, T expected, T b) { T a = *address; if (a == expected) *address = b; return a; }
WORD_ATOMICS(int)
WORD_ATOMICS(unsigned)
WORD_ATOMICS(unsigned long long)
INTEGER_ATOMICS(long long)
ATOMIC(atomicAdd, float, a + b)
ATOMIC(atomicAdd, double, a + b)
ATOMIC(atomicSub, int, a - b)
ATOMIC(atomicSub, unsigned, a - b)

// Where one thread does all of an elementwise kernel, it goes backwards like the scheduler.
#include <cupy/carray.cuh>
#undef CUPY_FOR
#define CUPY_FOR(i, n) \
    for (ptrdiff_t end_ = (n), threads_ = ptrdiff_t(blockDim.x) * gridDim.x, \
                   i = threads_ == 1 ? end_ - 1 : ptrdiff_t(blockIdx.x) * blockDim.x + threadIdx.x; \
         size_t(i) < size_t(end_); i += threads_ == 1 ? -1 : threads_)
