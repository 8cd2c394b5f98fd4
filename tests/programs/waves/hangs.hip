// Kernels that hang, and kernels that only seem to. The argument picks one.
#include <hip/hip_runtime.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

__device__ int lock;

// The first wave waits for a flag that the last sets only after the barrier.
__global__ void stuck(int setter) {
  __shared__ volatile int flag;
  int wave = threadIdx.x / warpSize;
  if (wave == setter) flag = 0; // clears
  __syncthreads();
  if (wave == 0)
    while (flag == 0) {} // spins
  __syncthreads(); // waits
  if (wave == setter) flag = 1;
}

// The first work-group leaves without unlocking. The others count their tries, and back off.
__global__ void unreleased() {
  int tries = 0, pause = 1;
  while (atomicCAS(&lock, 0, 1) != 0) { // locks
    tries++;
    for (int i = 0; i < pause; i++) __builtin_amdgcn_s_sleep(1);
    if (pause < 128) pause *= 2;
  }
}

// Every work-group waits for all the others, of which some cannot start.
__global__ void crowded(int *arrived) {
  if (threadIdx.x != 0) return;
  atomicAdd(arrived, 1); // arrives
  while (*(volatile int *)arrived < gridDim.x) {} // gathers
}

__global__ void rounds(volatile int *done) {
  while (*done == 0) __syncthreads(); // goes round
}

// It reads the same word again and again, but counts towards an end.
__global__ void slow(volatile int *done, long tries) {
  while (*done == 0 && --tries > 0) {} // counts
}

__global__ void patient(volatile int *go) {
  while (*go == 0) {} // listens
}

int *shared;

void release(int) { *(volatile int *)shared = 1; }

int main(int, char **argv) {
  auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
  hipDeviceProp_t gpu;
  hipGetDeviceProperties(&gpu, 0);
  int *word;
  hipMalloc(&word, sizeof *word);
  hipMemset(word, 0, sizeof *word);
  hipHostMalloc(&shared, sizeof *shared);
  *shared = 0;
  if (is("stuck")) stuck<<<1, 4 * gpu.warpSize>>>(3);
  if (is("unreleased")) unreleased<<<3, 1>>>();
  if (is("crowded")) crowded<<<1000, 1>>>(word);
  if (is("rounds")) rounds<<<1, 2 * gpu.warpSize>>>(word);
  if (is("slow")) slow<<<1, 1>>>(word, 1L << 60);
  if (is("patient") || is("alarmed") || is("forgotten")) patient<<<1, 1>>>(shared);
  if (is("patient")) {
    sleep(1);
    release(0);
  }
  if (is("alarmed")) {
    signal(SIGALRM, release);
    alarm(1);
  }
  hipDeviceSynchronize();
  puts("finished");
}
