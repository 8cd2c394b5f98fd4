// Clears a column of a matrix, but takes the pitch in bytes for one in elements.
#include <hip/hip_runtime.h>

__global__ void clear_column(float *matrix, int pitch) {
  matrix[threadIdx.x * pitch] = 0;
}

int main() {
  float *matrix;
  int rows = 64, pitch = 32 * sizeof(float);
  if (hipMalloc(&matrix, rows * pitch) != hipSuccess) return 1;
  clear_column<<<1, rows>>>(matrix, pitch);
  return hipDeviceSynchronize();
}
