// Hand-written sequences for gfx90a, each once with too little waiting and once with just enough.
#include <hip/hip_runtime.h>

#define CLOBBERS "v8", "v9", "v10", "v11", "v12", "s20", "s21", "a0", "a1", "a2", "a3", "vcc", "memory"
#define RUN(code) asm volatile("s_nop 7\n" code "\n s_waitcnt 0\n s_nop 15\n s_nop 15" : : "v"(data), "s"(data) : CLOBBERS)

#define LOADS(n) "global_load_dword v8, %0, off\n global_load_dword v9, %0, off\n s_waitcnt vmcnt(" #n ")\n v_mov_b32 v10, v8"
#define SCALAR(n) "v_mov_b32 v9, 0\n s_load_dword s20, %1, 0\n ds_read_b32 v8, v9\n s_waitcnt lgkmcnt(" #n ")\n s_mov_b32 s21, s20"
#define CROWDED(n) "v_mov_b32 v9, 0\n ds_read_b32 v8, v9\n .rept " #n "\n ds_read_b32 v10, v9\n .endr\n v_mov_b32 v11, v8"
#define OVERWRITE(wait) "global_load_dword v8, %0, off\n" wait "\n v_mov_b32 v8, 0"
#define FILL(wait) "s_mov_b32 m0, 0\n v_mov_b32 v9, 0\n global_load_dword %0, off lds\n" wait "\n ds_read_b32 v8, v9"

#define PRODUCT(n) "v_mfma_f32_4x4x1f32 a[0:3], v8, v9, 0\n s_nop " #n "\n v_accvgpr_read_b32 v10, a1"
#define FACTOR(n) "v_mov_b32 v8, 1.0\n s_nop " #n "\n v_mfma_f32_4x4x1f32 a[0:3], v8, v9, 0"
#define DPP(n) "v_mov_b32 v8, 1\n s_nop " #n "\n v_mov_b32_dpp v9, v8 row_shr:1"
#define SELECT(n) "v_mov_b32 v8, 1\n v_readfirstlane_b32 s20, v8\n s_nop " #n "\n v_readlane_b32 s21, v8, s20"

__global__ void sequences(int *data) {
  __shared__ volatile int lds[64];
  lds[threadIdx.x] = 0;
  RUN(LOADS(2));  // finds missing-wait: v8 is read before its load has finished: needs `s_waitcnt vmcnt(1)`
  RUN(LOADS(1));
  RUN(SCALAR(1));  // finds missing-wait: needs `s_waitcnt lgkmcnt(0)`
  RUN(SCALAR(0));
  RUN(CROWDED(14));  // finds missing-wait: needs `s_waitcnt lgkmcnt(14)`
  RUN(CROWDED(15));
  RUN(OVERWRITE("s_waitcnt lgkmcnt(0)"));  // finds missing-wait: v8 is overwritten
  RUN(OVERWRITE("s_waitcnt vmcnt(0)"));
  RUN(FILL("s_barrier"));  // finds missing-wait: LDS is read before
  RUN(FILL("s_waitcnt vmcnt(0)"));
  RUN(PRODUCT(3));  // finds hazard: reads a1 after an MFMA wrote it needs 5, has 4
  RUN(PRODUCT(4));
  RUN(FACTOR(0));  // finds hazard: needs 2, has 1
  RUN(FACTOR(1));
  RUN(DPP(0));  // finds hazard: needs 2, has 1
  RUN(DPP(1));
  RUN(SELECT(2));  // finds hazard: needs 4, has 3
  RUN(SELECT(3));
}

#define EXCHANGE(wait)                                                                            \
  asm volatile("s_barrier\n ds_write_b32 %0, %0\n" wait "\n s_barrier\n ds_read_b32 v8, %1\n s_waitcnt 0" \
               : : "v"(4 * threadIdx.x), "v"(4 * (127 - threadIdx.x)) : CLOBBERS)

__global__ void exchanges() {
  EXCHANGE("s_waitcnt vmcnt(0)");  // finds missing-wait: needs `s_waitcnt lgkmcnt(0)` before its barrier
  EXCHANGE("s_waitcnt lgkmcnt(0)");
}

int main() {
  int *data;
  hipMalloc(&data, 4);
  hipMemset(data, 0, 4);
  sequences<<<1, 64>>>(data);
  exchanges<<<1, 128, 512>>>();
  return hipDeviceSynchronize();
}
