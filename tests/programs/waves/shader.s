// A kernel that hangs, and the ways in which a shader can end. It is valid on gfx9 and on gfx11.
.text
.globl stuck
.p2align 8
.type stuck,@function
stuck:
  v_readfirstlane_b32 s2, v0
  s_cmp_eq_u32 s2, 0
  s_cbranch_scc0 wait
spin:
  s_branch spin
wait:
  s_barrier
  s_endpgm
  .size stuck, . - stuck
.if .amdgcn.gfx_generation_number == 9
  .fill 4, 4, 0xbf810000 // s_endpgm
  END = 0xbf810000
.else
  .fill 4, 4, 0xbf9f0000 // s_code_end
  END = 0xbfb00000
.endif

// Five words in a row look like markers, but the first is an operand.
.type literal,@function
literal:
  s_mov_b32 s0, END
  .fill 4, 4, END
  s_sleep 1
  .fill 5, 4, END

// Nothing but padding follows, to the end of the code object.
.type last,@function
last:
  s_endpgm
  s_sleep 2
  s_endpgm
  .size last, . - last
  .fill 8, 4, 0xbf800000 // s_nop 0

.rodata
.p2align 6
.amdhsa_kernel stuck
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 3
.end_amdhsa_kernel
