//! Loads and stores in which each sixteen lanes have neighbouring words, or all have one word.
//!
//! That covers the rows of an array or of a tile, a broadcast, and a private variable.

use std::arch::x86_64::{__m256i, __m512i, _MM_HINT_T0, _mm_prefetch};

use alu::{Cpu, LANES, Registers};

use super::origin::{Addresses, Origin};
use super::sixteen::Sixteen;
use super::{Execute, Shape};
use crate::execute::Context;
use crate::transfer::{Effect, Transfer};

/// The lanes of a *run*.
const RUN: usize = 16;
/// Later waves mostly go on where this one has been, so memory is fetched this far ahead.
const AHEAD: usize = 1024;

static LANE_WORDS: [u32; RUN] = [0, 4, 8, 12, 16, 20, 24, 28, 32, 36, 40, 44, 48, 52, 56, 60];

/// The code for an instruction that moves whole words.
pub(super) fn choose(transfer: &Transfer, cpu: Cpu) -> Option<Execute> {
    fn on<const RUNS: usize, const STORES: bool>(cpu: Cpu) -> Execute {
        if cpu == Cpu::Avx512 { on_avx512::<RUNS, STORES> } else { on_avx2::<RUNS, STORES> }
    }
    Some(match (transfer.effect, transfer.wave_size) {
        _ if transfer.bytes < 4 => return None,
        (Effect::Load, 32) => on::<2, false>(cpu),
        (Effect::Load, _) => on::<4, false>(cpu),
        (Effect::Store, 32) => on::<2, true>(cpu),
        (Effect::Store, _) => on::<4, true>(cpu),
        _ => return None,
    })
}

#[target_feature(enable = "avx2")]
fn on_avx2<const RUNS: usize, const STORES: bool>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
) -> bool {
    // SAFETY: this function has the extensions.
    unsafe { execute::<[__m256i; 2], RUNS, STORES>(transfer, shape, context) }
}

#[target_feature(enable = "avx512f,avx512dq")]
fn on_avx512<const RUNS: usize, const STORES: bool>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
) -> bool {
    // SAFETY: this function has the extensions.
    unsafe { execute::<__m512i, RUNS, STORES>(transfer, shape, context) }
}

/// # Safety
/// Here and below, the processor must have AVX2 and `V`'s extensions.
#[inline(always)]
unsafe fn execute<V: Sixteen, const RUNS: usize, const STORES: bool>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
) -> bool {
    let whole = u64::MAX >> (LANES - RUN * RUNS);
    // SAFETY: as the caller promised.
    unsafe {
        // A whole wave gets a copy of the code in which all masks are constants.
        let done = match context.wave.registers.mask(Registers::EXEC, RUNS == 4) {
            0 => Some(()),
            active if active == whole => {
                attempt::<V, RUNS, STORES>(transfer, shape, context, whole)
            }
            active => attempt::<V, RUNS, STORES>(transfer, shape, context, active),
        };
        done.is_some() || (shape.scattered)(transfer, shape, context)
    }
}

#[inline(always)]
fn lanes(active: u64, run: usize) -> u16 {
    (active >> (RUN * run)) as u16
}

/// The values of runs that are regular.
struct Pattern<const RUNS: usize> {
    /// What the first lane of each has, or would have if it were active.
    firsts: [u32; RUNS],
    /// From there to the last lane's: 60, or else 0.
    spread: u32,
}

impl<const RUNS: usize> Pattern<RUNS> {
    #[inline(always)]
    unsafe fn of<V: Sixteen>(addresses: &Addresses, active: u64) -> Option<Self> {
        let Addresses { values, high, .. } = *addresses;
        // SAFETY: as the caller promised, and each read is of sixteen words of an array.
        unsafe {
            let zero = V::splat(0);
            let (mut unlike, mut unsteady, mut far) = (zero, zero, zero);
            let mut firsts = [0; RUNS];
            for run in 0..RUNS {
                let lanes = lanes(active, run);
                if lanes == 0 {
                    continue;
                }
                let lane = lanes.trailing_zeros();
                firsts[run] = values[RUN * run + lane as usize];
                let distances =
                    V::read(values[RUN * run..].as_ptr().cast()).minus(V::splat(firsts[run]));
                let steps = V::read(LANE_WORDS.as_ptr().cast()).minus(V::splat(4 * lane));
                unlike = unlike.or(distances.over(zero, lanes));
                unsteady = unsteady.or(distances.minus(steps).over(zero, lanes));
            }
            if let Some(high) = high {
                let first = V::splat(high[active.trailing_zeros() as usize % LANES]);
                for run in 0..RUNS {
                    let own = V::read(high[RUN * run..].as_ptr().cast());
                    far = far.or(own.minus(first).over(zero, lanes(active, run)));
                }
            }
            let may_step = !matches!(addresses.origin, Origin::Private(_));
            if !(may_step && unsteady.or(far).is_zero()) {
                return unlike.or(far).is_zero().then_some(Self { firsts, spread: 0 });
            }
            for (run, first) in firsts.iter_mut().enumerate() {
                *first = first.wrapping_sub(4 * lanes(active, run).trailing_zeros());
            }
            Some(Self { firsts, spread: LANE_WORDS[RUN - 1] })
        }
    }
}

/// Where the words of each active run start. The shape's extent fits at each of its lanes.
struct Places<const RUNS: usize> {
    starts: [*mut u8; RUNS],
    /// How far apart a lane's consecutive words are, in words.
    pitch: usize,
    is_broadcast: bool,
}

#[inline(always)]
unsafe fn locate<V: Sixteen, const RUNS: usize, const STORES: bool>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
    active: u64,
) -> Option<Places<RUNS>> {
    let Context { wave, group, memory, .. } = context;
    let first_lane = active.trailing_zeros() as usize % LANES;
    let addresses = Addresses::of(transfer, shape, &wave.registers, first_lane)?;
    // SAFETY: as the caller promised.
    let Pattern::<RUNS> { firsts, spread } = unsafe { Pattern::of::<V>(&addresses, active)? };
    let reach = (shape.extent + spread) as usize;
    let active_runs = || (0..RUNS).filter(|run| lanes(active, *run) != 0);
    let mut places =
        Places { starts: [std::ptr::null_mut(); RUNS], pitch: 1, is_broadcast: spread == 0 };
    match addresses.origin {
        Origin::Private(origin) => {
            let offset =
                |run: usize| firsts[run].wrapping_add(origin).wrapping_add_signed(shape.offset);
            active_runs().all(|run| offset(run).is_multiple_of(4)).then_some(())?;
            let end = u64::from(active_runs().map(offset).max()?) + reach as u64;
            let scratch = wave.scratch.touched_up_to(end)?.as_mut_ptr();
            (places.pitch, places.is_broadcast) = (RUN * RUNS, false);
            for run in active_runs() {
                let start = offset(run) as usize * places.pitch + 4 * RUN * run;
                places.starts[run] = scratch.wrapping_add(start);
            }
        }
        // Lanes that overwrite each other must do so in order.
        _ if STORES && (places.is_broadcast || transfer.bytes > 4) => return None,
        Origin::Local(origin) => {
            let last = group.lds.len().checked_sub(reach)?;
            for run in active_runs() {
                let offset = firsts[run].wrapping_add(origin).wrapping_add_signed(shape.offset);
                (offset as usize <= last).then_some(())?;
                places.starts[run] = group.lds.as_mut_ptr().wrapping_add(offset as usize);
            }
        }
        Origin::Global { base, most } => {
            let base = base.wrapping_add_signed(shape.offset.into());
            let address = base.wrapping_add(addresses.values[first_lane].into());
            let region = memory.find_hinted(address, &transfer.hint)?;
            let start = memory.pointer(region, STORES)?;
            let bias = base.wrapping_sub(region.mapping.address);
            let last = region.mapping.bytes.checked_sub(reach as u64)?;
            let is_guarded = memory.is_guarded() && (STORES || !memory.reads_freely(region));
            for run in active_runs() {
                let offset = bias.wrapping_add(firsts[run].into());
                let is_ready = |at| memory.is_ready(region, offset + at as u64, STORES);
                if offset > last
                    || i64::from(firsts[run]) > most - i64::from(spread)
                    || is_guarded && !(is_ready(0) && is_ready(reach - 1))
                {
                    return None;
                }
                places.starts[run] = start.wrapping_add(offset as usize);
                // SAFETY: a prefetch never faults.
                unsafe {
                    _mm_prefetch::<_MM_HINT_T0>(places.starts[run].wrapping_add(AHEAD).cast())
                };
            }
        }
    }
    Some(places)
}

#[inline(always)]
unsafe fn attempt<V: Sixteen, const RUNS: usize, const STORES: bool>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
    active: u64,
) -> Option<()> {
    // SAFETY: as the caller promised.
    let places = unsafe { locate::<V, RUNS, STORES>(transfer, shape, context, active)? };
    for word in shape.words.iter().take(shape.count) {
        let row = context.wave.registers.row_mut(word.row).as_mut_ptr();
        for run in 0..RUNS {
            let place = places.starts[run].wrapping_add(word.distance as usize * places.pitch);
            let own = row.wrapping_add(RUN * run).cast::<u8>();
            // SAFETY: `own` is a run of a row, and `locate` found room for the word at `place`.
            unsafe {
                match lanes(active, run) {
                    0 => {}
                    u16::MAX if STORES => V::read(own).write(place),
                    lanes if STORES => V::read(own).write_some(place, lanes),
                    lanes => {
                        let words = match places.is_broadcast {
                            true => V::splat(place.cast::<u32>().read_unaligned()),
                            false => V::read(place),
                        };
                        words.over(V::read(own), lanes).write(own);
                    }
                }
            }
        }
    }
    Some(())
}
