//! What kind of GPU to simulate.

use isa::Chip;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// By default, the first supported target in the program.
    pub chip: Option<&'static Chip>,
    /// For each GPU.
    pub compute_units: u32,
    pub gpus: u32,
    /// More than one spreads work-groups over the host's cores, and gives up reproducibility.
    pub threads: usize,
    pub seed: u64,
    pub library: Library,
}

impl Config {
    pub const UNIT_LIMIT: u32 = 1024;
}

impl Default for Config {
    fn default() -> Self {
        let library = Library::default();
        Self { chip: None, compute_units: 8, gpus: 1, threads: 1, seed: 0, library }
    }
}

/// The shared libraries to preload, with their names. Only the binary can embed them.
#[derive(Clone, Copy, Default)]
pub struct Library(pub &'static [(&'static str, &'static [u8])]);

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Library({} files)", self.0.len())
    }
}
