// What a kernel and the scheduler share.
#pragma once

struct dim3 { unsigned x, y, z; };
enum Wait { NOTHING, WARP, BLOCK, ENDED };

#pragma GCC visibility push(default)
extern "C" {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
extern char shared_memory[];
extern unsigned long long lanes[];  // each thread's latest offer to its warp
void wait_for(Wait);
}
#pragma GCC visibility pop

inline unsigned thread_number() {
    return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}
