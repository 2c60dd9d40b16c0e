// Runs a kernel's threads one after another, last first, so that code which counts on NumPy's
// order of writes fails here as it may on a device.
#include <ucontext.h>

#include "grid.h"

enum Schedule { ONE_THREAD, IN_TURN, COROUTINES };
constexpr unsigned MAX_THREADS = 1024, WARP_SIZE = 32;

dim3 threadIdx, blockIdx, blockDim, gridDim;
alignas(16) char shared_memory[256 * 1024];
unsigned long long lanes[MAX_THREADS];

static struct Thread {
    void* resume[5];
    Wait wait;
    bool started;
    alignas(64) char stack[32 * 1024];
} threads[MAX_THREADS], *current;
static void* scheduler[5];
static void (*kernel)(void**);
static void** arguments;

static dim3 place(unsigned number, dim3 shape) {
    return {number % shape.x, number / shape.x % shape.y, number / shape.x / shape.y};
}

// swapcontext would make a system call at every switch.
[[gnu::noinline]] static void jump(void** to) { __builtin_longjmp(to, 1); }

void wait_for(Wait wait) {
    if (!current) return;
    current->wait = wait;
    if (!__builtin_setjmp(current->resume)) jump(scheduler);
}

static void thread_main() {
    for (;;) {
        kernel(arguments);
        wait_for(ENDED);
    }
}

[[gnu::noinline]] static void resume(unsigned number) {
    current = &threads[number];
    threadIdx = place(number, blockDim);
    if (__builtin_setjmp(scheduler)) return;
    if (current->started) jump(current->resume);
    current->started = true;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {current->stack, 0, sizeof current->stack};
    makecontext(&context, thread_main, 0);
    setcontext(&context);
}

static void run_warp(unsigned first, unsigned end) {
    for (bool waiting = true; waiting;) {
        waiting = false;
        for (unsigned number = end; number-- > first;) {
            if (threads[number].wait > WARP) continue;
            resume(number);
            waiting |= current->wait == WARP;
        }
    }
}

static void run_coroutines(unsigned count) {
    for (unsigned number = 0; number < count; number++) threads[number].wait = NOTHING;
    for (bool waiting = true; waiting;) {
        waiting = false;
        for (unsigned first = 0; first < count; first += WARP_SIZE)
            run_warp(first, first + WARP_SIZE < count ? first + WARP_SIZE : count);
        for (unsigned number = 0; number < count; number++)
            if (threads[number].wait == BLOCK) threads[number].wait = NOTHING, waiting = true;
    }
    current = nullptr;
}

static void run_in_turn() {
    for (threadIdx.z = blockDim.z; threadIdx.z--;)
        for (threadIdx.y = blockDim.y; threadIdx.y--;)
            for (threadIdx.x = blockDim.x; threadIdx.x--;) kernel(arguments);
}

extern "C" [[gnu::visibility("default")]] void launch(
    void (*entry)(void**), void** values, dim3* grid, dim3* block, Schedule schedule, int flush
) {
    kernel = entry, arguments = values, gridDim = *grid, blockDim = *block;
#ifdef __x86_64__
    const unsigned mode = __builtin_ia32_stmxcsr(), FLUSH_SUBNORMALS = 0x8040;
    if (flush) __builtin_ia32_ldmxcsr(mode | FLUSH_SUBNORMALS);
#endif
    if (schedule == ONE_THREAD) {
        gridDim = blockDim = {1, 1, 1};
    }
    for (unsigned number = gridDim.x * gridDim.y * gridDim.z; number--;) {
        blockIdx = place(number, gridDim);
        if (schedule == COROUTINES) run_coroutines(blockDim.x * blockDim.y * blockDim.z);
        else run_in_turn();
    }
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#endif
}
