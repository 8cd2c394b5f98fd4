//! Where the program's waves are.

use std::collections::HashMap;

use engine::{Engine, FrameKind, Thread, ThreadKind};
use isa::Generation;
use listing::{Census, Resident};
use machine::gpu::WaveId;
use machine::standing::{Activity, Standing};
use machine::{Address, Register};

use crate::{Result, Session, bail, outln};

/// The number that umr's layout gives to the program's GPU address space.
pub(super) const OWN_VMID: u32 = 1;

pub(super) fn census(session: &mut Session) -> Result<Census> {
    let mut census = Census::default();
    for thread in wave_threads(session)? {
        if let Some((wave, pc)) = thread.wave().zip(number(session, &thread, Register::Pc)) {
            census.add(OWN_VMID, pc, wave.slot);
        }
    }
    Ok(census)
}

pub(super) fn info_waves(session: &mut Session, arguments: &str) -> Result {
    if !arguments.is_empty() {
        bail!("The \"info waves\" command does not take any arguments.");
    }
    let threads = wave_threads(session)?;
    if threads.is_empty() {
        outln!(session, "No waves are currently active.");
        return Ok(());
    }
    let proved = session.engine.simulator("prove a spin").ok().map(|it| it.standings());
    let proved = proved.transpose()?.into_iter().flatten();
    let mut proved: HashMap<WaveId, Standing> = proved.map(|each| (each.wave, each)).collect();
    let (total, mut residents) = (threads.len(), Vec::new());
    for thread in threads {
        session.check_interrupt()?;
        let known = thread.wave().and_then(|wave| proved.remove(&wave.id));
        let standing = known.or_else(|| observed(session, &thread));
        if let (Some(standing), ThreadKind::Wave { wave, dispatch }) = (standing, thread.kind) {
            residents.push(Resident { wave, dispatch, standing });
        }
    }
    let program = session.engine.program().clone();
    let report = listing::waves_report(&program, &residents, &mut Memory(session.engine));
    session.write(&report);
    match total - residents.len() {
        0 => {}
        1 => outln!(session, "1 wave is running."),
        running => outln!(session, "{running} waves are running."),
    }
    Ok(())
}

fn wave_threads(session: &mut Session) -> Result<Vec<Thread>> {
    let mut threads = crate::threads::living(session)?;
    threads.retain(|thread| thread.wave().is_some());
    Ok(threads)
}

/// `None` while the wave runs.
fn number(session: &mut Session, thread: &Thread, register: Register) -> Option<u64> {
    let bytes = session.engine.read_register(thread.focus(), register).ok()??;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

/// What a wave's registers tell, on a GPU that cannot try out what the wave would do.
fn observed(session: &mut Session, thread: &Thread) -> Option<Standing> {
    const IN_BARRIER: u64 = 1 << 12;
    const FRAMES: usize = 16;
    let pc = number(session, thread, Register::Pc)?;
    let frames = session.engine.backtrace(thread.focus(), FRAMES).map(|stack| stack.frames);
    let real = frames.into_iter().flatten().filter(|frame| frame.kind != FrameKind::Inline);
    let chip = super::chip_of(session, thread.id);
    let in_barrier = chip.is_some_and(|chip| chip.generation != Generation::Gfx12)
        && number(session, thread, Register::Status).is_some_and(|bits| bits & IN_BARRIER != 0);
    Some(Standing {
        wave: thread.wave()?.id,
        pc,
        calls: real.skip(1).map(|frame| frame.pc).collect(),
        activity: if in_barrier { Activity::AtBarrier } else { Activity::Moving },
    })
}

struct Memory<'a>(&'a mut Engine);

impl listing::Memory for Memory<'_> {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> bool {
        self.0.read_memory(Address::global(address), bytes).is_ok()
    }

    fn describe(&mut self, address: u64) -> Option<String> {
        self.0.simulator("describe an address").ok()?.describe_address(address).ok()?
    }
}
