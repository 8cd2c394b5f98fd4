// Values of many kinds in a kernel, in every address space.
#include <hip/hip_runtime.h>

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

struct Particle {
  int tag;
  float2 position;
};

__device__ int counter = 7;
__constant__ float weights[2] = {0.5f, 1.5f};
int host_number = 1234;

__device__ int inspect(int &lane, int *own, int *shared, Particle particle) {
  auto scaled = [&](int factor) {
    return lane * factor + particle.tag;  // in the lambda
  };
  return scaled(3) + *own + *shared;
}

template <typename Item, int Items>
__global__ void kernel(int *out) {
  __shared__ Item tile[Items];
  __shared__ double totals[2];
  extern __shared__ short extra[];
  int lane = threadIdx.x + threadIdx.y * blockDim.x;
  int squares[3] = {lane, lane * lane, -1};
  Particle particle = {lane + 100, {lane * 0.5f, -2.25f}};
  __half narrow = __float2half(lane + 0.5f);
  hip_bfloat16 brain(lane * 2.0f);
  char word[8] = "wave";
  tile[lane] = lane + 1000;
  totals[lane % 2] = lane % 2 + 0.25;
  extra[lane] = -lane;
  __syncthreads();
  if (lane % 32 < 8)
    out[lane] = inspect(lane, squares + 1, tile + lane, particle);  // the call
  out[lane] += word[0] + counter + totals[1] + extra[0] + weights[lane % 2];
}

int main() {
  int *out;
  hipMalloc(&out, 96 * sizeof *out);
  hipMemset(out, 0, 96 * sizeof *out);
  kernel<int, 96><<<dim3(1, 2), dim3(48, 2), 96 * sizeof(short)>>>(out);
  return hipDeviceSynchronize() != hipSuccess;  // on the host
}
