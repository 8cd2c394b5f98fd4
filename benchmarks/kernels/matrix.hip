// Times a product of two N by N matrices of halves on the matrix cores. Usage: matrix N REPS.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

typedef _Float16 Halves __attribute__((ext_vector_type(4)));
typedef float Sums __attribute__((ext_vector_type(16)));

// One wave computes a 32 by 32 tile. B is stored by columns.
__global__ void multiply(float *c, const _Float16 *a, const _Float16 *b, int n) {
  int line = threadIdx.x % 32, side = threadIdx.x / 32;
  int top = 32 * blockIdx.y, column = 32 * blockIdx.x + line;
  const Halves *left = (const Halves *)(a + (top + line) * n) + side;
  const Halves *right = (const Halves *)(b + column * n) + side;
  Sums sums = 0;
  for (int k = 0; k < n / 4; k += 2)
    sums = __builtin_amdgcn_mfma_f32_32x32x8f16(left[k], right[k], sums, 0, 0, 0);
  for (int i = 0; i < 16; i++) c[(top + i / 4 * 8 + side * 4 + i % 4) * n + column] = sums[i];
}

static void ok(hipError_t error) {
  if (error) fprintf(stderr, "%s\n", hipGetErrorString(error)), exit(2);
}

int main(int, char **argv) {
  int n = atoi(argv[1]), reps = atoi(argv[2]), size = n * n;
  // Small integers, so that every sum is exact.
  const unsigned short halves[] = {0, 0x3c00, 0x4000, 0x4200}; // 0 to 3
  std::vector<int> numbers(2 * size);
  std::vector<unsigned short> factors(2 * size);
  for (int i = 0; i < 2 * size; i++) factors[i] = halves[numbers[i] = rand() % 4];

  _Float16 *ab;
  float *c;
  ok(hipMalloc(&ab, 4 * size));
  ok(hipMalloc(&c, 4 * size));
  ok(hipMemcpy(ab, factors.data(), 4 * size, hipMemcpyHostToDevice));
  double best = 1e30;
  while (reps--) {
    auto start = std::chrono::steady_clock::now();
    multiply<<<dim3(n / 32, n / 32), 64>>>(c, ab, ab + size, n);
    ok(hipDeviceSynchronize());
    std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count());
  }

  std::vector<float> product(size);
  ok(hipMemcpy(product.data(), c, 4 * size, hipMemcpyDeviceToHost));
  for (int i = 0; i < size; i++) {
    int sum = 0;
    for (int k = 0; k < n; k++) sum += numbers[i / n * n + k] * numbers[size + i % n * n + k];
    if (product[i] != sum) return fprintf(stderr, "element %d is wrong\n", i), 1;
  }
  printf("%.4f\n", best);
}
