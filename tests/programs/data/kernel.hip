// Values of many kinds in a kernel, in every address space.
#include <hip/hip_runtime.h>

#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

enum class Colour { Red, Green };

struct Base {
  int tag;
};

struct Particle : Base {
  float position[2];
  unsigned spin : 3;
  Colour colour;
};

typedef float Float4 __attribute__((ext_vector_type(4)));

__device__ int counter = 7;
int host_number = 1234;

__device__ int inspect(int &lane, int *own, int *shared, Particle particle) {
  auto scaled = [&](int factor) {
    return lane * factor + particle.tag;  // in the lambda
  };
  return scaled(3) + *own + *shared;  // in the callee
}

__global__ void kernel(int *out) {
  __shared__ int tile[96];
  int lane = threadIdx.x + threadIdx.y * blockDim.x;
  int squares[3] = {lane, lane * lane, -1};
  Particle particle = {{lane + 100}, {lane * 0.5f, -2.25f}, lane & 7u, Colour::Green};
  Float4 vector = {1, 2, 3, float(lane)};
  __half narrow = __float2half(lane + 0.5f);
  hip_bfloat16 brain(lane * 2.0f);
  char word[8] = "wave";
  tile[lane] = lane + 1000;
  __syncthreads();
  if (lane % 32 < 8)
    out[lane] = inspect(lane, squares + 1, tile + lane, particle);  // the call
  out[lane] += vector.w + word[0] + counter;
}

int main() {
  int *out;
  hipMalloc(&out, 96 * sizeof *out);
  hipMemset(out, 0, 96 * sizeof *out);
  kernel<<<dim3(1, 2), dim3(48, 2)>>>(out);
  return hipDeviceSynchronize() != hipSuccess;
}
