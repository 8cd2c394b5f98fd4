// Goes wrong, or leads an eventful life, in the way that its argument names.
#include <hip/hip_runtime.h>

#include <cassert>
#include <string>
#include <thread>
#include <unistd.h>

__device__ __noinline__ void store(int *data, int index) {
  data[index] = 1; // the store
}

__global__ void overrun(int *data, int skip) {
  store(data, threadIdx.x < 70 ? 0 : threadIdx.x + skip); // the call
}

extern "C" __global__ void speak(int count) {
  printf("lane %d of %s, a line that needs more than one packet: %5.2f %#lx\n", (int)threadIdx.x,
         "the wave", 1.5 * count, 1ul << 40); // the printf
  assert(count > threadIdx.x); // the assertion
}

__global__ void spin(volatile int *flag) {
  while (*flag == 0) {} // the spin
  printf("released\n");
}

__device__ int hundreds;

// The last wave to arrive writes through a stale pointer.
__global__ void chase(int *arrivals, int *pinned, int *registered, int *alias, int *stale) {
  if (threadIdx.x % warpSize != 0) return;
  int rank = atomicAdd(arrivals, 1);
  if (rank < gridDim.x * blockDim.x / warpSize - 1) return;
  *alias += 1;
  __threadfence_system();
  printf("group %d is last; sum %d\n", (int)blockIdx.x, hundreds++ + (*pinned)++ + *registered);
  *stale = rank;
}

__global__ void sample(float *out) {
#ifdef __gfx90a__
  asm volatile("image_get_resinfo v[0:3], v0, s[0:7] dmask:0xf" ::: "v0", "v1", "v2", "v3");
#endif
}

int main(int, char **argv) {
  std::string what = argv[1];
  int *data, *flag;
  hipMalloc(&data, 256);
  hipMemset(data, 0, 256);
  hipHostMalloc(&flag, 4);
  *flag = 0;
  printf("before\n");
  if (what == "overrun") overrun<<<1, 128>>>(data, 2042);
  if (what == "null") overrun<<<1, 1>>>(nullptr, 0);
  if (what == "freed") hipFree(data), overrun<<<1, 1>>>(data, 0);
  if (what == "print") speak<<<1, 2>>>(2);
  if (what == "assert") speak<<<1, 2>>>(1);
  if (what == "unsupported") sample<<<1, 1>>>(nullptr);
  if (what == "deadlock") spin<<<1, 64>>>(flag);
  if (what == "stream-deadlock") spin<<<1, 64>>>(data), hipStreamSynchronize(nullptr);
  if (what == "slow-host") {
    spin<<<1, 1>>>(flag);
    std::thread([=] { sleep(1), *flag = 1; }).detach();
  }
  if (what == "chase") {
    int *alias, *stale, *registered = new int(0), value = 300;
    *flag = 20;
    hipMemcpyToSymbol(HIP_SYMBOL(hundreds), &value, sizeof value);
    hipHostRegister(registered, sizeof(int), hipHostRegisterMapped);
    hipHostGetDevicePointer((void **)&alias, registered, 0);
    hipMalloc(&stale, 64);
    hipFree(stale);
    chase<<<30, 256>>>(data, flag, registered, alias, stale);
  }
  if (what == "exec") fflush(stdout), execl(argv[0], argv[0], "print", nullptr);
  if (what == "wait") {
    spin<<<1, 1>>>(flag);
    printf("pid %d\n", getpid()), fflush(stdout);
    getchar();
    *flag = 1;
  }
  hipDeviceSynchronize();
  printf("after\n");
  return what == "status" ? 7 : 0;
}
