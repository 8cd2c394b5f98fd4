// The first wave waits for a flag that the last one sets only after the barrier.

#include <hip/hip_runtime.h>

__global__ void handover(int sender) {
  __shared__ volatile int ready;
  int wave = threadIdx.x / warpSize;
  if (wave == sender) ready = 0;
  __syncthreads();

  if (wave == 0)
    while (!ready) {}
  __syncthreads();
  if (wave == sender) ready = 1;
}

int main() {
  handover<<<1, 256>>>(3);
  return hipDeviceSynchronize();
}
