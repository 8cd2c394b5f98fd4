// When optimised, a variable loses its place in the middle of the kernel.
#include <hip/hip_runtime.h>

__global__ void fade(volatile int *data) {
  int early = data[threadIdx.x];
  data[threadIdx.x] = early; // last use
  int late = data[threadIdx.x + 64];
  data[threadIdx.x + 64] = late + 1;
}

int main() {
  int *data;
  hipMalloc(&data, 128 * sizeof *data);
  fade<<<1, 64>>>(data);
  hipDeviceSynchronize();
}
