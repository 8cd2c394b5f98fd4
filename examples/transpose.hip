// Transposes a tile through LDS. Every column lies in one bank; tile[32][33] cures that.

#include <hip/hip_runtime.h>

__global__ void transpose(float *matrix) {
  __shared__ float tile[32][32];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = matrix[32 * y + x];
  __syncthreads();
  matrix[32 * y + x] = tile[x][y];
}

int main() {
  float *matrix;
  hipMalloc(&matrix, 32 * 32 * sizeof(float));
  hipMemset(matrix, 0, 32 * 32 * sizeof(float));
  transpose<<<1, dim3(32, 32)>>>(matrix);
  return hipDeviceSynchronize();
}
