// A kernel for the editors' tests: every lane has its own values, and odd lanes take a branch.

#include <hip/hip_runtime.h>
#include <cstdio>

struct Pair {
  int item;
  float scaled;
};

__global__ void scale(int *out, int factor) {
  int item = blockIdx.x * blockDim.x + threadIdx.x;
  Pair pair = {item, item * 0.5f};
  int result = item * factor; // multiply
  if (item % 2) // test
    result += 1; // odd
  out[item] = result + pair.item; // store
}

int main(int argc, char **argv) {
  constexpr int groups = 40, items = groups * 64;
  int *out, last;
  hipMalloc(&out, items * sizeof *out);
  scale<<<groups, 64>>>(out, 3);
  hipMemcpy(&last, out + items - 1, sizeof last, hipMemcpyDeviceToHost);
  printf("last %d, \"%s\"\n", last, argv[argc - 1]);
  return 3;
}
