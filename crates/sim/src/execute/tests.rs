//! Blocks stop at any instruction, in the state that single steps lead to.

use isa::Chip;
use machine::gpu::{Fault, StopReason};

use super::{Code, Exit, Length};
use crate::fixture::{CODE, Fixture, assemble};

/// It has instructions of several operations, a NaN, a branch, and one that does nothing.
const PROGRAM: &str = "
    v_lshlrev_b32 v1, 2, v0
    v_cvt_f32_u32 v2, v0
    s_mov_b32 s0, 40
    v_mov_b32 v3, 0x7f800000
    v_mul_f32 v3, v2, v3
    v_add_f32_dpp v4, -v2, v2 row_shr:1
    ds_write_b32 v1, v4
    s_waitcnt lgkmcnt(0)
    v_cmp_gt_u32 vcc, s0, v0
    s_and_saveexec_b64 s[2:3], vcc
    s_cbranch_execz 3
    v_pk_mul_f32 v[6:7], v[2:3], v[4:5]
    v_add_co_u32 v5, vcc, -7, v0
    s_or_b64 exec, exec, s[2:3]
    ds_read_b32 v8, v1 offset:4
    v_readfirstlane_b32 s4, v8
    s_add_u32 s4, s4, s0
    s_endpgm
";

fn start(text: &str) -> (Fixture, Vec<u64>) {
    let chip = Chip::from_name("gfx90a").unwrap();
    let instructions = assemble(chip, text);
    let address = |index| CODE + instructions[..index].concat().len() as u64;
    (Fixture::new(chip, &instructions.concat()), (0..instructions.len()).map(address).collect())
}

fn turn(fixture: &mut Fixture, length: Length) -> (Exit, u64) {
    let mut context = fixture.context();
    (context.turn(&mut Code::default(), length, None), context.steps)
}

#[test]
fn a_breakpoint_or_a_count_stops_a_block_at_any_instruction() {
    let (mut stepped, addresses) = start(PROGRAM);
    for (address, count) in addresses.into_iter().zip(0..) {
        let (mut broken, _) = start(PROGRAM);
        broken.surroundings.breakpoints.insert(address);
        let at_breakpoint = Exit::Stopped(Box::new(StopReason::Breakpoint));
        assert_eq!(turn(&mut broken, Length::About(1000)), (at_breakpoint, count));
        assert!(broken.state() == stepped.state(), "a breakpoint on instruction {count}");

        let (mut counted, _) = start(PROGRAM);
        assert_eq!(turn(&mut counted, Length::Exactly(count)), (Exit::TimeUp, count));
        assert!(counted.state() == stepped.state(), "a turn of {count} steps");

        turn(&mut stepped, Length::Exactly(1));
    }
    assert_eq!(stepped.group.live(), 0);
}

#[test]
fn an_exception_enabled_amid_arithmetic_stops_it() {
    let (mut fixture, addresses) = start(
        "s_mov_b32 s0, 1
         s_setreg_b32 hwreg(HW_REG_MODE, 14, 1), s0
         v_rcp_f32 v1, 0
         s_mov_b32 s0, 2
         s_endpgm",
    );
    let (Exit::Stopped(reason), _) = turn(&mut fixture, Length::About(1000)) else { panic!() };
    assert!(matches!(*reason, StopReason::Fault(Fault::Arithmetic { .. })));
    let wave = &fixture.group.waves[0];
    assert_eq!((wave.pc, wave.registers.scalar(0)), (addresses[2], 1));
}
