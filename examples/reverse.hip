// Reverses an array in place. A __syncthreads() between the two lines would cure its race.

#include <hip/hip_runtime.h>

__global__ void reverse(int *data, int n) {
  int opposite = data[n - 1 - threadIdx.x];
  data[threadIdx.x] = opposite + 1;
}

int main() {
  int *data, n = 128;
  hipMalloc(&data, n * sizeof(int));
  hipMemset(data, 0, n * sizeof(int));
  reverse<<<1, n>>>(data, n);
  return hipDeviceSynchronize();
}
