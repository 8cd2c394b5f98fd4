//! `info lds`: the banks that the instruction at the PC is about to use.

use engine::Focus;
use isa::{Encoding, Instruction, Place};
use machine::gpu::Access;
use machine::{Address, LaneMask, Register, Space};
use profiler::{Cost, LdsAccess};

use super::{examine_line, read};
use crate::{Error, Result, Session, Table, bail, outln};

pub(super) fn info_lds(session: &mut Session, arguments: &str) -> Result {
    if !arguments.is_empty() {
        bail!("The \"info lds\" command does not take any arguments.");
    }
    let focus = session.engine.focus()?.at_level(0);
    let Some(target) = read::thread_target(session) else {
        bail!("The current thread is not a GPU wave.")
    };
    let pc = session.engine.frame(focus)?.pc;
    let bytes = read::read_up_to(session, pc, isa::MAX_INSTRUCTION_SIZE)?;
    let instruction = isa::decode(target.chip, target.wave_size, &bytes)?;
    let accesses = accesses(session, focus, &instruction)?;
    outln!(session, "{}", examine_line(session, pc)?.0);
    if accesses.is_empty() {
        outln!(session, "No active lane of this instruction uses the banks of LDS.");
    }
    for (access, number) in accesses.iter().zip(1..) {
        if accesses.len() > 1 {
            outln!(session, "Address {number} of {}:", accesses.len());
        }
        session.write(&describe(access));
    }
    Ok(())
}

fn describe(access: &LdsAccess) -> String {
    let Cost { cycles, ideal_cycles, ways } = access.cost();
    let mut table = Table::new(&[("Lane", 5), ("Phase", 6), ("Address", 14), ("Banks", 0)]);
    for lane in access.lanes.iter() {
        let phase = access.phases().position(|phase| phase.contains(lane)).unwrap_or(0);
        let address = Address::new(Space::Local, access.addresses[lane as usize].into());
        let banks: Vec<_> =
            access.words(lane).map(|word| (word % access.banks()).to_string()).collect();
        table.row(vec![lane.to_string(), phase.to_string(), address.to_string(), banks.join(" ")]);
    }
    let verdict = if ways > 1 { format!("{ways}-way conflict") } else { "No conflict".into() };
    let rule = if access.is_assumed() { "assumed" } else { "measured" };
    format!(
        "{}{verdict}: {} against an ideal {ideal_cycles}, by the {rule} rule for {}.\n{}",
        table.render(),
        listing::counted(cycles, "cycle"),
        access.chip,
        access.describe_collisions("  ", usize::MAX),
    )
}

/// This goes by the registers alone, so that it works on any back end.
fn accesses(
    session: &mut Session,
    focus: Focus,
    instruction: &Instruction,
) -> Result<Vec<LdsAccess>> {
    let Instruction { chip, wave_size, memory, .. } = *instruction;
    if memory.lds {
        bail!("For a load into LDS, use `wavedbg profile --lds-addresses`.");
    }
    let Some((kind, bytes)) = traffic(instruction) else { return Ok(Vec::new()) };
    let mut lanes = session.engine.active_lanes(focus.thread)?;
    let mut starts = [0; 64];
    match memory.address.map(|address| address.place) {
        Some(Place::Vector(first)) => starts = row(session, focus, Register::Vector(first.into()))?,
        _ if instruction.op.name().contains("addtid") => {
            let origin = row(session, focus, Register::M0)?[0] & 0xffff;
            starts = std::array::from_fn(|lane| origin + 4 * lane as u32);
        }
        _ => {}
    }
    if let (Encoding::Flat, Some(Place::Vector(first))) =
        (instruction.encoding, memory.address.map(|a| a.place))
    {
        let high = row(session, focus, Register::Vector(u16::from(first) + 1))?;
        let is_local =
            |&lane: &u32| u64::from(high[lane as usize]) << 32 == Address::LOCAL_APERTURE;
        lanes = lanes.iter().filter(is_local).collect::<LaneMask>();
    }
    let verb = instruction.op.name().split('_').nth(1).unwrap_or_default();
    let offsets = match verb.split_once('2') {
        Some((_, stride)) if verb != "condxchg32" => {
            let step = bytes as i32 * if stride == "st64" { 64 } else { 1 };
            vec![memory.offset * step, i32::from(memory.offset1) * step]
        }
        _ => vec![memory.offset],
    };
    let access = |offset| LdsAccess {
        chip,
        wave_size,
        kind,
        bytes,
        lanes,
        addresses: starts.map(|start| start.wrapping_add_signed(offset)),
    };
    Ok(offsets.into_iter().filter(|_| !lanes.is_empty()).map(access).collect())
}

/// What an instruction that may reach LDS does there, and to how many bytes at each address.
fn traffic(instruction: &Instruction) -> Option<(Access, u32)> {
    let (name, memory) = (instruction.op.name(), &instruction.memory);
    let only_routes = ["permute", "swizzle", "nop", "gws"].iter().any(|part| name.contains(part));
    if !matches!(instruction.encoding, Encoding::Ds | Encoding::Flat) || memory.gds || only_routes {
        return None;
    }
    let kind = match name.split('_').nth(1)? {
        verb if verb.starts_with("read") || verb == "load" => Access::Read,
        verb if verb.starts_with("write") || verb == "store" => Access::Write,
        _ => Access::ReadWrite,
    };
    let size = |word: &str| match word {
        "b8" | "u8" | "i8" | "byte" | "ubyte" | "sbyte" => Some(1),
        "b16" | "u16" | "i16" | "short" | "ushort" | "sshort" => Some(2),
        "b32" | "dword" => Some(4),
        "b64" | "u64" | "i64" | "f64" | "x2" | "dwordx2" => Some(8),
        "b96" | "dwordx3" => Some(12),
        "b128" | "dwordx4" => Some(16),
        _ => None,
    };
    Some((kind, name.split('_').find_map(size).unwrap_or(4)))
}

/// A register's words, with zeros after them.
fn row(session: &mut Session, focus: Focus, register: Register) -> Result<[u32; 64]> {
    let bytes = session.engine.read_register(focus, register)?;
    let bytes = bytes.ok_or_else(|| Error::new(format!("${register} is not available.")))?;
    let mut words = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    Ok(std::array::from_fn(|_| words.next().unwrap_or(0)))
}
