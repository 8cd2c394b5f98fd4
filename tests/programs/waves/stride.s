// Each lane reads the same bank of LDS. For gfx11.
.text
.globl stride
.p2align 8
.type stride,@function
stride:
  v_lshlrev_b32 v0, 7, v0
  ds_load_b32 v0, v0
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel stride
  .amdhsa_group_segment_fixed_size 512
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 0
  .amdhsa_wavefront_size32 1
.end_amdhsa_kernel
