//! Finds what an access touches, and reports the lanes that stray or touch freed memory.

use std::ops::Range;

use machine::LaneMask;
use machine::gpu::Access;
use sim::MemoryAccess;

use super::{Memory, Subject, deed};
use crate::Kind;
use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::site::Now;

/// A kernel's arguments lie within this many bytes.
const ARGUMENT_BYTES: u64 = 4096;

/// Lanes are looked at this many at a time, which is also the usual width of a tile.
const ROW: usize = 16;

/// Whether the lanes follow each other in memory, or all have one address.
#[inline(always)]
fn is_regular(addresses: &[u64; ROW], bytes: u64) -> bool {
    let step = addresses[1].wrapping_sub(addresses[0]);
    let differences = (1..ROW)
        .fold(0, |all, lane| all | addresses[lane].wrapping_sub(addresses[lane - 1]) ^ step);
    (step == 0 || step == bytes) && differences == 0 && addresses[0] < u64::MAX / 2
}

/// Bytes that follow each other in one allocation, or in LDS.
pub struct Piece {
    pub region: usize,
    pub range: Range<u64>,
}

/// The valid part of an access.
#[derive(Default)]
pub struct Located {
    pub pieces: Vec<Piece>,
    /// The lanes whose load is valid only in part. The compiler may have widened it, so the rest
    /// counts only if it is used.
    pub widened: LaneMask,
    /// Whether it has left a private array, after which what it reads is no further news.
    pub has_strayed: bool,
}

impl Located {
    /// The bytes of one lane.
    #[inline(always)]
    pub fn range(access: &MemoryAccess, lane: u32) -> Range<u64> {
        let start = access.addresses[lane as usize % alu::LANES];
        start..start.saturating_add(access.bytes.into())
    }

    /// Joins the lanes that follow or repeat each other, as most do.
    #[inline(always)]
    pub fn runs(access: &MemoryAccess, mut each: impl FnMut(Range<u64>)) {
        let Some(first) = access.lanes.lowest() else { return };
        let (mut run, bytes) = (Self::range(access, first), u64::from(access.bytes));
        let mut add = |next: Range<u64>| match run.start <= next.start && next.start <= run.end {
            true => run.end = run.end.max(next.end),
            false => each(std::mem::replace(&mut run, next)),
        };
        for (row, addresses) in access.addresses.as_chunks::<ROW>().0.iter().enumerate() {
            let lanes = LaneMask(access.lanes.0 >> (ROW * row) & ((1 << ROW) - 1));
            if lanes.count() as usize == ROW && is_regular(addresses, bytes) {
                add(addresses[0]..addresses[ROW - 1] + bytes);
                continue;
            }
            for start in lanes.iter().map(|lane| addresses[lane as usize % ROW]) {
                add(start..start.saturating_add(bytes));
            }
        }
        each(run);
    }

    #[inline]
    pub fn find(&mut self, now: &Now, access: &MemoryAccess, memory: &mut Memory, log: &mut Log) {
        self.pieces.clear();
        (self.widened, self.has_strayed) = (LaneMask(0), false);
        let wave = &now.step.wave;
        if let Memory::Private(_) = memory {
            let limit = u64::from(wave.dispatch().private_bytes).next_multiple_of(16);
            let beyond = access.lanes.iter().filter(|lane| Self::range(access, *lane).end > limit);
            return report(now, access, beyond.collect(), memory, log);
        }
        if access.scalar
            && access.addresses[0].wrapping_sub(wave.dispatch().kernarg) < ARGUMENT_BYTES
        {
            return;
        }
        let mut is_whole = true;
        Self::runs(access, |run| match memory.locate(&run, !wave.is_internal()) {
            Some(piece) if piece.range == run => self.pieces.push(piece),
            _ => is_whole = false,
        });
        if !is_whole {
            self.find_by_lane(now, access, memory, log);
        }
    }

    #[cold]
    fn find_by_lane(&mut self, now: &Now, access: &MemoryAccess, memory: &Memory, log: &mut Log) {
        let (wave, mut strays) = (&now.step.wave, 0);
        self.pieces.clear();
        for lane in access.lanes.iter() {
            let (range, address) = (Self::range(access, lane), access.address(lane));
            let piece = memory.locate(&range, !wave.is_internal());
            let is_mapped = |offset| wave.read(lane, address.wrapping_add(offset), &mut [0]);
            match &piece {
                Some(piece) if piece.range == range => {}
                Some(_)
                    if access.kind == Access::Read
                        && is_mapped(0)
                        && is_mapped(u64::from(access.bytes) - 1) =>
                {
                    self.widened.0 |= 1 << lane;
                }
                // Registered memory is also mapped at the host's own address, by whole pages.
                None if wave.is_host_writable(address) && !is_in_heap(memory, address.offset) => {}
                _ => strays |= 1 << lane,
            }
            self.pieces.extend(piece);
        }
        report(now, access, LaneMask(strays), memory, log);
    }
}

/// Whether an address is on a page of some allocation.
fn is_in_heap(memory: &Memory, address: u64) -> bool {
    const PAGE: u64 = 4096;
    let page = address - address % PAGE;
    memory.locate(&(page..page.saturating_add(PAGE)), false).is_some()
}

#[inline]
fn report(now: &Now, access: &MemoryAccess, lanes: LaneMask, memory: &Memory, log: &mut Log) {
    let Some(lane) = lanes.lowest() else { return };
    let range = Located::range(access, lane);
    let is_freed = matches!(memory, Memory::Global(heap)
        if heap.nearest(range.start).is_some_and(|it| it.freed.is_some() && it.range.contains(&range.start)));
    let kind = if is_freed { Kind::UseAfterFree } else { Kind::OutOfBounds };
    let lanes = if access.scalar { now.active_lanes() } else { lanes };
    log.report(Hit::of(kind, now, lanes, Spot::NONE), |atlas| {
        let subject = Subject::at(now, memory, range.start, atlas);
        let what = deed(access.kind, access.bytes.into());
        let message =
            match memory.locate(&range, true).filter(|piece| piece.range.start == range.start) {
                Some(_) => format!("{what} runs past the end of {}", subject.name()),
                None => subject.access(&what, range.start),
            };
        subject.finding(kind, message, vec![atlas.here(now, lanes, &what)], atlas)
    });
}
