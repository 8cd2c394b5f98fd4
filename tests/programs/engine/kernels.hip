// Run control on the GPU. The first argument picks a kernel.
#include <hip/hip_runtime.h>
#include <string.h>

struct Triple { int a; short b; double c; };

__device__ int total;

__device__ int scaled(int value, int factor) {
  return value * factor; // in scaled
}

__device__ Triple triple(int value) {
  return {value, (short)-value, value / 2.0};
}

__global__ void branches(int *out) {
  __shared__ int shared[128];
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  int result = 0; // has item
  if (item % 2) // parity
    result = scaled(item, 3); // odd
  else
    result = -item; // even
  Triple parts = triple(result); // joined
  shared[item % 128] = parts.a;
  __syncthreads(); // barrier
  out[item] = shared[item % 128]; // store
  if (item == 70)
    total = result;
}

__global__ void stray(int *out) {
  if (threadIdx.x >= 60)
    out[threadIdx.x + (1 << 18)] = 1; // wild store
}

__global__ void ratios(float *out) {
  float distance = (float)threadIdx.x - 5;
  out[threadIdx.x] = (distance * 2) / distance; // zero by zero
}

int main(int argc, char **argv) {
  int *out, groups = argc > 2 ? atoi(argv[2]) : 1, host[2] = {11, 12};
  hipMalloc(&out, groups * 128 * sizeof *out);
  hipMemcpy(out, host, sizeof host, hipMemcpyHostToDevice); // upload
  if (!strcmp(argv[1], "branches")) branches<<<groups, 128>>>(out);
  if (!strcmp(argv[1], "stray")) stray<<<1, 64>>>(out);
  if (!strcmp(argv[1], "ratios")) ratios<<<1, 64>>>((float *)out);
  hipMemcpy(host, out, sizeof host, hipMemcpyDeviceToHost);
  printf("results %d %d\n", host[0], host[1]);
}
