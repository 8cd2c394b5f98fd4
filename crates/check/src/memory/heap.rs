//! The allocations in global memory, live and recently freed.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use machine::gpu::Access;
use sim::{Allocation, AllocationKind};

use super::{Piece, Shadow, Subject, overlap};
use crate::atlas::Spot;
use crate::log::{Hit, Log};
use crate::race::Cells;
use crate::{Kind, Place};

/// More than the device keeps from being reused.
const FREED_LIMIT: usize = 512;

/// An allocation, or a block within one.
#[derive(Clone)]
pub struct Extent {
    pub range: Range<u64>,
    pub kind: AllocationKind,
    /// The host's return addresses.
    pub allocated: Vec<u64>,
    pub freed: Option<Vec<u64>>,
}

impl Extent {
    fn new(Allocation { address, bytes, kind, host_stack }: Allocation) -> Arc<Self> {
        Arc::new(Self { range: address..address + bytes, kind, allocated: host_stack, freed: None })
    }

    fn distance(&self, address: u64) -> u64 {
        device::distance(address, self.range.start, self.range.end - self.range.start)
    }
}

struct Region {
    extent: Arc<Extent>,
    /// If it has any it is a pool, and kernels may use only the live ones.
    blocks: BTreeMap<u64, Arc<Extent>>,
    shadow: Shadow,
}

#[derive(Default)]
pub struct Heap {
    /// In order, and apart from `regions` for a quick search.
    ranges: Vec<Range<u64>>,
    #[expect(clippy::vec_box, reason = "an insertion moves all that follow")]
    regions: Vec<Box<Region>>,
    freed: VecDeque<Arc<Extent>>,
}

impl Heap {
    /// With allocations whose past is unknown.
    pub fn with(allocations: Vec<Allocation>) -> Self {
        let mut heap = Self::default();
        allocations.into_iter().for_each(|allocation| heap.insert(Extent::new(allocation), true));
        heap
    }

    fn insert(&mut self, extent: Arc<Extent>, is_written: bool) {
        let (range, blocks) = (extent.range.clone(), BTreeMap::new());
        self.freed.retain(|old| overlap(&old.range, &range).is_none());
        let index = self.ranges.partition_point(|it| it.start < range.start);
        let shadow = Shadow::new(range.start, is_written);
        self.regions.insert(index, Box::new(Region { extent, blocks, shadow }));
        self.ranges.insert(index, range);
    }

    pub fn allocate(&mut self, allocation: &Allocation) {
        let extent = Extent::new(allocation.clone());
        if extent.kind != AllocationKind::Block {
            return self.insert(extent, allocation.kind != AllocationKind::Device);
        }
        let Some(Piece { region, range }) = self.locate(&extent.range, false) else { return };
        let Region { blocks, shadow, .. } = &mut *self.regions[region];
        let covered =
            blocks.range(..range.end).rev().take_while(|(_, it)| it.range.end > range.start);
        for start in covered.map(|(start, _)| *start).collect::<Vec<_>>() {
            blocks.remove(&start);
        }
        shadow.renew(&range);
        blocks.insert(range.start, extent);
    }

    /// What an allocation or a block becomes if it is freed now.
    pub fn freed(&self, address: u64, kind: AllocationKind, stack: &[u64]) -> Option<Arc<Extent>> {
        let region = &self.regions[self.locate(&(address..address + 1), false)?.region];
        let live = if kind == AllocationKind::Block {
            region.blocks.get(&address)?
        } else {
            &region.extent
        };
        Some(Arc::new(Extent { freed: Some(stack.into()), ..Extent::clone(live) }))
    }

    pub fn free(&mut self, freed: Arc<Extent>) {
        let Some(Piece { region: index, .. }) = self.locate(&freed.range, false) else { return };
        if freed.kind == AllocationKind::Block {
            self.regions[index].blocks.insert(freed.range.start, freed);
            return;
        }
        self.ranges.remove(index);
        let blocks = self.regions.remove(index).blocks.into_values();
        self.freed.extend([freed].into_iter().chain(blocks.filter(|block| block.freed.is_some())));
        self.freed.drain(..self.freed.len().saturating_sub(FREED_LIMIT));
    }

    /// The part of a range that lies in a live allocation, or with `by_block`, in a live block.
    #[inline]
    pub fn locate(&self, range: &Range<u64>, by_block: bool) -> Option<Piece> {
        let region = self.ranges.partition_point(|it| it.start < range.end).checked_sub(1)?;
        let mut range = overlap(range, &self.ranges[region])?;
        let blocks = &self.regions[region].blocks;
        if by_block && !blocks.is_empty() {
            let starting = blocks
                .range(..=range.start)
                .next_back()
                .filter(|(_, it)| it.range.end > range.start);
            let (_, block) = starting.or_else(|| blocks.range(range.clone()).next())?;
            range = overlap(&range, &block.range).filter(|_| block.freed.is_none())?;
        }
        Some(Piece { region, range })
    }

    #[inline(always)]
    pub fn shadow(&mut self, region: usize) -> &mut Shadow {
        &mut self.regions[region].shadow
    }

    pub fn is_host_memory(&self, region: usize) -> bool {
        self.regions[region].extent.kind == AllocationKind::Host
    }

    pub fn cells(&mut self) -> impl Iterator<Item = &mut Cells> {
        self.regions.iter_mut().map(|region| &mut region.shadow.cells)
    }

    /// The allocation or block that an address is in or has strayed from, even if it is freed.
    pub fn nearest(&self, address: u64) -> Option<Arc<Extent>> {
        let next = self.ranges.partition_point(|it| it.start <= address);
        let neighbours = self.regions.iter().skip(next.saturating_sub(1)).take(2);
        let live = neighbours.flat_map(|region| {
            let below = region.blocks.range(..=address).next_back();
            let blocks =
                below.into_iter().chain(region.blocks.range(address..).next()).map(|(_, it)| it);
            blocks.chain(region.blocks.is_empty().then_some(&region.extent))
        });
        let nearest =
            live.chain(self.freed.iter().rev()).min_by_key(|extent| extent.distance(address));
        nearest.filter(|extent| extent.distance(address) < device::NEAR).cloned()
    }

    /// The part of one side of a copy that is in an allocation. Reports the rest.
    pub fn copied(&self, address: u64, bytes: u64, kind: Access, log: &mut Log) -> Option<Piece> {
        let range = address..address.saturating_add(bytes);
        let piece = self.locate(&range, false)?;
        let extent = &self.regions[piece.region].extent;
        if piece.range != range && extent.kind == AllocationKind::Device {
            log.report(Hit::of_runtime(Kind::OutOfBounds, Spot::NONE), |atlas| {
                let (subject, what) = (Subject::of_extent(extent, None), super::deed(kind, bytes));
                let message =
                    format!("a copy's {what} reaches {}", subject.relation(piece.range.end));
                subject.finding(
                    Kind::OutOfBounds,
                    message,
                    vec![Place::of("a copy by the runtime".into())],
                    atlas,
                )
            });
        }
        Some(piece)
    }

    /// A copy carries unwritten bytes with it.
    pub fn copy_written(&mut self, to: u64, from: Option<u64>, bytes: u64) {
        let locate = |start: u64| self.locate(&(start..start.saturating_add(bytes)), false);
        let (Some(target), source) = (locate(to), from.and_then(locate)) else { return };
        if self.shadow(target.region).counts_all_as_written() {
            return;
        }
        let gaps = source.map(|source| self.shadow(source.region).gaps(&source.range));
        let (shadow, distance) = (self.shadow(target.region), to.wrapping_sub(from.unwrap_or(0)));
        shadow.write(&target.range);
        for gap in gaps.into_iter().flatten() {
            let moved = gap.start.wrapping_add(distance)..gap.end.wrapping_add(distance);
            overlap(&moved, &target.range).into_iter().for_each(|gap| shadow.unwrite(&gap));
        }
    }
}
