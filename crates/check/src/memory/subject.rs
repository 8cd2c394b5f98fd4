//! Names the memory that a finding is about.

use std::ops::Range;
use std::sync::Arc;

use machine::{Address, Space};
use sim::AllocationKind;

use super::{Extent, Memory};
use crate::atlas::{Atlas, Variable};
use crate::site::Now;
use crate::{Finding, Kind, Place};

#[derive(Clone)]
pub struct Subject {
    /// Such as "an allocation".
    noun: &'static str,
    /// None if nothing is near.
    range: Option<Range<u64>>,
    variable: Option<String>,
    extent: Option<Arc<Extent>>,
}

/// Whether an address is what a negative 32-bit offset from another gives.
fn is_below(start: u64, address: u64) -> bool {
    (start - (1 << 31)..start).contains(&address)
}

impl Subject {
    /// What the running instruction reaches, or nearly reaches, at an address.
    pub fn at(now: &Now, memory: &Memory, address: u64, atlas: &Atlas) -> Self {
        let whole =
            |noun, bytes: u64| Self { noun, range: Some(0..bytes), variable: None, extent: None };
        let holder = |space, address| {
            atlas.variables(now, space).into_iter().find(|it| it.range.contains(&address))
        };
        let private_bytes = now.step.wave.dispatch().private_bytes.into();
        match memory {
            // A generic pointer that goes below the start of its window lands in global memory.
            Memory::Global(_) if is_below(Address::LOCAL_APERTURE, address) => {
                whole("the work-group's LDS", now.step.wave.dispatch().lds_bytes.into())
            }
            Memory::Global(_) if is_below(Address::PRIVATE_APERTURE, address) => {
                whole("the work-item's private memory", private_bytes)
            }
            Memory::Global(heap) => match (heap.nearest(address), atlas.global_variable(address)) {
                (_, Some(variable)) => Self::of_variable(variable, Space::Global),
                (Some(extent), _) => {
                    Self::of_extent(&extent, atlas.parameter_into(now, &extent.range, address))
                }
                (None, None) => Self { range: None, ..whole("no allocation", 0) },
            },
            Memory::Local(lds) => holder(Space::Local, address.min(lds.bytes.saturating_sub(1)))
                .map_or_else(
                    || whole("the work-group's LDS", lds.bytes),
                    |it| Self::of_variable(it, Space::Local),
                ),
            Memory::Private(_) => holder(Space::PrivateLane, address).map_or_else(
                || whole("the work-item's private memory", private_bytes),
                |it| Self::of_variable(it, Space::PrivateLane),
            ),
        }
    }

    pub fn of_variable(Variable { name, range, .. }: Variable, space: Space) -> Self {
        let noun = match space {
            Space::Global => "a global variable",
            Space::Local => "a variable in LDS",
            _ => "a private variable",
        };
        Self { noun, range: Some(range), variable: Some(name), extent: None }
    }

    pub fn of_extent(extent: &Arc<Extent>, variable: Option<String>) -> Self {
        let noun = match (extent.kind, extent.freed.is_some()) {
            (AllocationKind::Device, false) => "an allocation",
            (AllocationKind::Device, true) => "a freed allocation",
            (AllocationKind::Host, false) => "a host allocation",
            (AllocationKind::Host, true) => "a freed host allocation",
            (AllocationKind::Image, false) => "a code object",
            (AllocationKind::Image, true) => "an unloaded code object",
            (AllocationKind::Block, false) => "a pool's block",
            (AllocationKind::Block, true) => "a pool's freed block",
        };
        Self { noun, range: Some(extent.range.clone()), variable, extent: Some(Arc::clone(extent)) }
    }

    /// "`out`, an allocation of 1,200 bytes".
    pub fn name(&self) -> String {
        let size = self
            .range
            .as_ref()
            .map(|it| format!(" of {} bytes", device::grouped(it.end - it.start)));
        let name = self.variable.as_ref().map(|name| format!("`{name}`, "));
        format!("{}{}{}", name.unwrap_or_default(), self.noun, size.unwrap_or_default())
    }

    /// "just past the end of `out`, an allocation of 1,200 bytes".
    pub fn relation(&self, address: u64) -> String {
        let Some(Range { start, end }) = self.range else {
            return format!("at {address:#x}, near {}", self.noun);
        };
        // An offset in LDS or private memory wraps at 32 bits, or at its window.
        let mut tops = [1 << 32, Address::LOCAL_APERTURE, Address::PRIVATE_APERTURE].into_iter();
        let shift = tops.find(|top| end < 1 << 31 && is_below(*top, address)).unwrap_or(0);
        format!("{} {}", device::relation(address, start + shift, end - start), self.name())
    }

    /// "read of 4 bytes, 12 bytes past the end of `out`, an allocation of 1,200 bytes".
    pub fn access(&self, deed: &str, address: u64) -> String {
        let relation = self.relation(address);
        let comma = if relation.starts_with(char::is_numeric) { "," } else { "" };
        format!("{deed}{comma} {relation}")
    }

    /// A finding that ends with where the host freed and allocated it.
    pub fn finding(
        &self,
        kind: Kind,
        message: String,
        mut places: Vec<Place>,
        atlas: &Atlas,
    ) -> Finding {
        if let Some(extent) = &self.extent {
            places.extend(
                extent.freed.as_ref().and_then(|stack| atlas.host_place(stack, "freed here")),
            );
            places.extend(atlas.host_place(&extent.allocated, "allocated here"));
        }
        Finding { variable: self.variable.clone(), ..Finding::new(kind, message, places) }
    }
}
