// Allocates device memory, writes one word in each of a few pages, and prints how many MiB its
// parent, the simulator, and it have ever held. Usage: sparse MIB PAGES.
#include <hip/hip_runtime.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <string>

__global__ void touch(int *words, size_t stride) { words[blockIdx.x * stride] = blockIdx.x; }

static void ok(hipError_t error) {
  if (error) fprintf(stderr, "%s\n", hipGetErrorString(error)), exit(2);
}

static double peak(pid_t process) {
  std::ifstream status("/proc/" + std::to_string(process) + "/status");
  for (std::string word; status >> word;)
    if (word == "VmHWM:" && status >> word) return std::stod(word) / 1024;
  exit(2);
}

int main(int, char **argv) {
  size_t bytes = atol(argv[1]) << 20, pages = atol(argv[2]), stride = bytes / 4 / pages;
  int *words, last;
  ok(hipMalloc(&words, bytes));
  touch<<<pages, 1>>>(words, stride);
  ok(hipMemcpy(&last, words + (pages - 1) * stride, 4, hipMemcpyDeviceToHost));
  if (last != pages - 1) return fprintf(stderr, "the last word is wrong\n"), 1;
  printf("%.1f\n", peak(getppid()) + peak(getpid()));
}
