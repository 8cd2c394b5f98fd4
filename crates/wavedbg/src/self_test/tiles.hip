// A kernel with state in registers, LDS, scratch and global memory, and ways to make it fail.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstring>

__device__ int total;

__device__ int scaled(int value, int *out) {
  int twice = 2 * value;
  *out = twice; // store
  return twice + 1;
}

__global__ void tiles(int *out, int mode) {
  __shared__ int tile[128];
  int item = threadIdx.x, group = blockIdx.x + 2 * blockIdx.y;
  int own[3] = {item, group, 1000 * group + item};
  tile[item] = own[2];
  __syncthreads();
  int *place = out + 96 * group + item; // placed
  if (mode == 1 && group == 1 && item >= 64) place = nullptr;
  if (mode == 2 && group == 2) __builtin_trap();
  int result = scaled(tile[95 - item], place); // call
  if (group == 3 && item == 5) total = result; // one lane
}

thread_local int launches = 7;

int main(int argc, char **argv) {
  int mode = argc < 2 ? 0 : strcmp(argv[1], "fault") == 0 ? 1 : 2;
  int *out, results[4 * 96];
  hipMalloc(&out, sizeof results);
  launches += 1;
  tiles<<<dim3(2, 2), 96>>>(out, mode);
  hipMemcpy(results, out, sizeof results, hipMemcpyDeviceToHost);
  printf("last = %d\n", results[4 * 96 - 1]);
}
