// Reuses a stream-ordered block while its stream is still busy.
#include <hip/hip_runtime.h>

__global__ void wait_for(volatile int *flag) {
  while (*flag == 0) {}
}

int main() {
  hipStream_t stream;
  int *pinned, *flag, *first, *second, value = 1;
  hipStreamCreate(&stream);
  // No kernel has this one. HIP frees a kernel's argument on another thread, when it gets to it.
  hipHostMalloc(&pinned, 44);
  hipHostMalloc(&flag, sizeof *flag);
  *flag = 0;
  hipMallocAsync((void **)&first, 100, stream);
  wait_for<<<1, 1, 0, stream>>>(flag);
  hipFreeAsync(first, stream);
  hipMallocAsync((void **)&second, 100, stream);
  *flag = 1;
  hipStreamSynchronize(stream);
  hipMemcpy(second, &value, 4, hipMemcpyHostToDevice);
  hipHostFree(pinned);
  return first != second;
}
