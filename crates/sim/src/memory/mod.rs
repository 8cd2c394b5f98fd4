//! Global memory: the ranges that the GPU has mapped.

use std::sync::Arc;

/// Memory that this process cannot point at, such as registered memory of another process.
pub trait Remote: Send + Sync {
    /// Reads at an offset in the mapping, and says whether it could.
    fn read(&self, offset: u64, bytes: &mut [u8]) -> bool;
    fn write(&self, offset: u64, bytes: &[u8]) -> bool;
}

#[derive(Clone)]
pub enum Backing {
    /// The mapping's first byte in this process, as aligned as its address is, up to 8 bytes.
    Direct(*mut u8),
    Remote(Arc<dyn Remote>),
}

/// A range of the GPU's address space. An access faults unless all its bytes are mapped, so map
/// whole pages: correct code reads past the end of an object.
#[derive(Clone)]
pub struct Mapping {
    pub address: u64,
    pub bytes: u64,
    pub backing: Backing,
    pub writable: bool,
    /// Whether the host can change it without a `RuntimeEvent`: signals, queues, kernel
    /// arguments, pinned, managed and registered memory.
    pub host_writable: bool,
}
