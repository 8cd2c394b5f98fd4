// Kernels for launch files.
#include <hip/hip_runtime.h>

#include <cassert>

extern "C" __global__ void saxpy(float *y, const float *x, float a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

struct Offsets {
  short row, column;
};

namespace grid {
// Reverses each work-group's part through dynamic LDS.
__global__ void mirror(long *out, const _Float16 *in, Offsets offsets) {
  extern __shared__ long cells[];
  int first = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x;
  cells[threadIdx.x] = (long)in[first + threadIdx.x] + offsets.row * blockIdx.y + offsets.column;
  __syncthreads();
  out[first + threadIdx.x] = cells[blockDim.x - 1 - threadIdx.x];
}
} // namespace grid

extern "C" __global__ void speak(int count) {
  auto cell = (volatile int *)malloc(sizeof(int));
  *cell = 10 * threadIdx.x;
  printf("work-item %d has %d: %s\n", (int)threadIdx.x, *cell, "and a tail that fills a second packet");
  assert(count > threadIdx.x);
}
