//! Whether this machine has a GPU that can be debugged, and the library to do it with.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::OnceLock;

use isa::Chip;
use kfd::AgentEntry;

use crate::api::Api;

const DRIVER: &str = "/dev/kfd";
const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

#[derive(Clone, Debug)]
pub struct Installation {
    pub path: PathBuf,
    /// Such as `0.77.2`.
    pub version: String,
}

impl Installation {
    /// Loads the library. The error says why that failed.
    pub fn find() -> Result<Self, String> {
        let api = Api::get()?;
        let [major, minor, patch] = api.version;
        Ok(Self { path: api.path(), version: format!("{major}.{minor}.{patch}") })
    }
}

#[derive(Clone, Debug)]
pub struct FoundGpu {
    /// Such as `gfx90a`.
    pub chip: String,
    /// Why it cannot be debugged.
    pub obstacle: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Presence {
    /// Why the kernel driver cannot be opened.
    pub driver_obstacle: Option<String>,
    pub gpus: Vec<FoundGpu>,
}

impl Presence {
    /// The first GPU that can be debugged, or why there is none.
    pub fn usable(&self) -> Result<&FoundGpu, String> {
        if let Some(obstacle) = &self.driver_obstacle {
            return Err(obstacle.clone());
        }
        let first = self.gpus.first().ok_or("the driver has found no AMD GPU")?;
        Installation::find().map_err(|why| format!("cannot load AMD's debugger library: {why}"))?;
        let why = || format!("{}: {}", first.chip, first.obstacle.unwrap_or_default());
        self.gpus.iter().find(|gpu| gpu.obstacle.is_none()).ok_or_else(why)
    }
}

/// Looks once. The library, which is large, is loaded only if there is a GPU.
pub fn probe() -> &'static Presence {
    static PRESENCE: OnceLock<Presence> = OnceLock::new();
    PRESENCE.get_or_init(|| {
        let opened = File::options().read(true).write(true).open(DRIVER);
        let driver_obstacle = opened.err().map(|error| match error.kind() {
            std::io::ErrorKind::NotFound => format!("there is no {DRIVER}, so no AMD GPU driver"),
            std::io::ErrorKind::PermissionDenied => {
                format!("you may not open {DRIVER}; join the group that owns it")
            }
            _ => format!("{DRIVER}: {error}"),
        });
        let nodes =
            (0..).map_while(|node| fs::read_to_string(format!("{NODES}/{node}/properties")).ok());
        Presence { driver_obstacle, gpus: nodes.filter_map(|node| gpu_of(&node)).collect() }
    })
}

/// The processors are nodes too.
fn gpu_of(properties: &str) -> Option<FoundGpu> {
    let number = |name: &str| {
        let mut pairs = properties.lines().filter_map(|line| line.split_once(' '));
        pairs.find(|pair| pair.0 == name)?.1.trim().parse::<u32>().ok()
    };
    let chip = AgentEntry::chip_name(number("gfx_target_version").filter(|&it| it != 0)?);
    let capability = number("capability").unwrap_or(0);
    let obstacle = match Chip::from_name(&chip) {
        None => Some("wavedbg does not know this chip"),
        _ if !capability & AgentEntry::DEBUGGABLE != 0 => {
            Some("the kernel driver or the firmware cannot debug it")
        }
        Some(chip) if !is_known_to_library(chip) => {
            Some("AMD's debugger library is missing, or does not know this chip")
        }
        Some(_) => None,
    };
    Some(FoundGpu { chip, obstacle })
}

fn is_known_to_library(chip: &Chip) -> bool {
    let started = Api::get().ok().and_then(|api| api.start().ok());
    started
        .is_some_and(|it| (it.0.get_architecture)(chip.elf_machine.into(), &mut 0).check().is_ok())
}
