#include <hip/hip_runtime.h>

__device__ int twice(int value) {
  return 2 * value; // twice
}

__global__ void double_odd(int *out) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  if (item % 2)
    out[item] = twice(item);
}

int main() {
  int *out;
  hipMalloc(&out, 140 * sizeof(int));
  double_odd<<<2, 70>>>(out);
  return hipDeviceSynchronize();
}
