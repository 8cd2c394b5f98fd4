// Kernels whose use of LDS and of global memory can be worked out on paper.
#include <hip/hip_runtime.h>
#include <stdio.h>

template <int PITCH> __global__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][PITCH];
  int x = threadIdx.x, y = threadIdx.y;
  tile[y][x] = in[32 * y + x]; // row
  __syncthreads();
  out[32 * y + x] = tile[x][y]; // column
}

// One lane in four is active, and each reads a cache line of its own.
__global__ void scatter(const float *in, float *out) {
  int i = threadIdx.x;
  if (i % 4 == 0)
    out[i / 4] = in[16 * i]; // <b>strided</b> & "sparse" </table><script>document.title = 1</script>
}

// Each form of LDS instruction, at addresses that depend on the work-group and on a loop.
extern "C" __global__ void forms(int rounds) {
  extern __shared__ int lds[];
  unsigned at = 16 * threadIdx.x + 4096 * blockIdx.x, word;
  unsigned long pair;
  unsigned __attribute__((ext_vector_type(4))) quad;
#define LDS(text, ...) asm volatile(text "\n s_waitcnt lgkmcnt(0) vmcnt(0)" __VA_ARGS__ : "memory")
#pragma nounroll
  for (int round = 0; round < rounds; round++)
    LDS("ds_write_b32 %0, %0 offset:8", : : "v"(at + 2048 * round));
  LDS("ds_read_u8 %0, %1 offset:3", : "=v"(word) : "v"(at));
  LDS("ds_read_b128 %0, %1", : "=v"(quad) : "v"(at));
  LDS("ds_read2_b32 %0, %1 offset0:1 offset1:3", : "=v"(pair) : "v"(at));
  LDS("ds_write2st64_b64 %0, %1, %1 offset0:2 offset1:4", : : "v"(at), "v"(pair));
  if (threadIdx.x % 2) LDS("ds_add_u32 %0, %0", : : "v"(at));
  LDS("flat_load_dword %0, %1 offset:4", : "=v"(word) : "v"((char *)lds + at));
  LDS("s_mov_b32 m0, 64\n s_nop 0\n ds_write_addtid_b32 %0 offset:4", : : "v"(at));
  LDS("ds_bpermute_b32 %0, %1, %1", : "=v"(word) : "v"(at));
}

int main() {
  float *in, *out;
  hipMalloc(&in, 4096);
  hipMalloc(&out, 4096);
  hipMemset(in, 0, 4096);
  transpose<32><<<1, dim3(32, 32)>>>(in, out);
  transpose<33><<<1, dim3(32, 32)>>>(in, out);
  scatter<<<1, 64>>>(in, out);
  forms<<<2, 128, 16384>>>(3);
  puts(hipDeviceSynchronize() == hipSuccess ? "finished" : "failed");
  return 3;
}
