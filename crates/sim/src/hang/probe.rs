//! Proves that a wave is in a loop which only a change to memory can end.
//!
//! The loop may count its rounds. What differs from one round to the next is *tainted*, and so is
//! all that is computed from it. If a round ends with the rest of the state as it began, and
//! nothing tainted has steered it or left the wave, then every later round goes the same way.

use machine::gpu::{Access, StopReason};
use machine::standing::{Polled, Writer};
use machine::{Address, Space};
use rustc_hash::FxHashMap;

use super::taint::Taint;
use crate::execute::{Code, Context, Exit, Length, Surroundings};
use crate::group::{Control, Shared, Wave};
use crate::history::SavedRegisters;
use crate::observe::Observers;
use crate::{Launch, Observer, Step, Synchronisation};

/// How long a wave runs before, and then while, a place in its loop is picked. Most loops are
/// short, so a short look comes first.
const SURVEYS: [u64; 2] = [40, 1500];
const LONGEST_ROUND: u64 = 5000;
/// A wave that sleeps is probably waiting, perhaps with a long back-off, and gets this much longer.
const SLEEPERS_PATIENCE: u64 = 10;
const MOST_ROUNDS: u32 = 5;

pub(super) struct Spin {
    /// With how surely it is what the loop waits for.
    pub polled: Option<(u8, Polled)>,
    pub polls_host: bool,
    pub meets_barrier: bool,
}

/// An instruction and the calls that lead to it.
type Position = (u64, Vec<u64>);

/// Follows the copy of a wave.
#[derive(Default)]
struct Tracker {
    /// Whether each position reads shared memory, and how often it was passed.
    visits: Option<FxHashMap<Position, (bool, u32)>>,
    /// Where a round begins.
    anchor: Option<Position>,
    /// Where the real wave is, until a round passes there. If none does, it is only on its way.
    origin: Option<Position>,
    taint: Option<Taint>,
    polled: Option<(u8, Polled)>,
    polls_host: bool,
    meets_barrier: bool,
    /// What LDS held before the current instruction, if that writes it.
    lds: Option<Vec<u8>>,
    /// Whether the wave has done something that may be progress.
    has_moved: bool,
}

impl Tracker {
    fn note_reads(&mut self, step: &Step) {
        let reads = step
            .accesses
            .iter()
            .filter(|it| it.kind != Access::Write && it.space != Space::PrivateLane);
        for access in reads {
            let is_variable = |&lane: &u32| !describes_launch(step, access.address(lane));
            let mut lanes = access.lanes.iter().filter(is_variable).peekable();
            let Some(&lane) = lanes.peek() else { continue };
            self.polls_host |= lanes.any(|lane| step.wave.is_host_writable(access.address(lane)));
            let memory = &step.instruction.memory;
            let bypasses_cache = memory.glc || memory.scc || memory.dlc || memory.scope > 0;
            let rank = u8::from(!access.scalar)
                + 2 * u8::from(bypasses_cache || access.kind == Access::ReadWrite);
            // The lowest PC settles a tie, so that waves agree wherever in the loop they are.
            let is_better = |(best, other): &(u8, Polled)| (rank, other.load_pc) > (*best, step.pc);
            if self.polled.as_ref().is_none_or(is_better) {
                self.polled = Some((rank, polled(step, lane, access.address(lane), access.bytes)));
            }
        }
    }
}

/// The packet, the queue and the arguments are in the host's memory, but no wave waits for them.
fn describes_launch(step: &Step, address: Address) -> bool {
    const QUEUE_BYTES: u64 = 256;
    let kernel = step.wave.group.kernel();
    let ranges = [
        (kernel.launch.packet_address, Launch::PACKET_BYTES),
        (kernel.launch.queue_address, QUEUE_BYTES),
        (kernel.dispatch().kernarg, kernel.argument_bytes.into()),
    ];
    address.space == Space::Global
        && ranges.iter().any(|&(start, bytes)| address.offset.wrapping_sub(start) < bytes)
}

fn polled(step: &Step, lane: u32, address: Address, bytes: u32) -> Polled {
    let mut value = [0; 8];
    step.wave.read(lane, address, &mut value[..bytes.min(8) as usize]);
    let calls = step.wave.wave.call_stack();
    Polled {
        address,
        value: u64::from_le_bytes(value),
        load_pc: step.pc,
        calls,
        writer: Writer::Unknown,
    }
}

impl Observer for Tracker {
    fn before(&mut self, step: &Step) -> Option<StopReason> {
        if let Some(visits) = &mut self.visits {
            let reads = step
                .accesses
                .iter()
                .any(|it| it.kind != Access::Write && it.space != Space::PrivateLane);
            visits.entry((step.pc, step.wave.calls().to_vec())).or_insert((reads, 0)).1 += 1;
        }
        if let Some(taint) = &mut self.taint {
            self.has_moved |= !taint.pass_through(step);
            self.origin.take_if(|(pc, calls)| *pc == step.pc && calls == step.wave.calls());
            self.note_reads(step);
        }
        let writes_lds =
            step.accesses.iter().any(|it| it.kind != Access::Read && it.space == Space::Local);
        self.lds = writes_lds.then(|| step.wave.group.lds.clone());
        self.has_moved |= step.synchronisation == Some(Synchronisation::Grid);
        self.meets_barrier |= !matches!(step.synchronisation, None | Some(Synchronisation::Cache));
        self.has_moved.then_some(StopReason::Step)
    }

    fn after(&mut self, step: &Step) -> Option<StopReason> {
        self.has_moved |= self.lds.take().is_some_and(|lds| lds != step.wave.group.lds);
        self.has_moved |= step.wave.memory.take_attempted_change();
        let is_anchor =
            |(pc, calls): &Position| *pc == step.wave.pc() && calls == step.wave.calls();
        (self.has_moved || self.anchor.as_ref().is_some_and(is_anchor)).then_some(StopReason::Step)
    }
}

struct Probe<'a> {
    context: Context<'a>,
    code: &'a mut Code,
    observers: Observers,
    has_slept: bool,
}

impl Probe<'_> {
    fn tracker(&mut self) -> Option<&mut Tracker> {
        self.observers.get()
    }

    /// Runs for some steps or up to the anchor, and says which. Gives `None` if the wave moves.
    fn run(&mut self, steps: u64) -> Option<bool> {
        let patience = if self.has_slept { SLEEPERS_PATIENCE } else { 1 };
        let length = Length::Exactly(self.context.steps + steps * patience);
        loop {
            match self.context.turn(self.code, length, Some(&mut self.observers)) {
                Exit::TimeUp => return Some(false),
                Exit::AtBarrier => {
                    self.tracker()?.meets_barrier = true;
                    self.context.group.barrier.completed = u32::MAX;
                }
                Exit::Yielded if self.is_at_anchor() => return Some(true),
                Exit::Yielded => self.has_slept = true,
                Exit::Stopped(reason) if *reason == StopReason::Breakpoint => {
                    self.context.wave.control.over_breakpoint = true;
                }
                Exit::Stopped(reason) if *reason == StopReason::Step => {
                    return (!self.tracker()?.has_moved).then_some(true);
                }
                _ => return None,
            }
        }
    }

    fn is_at_anchor(&mut self) -> bool {
        let wave = &self.context.wave;
        let anchor = self.observers.get::<Tracker>().and_then(|tracker| tracker.anchor.as_ref());
        anchor.is_some_and(|(pc, calls)| *pc == wave.pc && *calls == wave.calls)
    }

    fn round(&mut self) -> Option<(SavedRegisters, Vec<u8>)> {
        self.run(LONGEST_ROUND)?.then_some(())?;
        let Context { wave, group, .. } = &self.context;
        Some((SavedRegisters::of(&wave.registers, group.kernel()), wave.scratch.touched().to_vec()))
    }
}

/// Memory must be frozen.
pub(super) fn prove_spin(
    wave: &Wave,
    group: &Shared,
    surroundings: &Surroundings,
    code: &mut Code,
) -> Option<Spin> {
    SURVEYS.into_iter().find_map(|survey| attempt(wave, group, surroundings, code, survey))
}

fn attempt(
    wave: &Wave,
    group: &Shared,
    surroundings: &Surroundings,
    code: &mut Code,
    survey: u64,
) -> Option<Spin> {
    let origin = (wave.pc, wave.calls.clone());
    let (mut wave, mut group) = (wave.clone(), group.clone());
    wave.control = Control::default();
    let kernel = std::sync::Arc::clone(&group.place.kernel);
    let observers = Observers { list: vec![Box::new(Tracker::default())], ..Observers::default() };
    let mut probe = Probe {
        context: Context::new(&mut wave, &mut group, surroundings, 0),
        code,
        observers,
        has_slept: false,
    };

    // The outermost loop's instructions are those that are passed least often.
    probe.run(survey)?;
    probe.tracker()?.visits = Some(FxHashMap::default());
    probe.run(survey)?;
    let visits = probe.tracker()?.visits.take()?.into_iter();
    let anchor = visits.map(|(position, (reads, count))| (!reads, count, position)).min()?.2;
    probe.tracker()?.anchor = Some(anchor);

    let (mut varying, mut state) = (Taint::default(), probe.round()?);
    for _ in 0..MOST_ROUNDS {
        let tracker = probe.tracker()?;
        (tracker.taint, tracker.polled) = (Some(varying.clone()), None);
        tracker.origin = Some(origin.clone());
        let next = probe.round()?;
        let mut found = probe.tracker()?.taint.take()?;
        found.add_differences(&state, &next, &kernel);
        if !varying.absorb(&found) {
            let Tracker { polled, polls_host, meets_barrier, origin, .. } =
                probe.observers.remove()?;
            return origin.is_none().then_some(Spin { polled, polls_host, meets_barrier });
        }
        state = next;
    }
    None
}
