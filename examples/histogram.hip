// Counts how often each of 64 values occurs. The counts should add up to N, but do not.

#include <hip/hip_runtime.h>
#include <cstdio>
#include <numeric>
#include <vector>

constexpr int N = 1024, BINS = 64, BLOCK = 256;

__global__ void histogram(const int *values, unsigned *counts) {
  __shared__ unsigned local[BINS];
  int t = threadIdx.x;
  if (t < BINS)
    local[t] = 0;
  __syncthreads();

  int value = values[blockIdx.x * BLOCK + t];
  atomicAdd(&local[value], 1);

  if (t < BINS)
    atomicAdd(&counts[t], local[t]);
}

int main() {
  std::vector<int> values(N);
  for (int i = 0; i < N; i++)
    values[i] = i * 7 % BINS;
  std::vector<unsigned> counts(BINS);

  int *d_values;
  unsigned *d_counts;
  hipMalloc(&d_values, N * sizeof(int));
  hipMalloc(&d_counts, BINS * sizeof(unsigned));
  hipMemcpy(d_values, values.data(), N * sizeof(int), hipMemcpyHostToDevice);
  hipMemset(d_counts, 0, BINS * sizeof(unsigned));
  histogram<<<N / BLOCK, BLOCK>>>(d_values, d_counts);
  hipMemcpy(counts.data(), d_counts, BINS * sizeof(unsigned), hipMemcpyDeviceToHost);

  int total = std::accumulate(counts.begin(), counts.end(), 0);
  printf("counted %d of %d\n", total, N);
  return total != N;
}
