// One scene for each argument. A line that a finding must name says its scene.
#include <hip/hip_runtime.h>
#include <cstdlib>
#include <string>
#include <wavedbg_pool.h>

__global__ void fill(int *out) {
  out[threadIdx.x] = threadIdx.x;  // fill
}

__global__ void twice(const int *in, int *out) {
  out[threadIdx.x] = 2 * in[threadIdx.x];  // twice
}

__global__ void rotate(int *data) {
  int next = data[(threadIdx.x + 64) % 128];  // rotate reads
  data[threadIdx.x] = next + 1;  // rotate writes
}

__global__ void spin(int *flag) {
  if (threadIdx.x == 0)
    while (atomicAdd(flag, 0) == 0) {}  // spin
  __syncthreads();  // waits for the spin
  flag[1] = 1;
}

__global__ void shift(int *out, int back) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  int *volatile start = row;
  out[threadIdx.x] = start[(int)threadIdx.x - back];  // shift
}

int main(int, char **arguments) {
  std::string scene = arguments[1];
  int *out, *other;
  hipMalloc(&out, 512);  // allocates out
  if (scene == "idle") return 0;
  hipMemset(out, 0, 512);
  hipStream_t first, second;
  if (scene == "streams" || scene == "pool") hipStreamCreate(&first), hipStreamCreate(&second);

  if (scene == "clean") {
    fill<<<1, 128>>>(out);
    return hipDeviceSynchronize() + 3;
  } else if (scene == "overrun" || scene == "crash") {
    fill<<<1000, 130>>>(out);
  } else if (scene == "ranks") {
    fill<<<1, 128 + atoi(getenv("OMPI_COMM_WORLD_RANK")) % 2>>>(out);
  } else if (scene == "race") {
    rotate<<<1, 128>>>(out);
  } else if (scene == "below") {
    shift<<<1, 64>>>(out, 1);
  } else if (scene == "hang") {
    spin<<<1, 128>>>(out);
  } else if (scene == "freed") {
    hipFree(out);  // frees out
    fill<<<1, 64>>>(out);
  } else if (scene == "streams") {
    hipMallocAsync((void **)&other, 256, first);
    hipMemsetAsync(other, 0, 256, first);
    hipStreamSynchronize(first);
    twice<<<1, 64, 0, second>>>(other, out);
    hipFreeAsync(other, first);  // frees too soon
  } else if (scene == "pool") {
    wavedbg_pool_allocated(out, 40);  // allocates a block
    wavedbg_pool_allocated(out + 64, 256);
    fill<<<1, 11, 0, first>>>(out);
    twice<<<1, 10, 0, first>>>(out, out + 64);
    wavedbg_pool_freed_on_stream(out, first);  // frees the block
    twice<<<1, 10, 0, first>>>(out, out + 64);
  }
  hipDeviceSynchronize();
  if (scene == "streams") hipStreamDestroy(first);
  if (scene == "crash") abort();
}
