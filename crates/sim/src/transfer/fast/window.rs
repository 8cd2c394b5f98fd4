//! Finds the one piece of host memory that holds all of an instruction's lanes.

use std::arch::x86_64::{
    __m256i, _mm_cvtsi32_si128, _mm256_add_epi32, _mm256_and_si256, _mm256_andnot_si256,
    _mm256_max_epu32, _mm256_min_epu32, _mm256_or_si256, _mm256_sll_epi32, _mm256_xor_si256,
};

use alu::LANES;
use machine::LaneMask;

use super::Shape;
use super::lanes::{chunk, equal, lane_words, lanes_of, numbers, splat, zero};
use super::origin::{Addresses, Origin};
use crate::execute::Context;
use crate::memory::{Memory, PAGE, Region};
use crate::transfer::{Effect, Transfer};

/// The farthest that a lane may be from the first: offsets must stay positive as `i32`.
const REACH: i64 = 1 << 29;

#[derive(Clone, Copy)]
pub(super) struct Window {
    /// Where offset 0 is.
    pub first: *mut u8,
    /// How far apart a lane's consecutive words are, in words.
    pub pitch: usize,
    /// Whether other threads and processes can see it.
    pub is_shared: bool,
}

/// Fills `offsets` with each active lane's place in the window, and the others' with 0. At each of
/// those places, the shape's extent lies inside the window, and an atomic is aligned.
#[target_feature(enable = "avx2")]
#[inline]
pub(super) fn locate<const CHUNKS: usize>(
    transfer: &Transfer,
    shape: &Shape,
    context: &mut Context,
    active: u64,
    offsets: &mut [__m256i; CHUNKS],
) -> Option<Window> {
    let Context { wave, group, memory, .. } = context;
    let first_lane = active.trailing_zeros() as usize % LANES;
    let Addresses { values, high, origin } =
        Addresses::of(transfer, shape, &wave.registers, first_lane)?;
    if let Some(high) = high
        && !is_uniform::<CHUNKS>(high, high[first_lane], active)
    {
        return None;
    }

    let is_atomic = matches!(transfer.effect, Effect::Atomic { .. });
    let within = |memory: &[u8]| u32::try_from(memory.len()).ok()?.checked_sub(shape.extent);
    match origin {
        Origin::Local(origin) => {
            let (bias, span) = (origin.wrapping_add(shape.offset as u32), within(&group.lds)?);
            let window = Window { first: group.lds.as_mut_ptr(), pitch: 1, is_shared: false };
            place(values, bias, span, 0, active, offsets).then_some(window)
        }
        Origin::Private(_) if is_atomic => None,
        Origin::Private(origin) => {
            let scratch = wave.scratch.touched_mut();
            let span = within(&scratch[..scratch.len() / (8 * CHUNKS)])?;
            let (bias, misaligned) =
                (origin.wrapping_add(shape.offset as u32), transfer.bytes.min(4) - 1);
            let window =
                Window { first: scratch.as_mut_ptr(), pitch: 8 * CHUNKS, is_shared: false };
            place(values, bias, span, misaligned, active, offsets).then(|| interleave(offsets))?;
            Some(window)
        }
        Origin::Global { base, most } => {
            let value = i64::from(values[first_lane]);
            let address = base.wrapping_add_signed(value + i64::from(shape.offset));
            let region = memory.find_hinted(address, &transfer.hint)?;
            let (mapping, write) = (&region.mapping, transfer.effect != Effect::Load);
            let start = memory.pointer(region, write)?;
            let before = (address - mapping.address) as i64;
            let after = mapping.bytes as i64 - before - i64::from(shape.extent);
            let misaligned = if is_atomic { transfer.bytes - 1 } else { 0 };
            let below = before.min(value).min(REACH) & !i64::from(misaligned);
            let above = after.min(most - value).min(REACH);
            let first = start.wrapping_add((before - below) as usize);
            let (bias, span) = ((below - value) as u32, (below + above) as u32);
            let is_placed = above >= 0
                && first.addr() as u32 & misaligned == 0
                && place(values, bias, span, misaligned, active, offsets);
            // Atomics on the host's memory are logged.
            let is_plain = !memory.is_guarded() || !write && memory.reads_freely(region);
            let range = ((before - below) as u64, u64::from(shape.extent));
            let is_ready = || {
                !(is_atomic && mapping.host_writable)
                    && are_ready(memory, region, range, write, active, offsets)
            };
            (is_placed && (is_plain || is_ready())).then_some(Window {
                first,
                pitch: 1,
                is_shared: true,
            })
        }
    }
}

/// Whether the pages are ready that the active lanes touch: `extent` bytes each, at their offsets
/// from `origin` in the region.
#[target_feature(enable = "avx2")]
fn are_ready<const CHUNKS: usize>(
    memory: &Memory,
    region: &Region,
    (origin, extent): (u64, u64),
    write: bool,
    active: u64,
    offsets: &[__m256i; CHUNKS],
) -> bool {
    let is_ready = |first: u32, last: u32| {
        let (first, last) = (origin + u64::from(first), origin + u64::from(last) + extent - 1);
        (first / PAGE..last / PAGE + 1).all(|page| memory.is_ready(region, page * PAGE, write))
    };
    let (mut lowest, mut highest) = (splat(u32::MAX), zero());
    for (index, offsets) in offsets.iter().enumerate() {
        let inactive = _mm256_andnot_si256(lanes_of(active, index), splat(u32::MAX));
        lowest = _mm256_min_epu32(lowest, _mm256_or_si256(*offsets, inactive));
        highest = _mm256_max_epu32(highest, *offsets);
    }
    let lowest = numbers(lowest).into_iter().fold(u32::MAX, u32::min);
    let highest = numbers(highest).into_iter().fold(0, u32::max);
    let offset = |lane: u32| numbers(offsets[lane as usize / 8 % CHUNKS])[lane as usize % 8];
    u64::from(highest - lowest) < 8 * PAGE && is_ready(lowest, highest)
        || LaneMask(active).iter().all(|lane| is_ready(offset(lane), offset(lane)))
}

#[target_feature(enable = "avx2")]
#[inline]
fn is_uniform<const CHUNKS: usize>(row: &[u32; LANES], value: u32, active: u64) -> bool {
    let is_whole = active == u64::MAX >> (64 - 8 * CHUNKS);
    let mut differences = zero();
    for index in 0..CHUNKS {
        let mut difference = _mm256_xor_si256(chunk(row, index), splat(value));
        if !is_whole {
            difference = _mm256_and_si256(difference, lanes_of(active, index));
        }
        differences = _mm256_or_si256(differences, difference);
    }
    equal(differences, zero())
}

/// Adds `bias` to each active lane's value, and says whether all are then at most `span`, and
/// free of the bits in `misaligned`.
#[target_feature(enable = "avx2")]
#[inline]
fn place<const CHUNKS: usize>(
    values: &[u32; LANES],
    bias: u32,
    span: u32,
    misaligned: u32,
    active: u64,
    offsets: &mut [__m256i; CHUNKS],
) -> bool {
    let is_whole = active == u64::MAX >> (64 - 8 * CHUNKS);
    let (mut highest, mut bits) = (splat(span), zero());
    for (index, offset) in offsets.iter_mut().enumerate() {
        *offset = _mm256_add_epi32(chunk(values, index), splat(bias));
        if !is_whole {
            *offset = _mm256_and_si256(*offset, lanes_of(active, index));
        }
        highest = _mm256_max_epu32(highest, *offset);
        bits = _mm256_or_si256(bits, *offset);
    }
    equal(highest, splat(span)) && equal(_mm256_and_si256(bits, splat(misaligned)), zero())
}

/// Turns each lane's private address into the wave's.
#[target_feature(enable = "avx2")]
#[inline]
fn interleave<const CHUNKS: usize>(offsets: &mut [__m256i; CHUNKS]) {
    let shift = _mm_cvtsi32_si128((8 * CHUNKS).trailing_zeros() as i32);
    for (index, offset) in offsets.iter_mut().enumerate() {
        let row = _mm256_sll_epi32(_mm256_andnot_si256(splat(3), *offset), shift);
        let column = _mm256_add_epi32(lane_words(), splat(32 * index as u32));
        let byte = _mm256_and_si256(*offset, splat(3));
        *offset = _mm256_or_si256(_mm256_or_si256(row, column), byte);
    }
}
