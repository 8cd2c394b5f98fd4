// One MFMA with A[i][k] = i + k / 2 and B[k][j] = j - k, for `info matrix`.
using Floats = float __attribute__((ext_vector_type(4)));

extern "C" __attribute__((amdgpu_kernel)) void product(__attribute__((address_space(1))) Floats *out) {
  int lane = __builtin_amdgcn_workitem_id_x();
  float a = lane % 16 + lane / 16 * 0.5f, b = lane % 16 - lane / 16;
  out[lane] = __builtin_amdgcn_mfma_f32_16x16x4f32(a, b, out[lane], 0, 0, 0);
}
