// Calls of many shapes. Every function is handed the marker 77, and never changes it.
#include <hip/hip_runtime.h>

__device__ __attribute__((noinline)) int leaf(int marker, int value) { return value * 3 + marker; }

// Lanes leave it at different depths.
__device__ __attribute__((noinline)) int recursive(int marker, int depth) {
  if (depth <= 0) return leaf(marker, depth);
  return recursive(marker, depth - 1) * marker + depth;
}

// Its frame is realigned, so it has a base pointer too.
__device__ __attribute__((noinline)) int aligned(int marker, int index) {
  alignas(128) volatile int table[40];
  table[index % 40] = leaf(marker, index);
  return table[index % 40] + marker;
}

// It must save registers that calls otherwise preserve.
__device__ __attribute__((noinline)) int crowded(int marker, int value) {
  asm volatile("" ::: "v40", "v41", "v42", "v56", "s36", "s37", "s38", "s48", "s49", "s50");
  return aligned(marker, value) + marker;
}

__device__ __forceinline__ int inlined(int marker, int value) { return crowded(marker, value) + 1; }

__device__ __attribute__((noinline)) int last_call(int marker, int value) { return leaf(marker, value + 1); }

__device__ __attribute__((noinline)) int through(int marker, int (*function)(int, int), int value) {
  return function(marker, value) + inlined(marker, value) + marker;
}

extern "C" __global__ void kernel(int *out, int marker) {
  int item = __builtin_amdgcn_workitem_id_x();
  out[item] = through(marker, item % 2 ? recursive : last_call, item % 3);
}

int main() {}
