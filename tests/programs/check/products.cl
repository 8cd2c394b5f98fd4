// Kernels that use the result of a matrix instruction at once, so that the compiler must wait.
#define VECTOR(type, count) type __attribute__((ext_vector_type(count)))

#define PRODUCT(name, Factor, Result)                                             \
  kernel void k_##name(global Result *out, global Factor *in) {                   \
    int lane = __builtin_amdgcn_workitem_id_x();                                  \
    Result sum = 0;                                                               \
    sum = __builtin_amdgcn_mfma_##name(in[lane], in[lane + 64], sum, 0, 0, 0);    \
    out[lane].x = sum.x * 3;                                                      \
  }

typedef VECTOR(_Float16, 4) h4;
typedef VECTOR(_Float16, 8) h8;
typedef VECTOR(float, 32) f32;

PRODUCT(f32_4x4x1f32, float, float4)
PRODUCT(f32_16x16x4f32, float, float4)
PRODUCT(f32_32x32x2f32, float, float16)
PRODUCT(f32_4x4x4f16, h4, float4)
PRODUCT(f32_16x16x4f16, h4, float16)
PRODUCT(f32_16x16x16f16, h4, float4)
PRODUCT(f32_32x32x4f16, h4, f32)
PRODUCT(f32_32x32x8f16, h4, float16)
#ifndef __gfx908__
PRODUCT(f64_16x16x4f64, double, double4)
#endif
#if __gfx942__ || __gfx950__
PRODUCT(i32_16x16x32_i8, long, int4)
PRODUCT(f32_32x32x16_fp8_fp8, long, float16)
#endif
#ifdef __gfx942__
PRODUCT(f32_16x16x8_xf32, float2, float4)
#endif
#ifdef __gfx950__
PRODUCT(f32_16x16x32_f16, h8, float4)
PRODUCT(f32_32x32x16_f16, h8, float16)
#endif
