//! The options that choose the simulated GPU, which every subcommand shares.

use std::error::Error;
use std::ops::RangeInclusive;

use device::{Config, Library};
use isa::Chip;

/// Their names, without dashes. Each takes a value.
pub const NAMES: [&str; 5] = ["arch", "cus", "gpus", "threads", "seed"];

pub const HELP: &str = concat!(
    "  --arch CHIP             the GPU to simulate (default: the program's first supported target)\n",
    "  --cus N                 compute units in each GPU (default: 8)\n",
    "  --gpus N                how many GPUs (default: 1)\n",
    "  --threads N             host threads that run work-groups; 1 makes the order reproducible\n",
    "  --seed N                picks another order for the waves' turns\n",
);

/// The HSA runtime under both of its names, from the build script.
const LIBRARY: Library = Library(&[
    ("libhsa-runtime64.so.1", include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so.1"))),
    ("libhsa-runtime64.so", include_bytes!(concat!(env!("OUT_DIR"), "/libhsa-runtime64.so"))),
]);

/// One GPU on one thread, with the runtime library that this binary embeds.
pub fn defaults() -> Config {
    Config { library: LIBRARY, ..Config::default() }
}

/// Applies one of the options in [`NAMES`].
pub fn set(config: &mut Config, name: &str, value: &str) -> Result<(), Box<dyn Error>> {
    let number = |range: RangeInclusive<u64>| {
        value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            format!(
                "--{name} takes a number from {} to {}, not {value:?}",
                range.start(),
                range.end()
            )
        })
    };
    match name {
        "arch" => config.chip = Some(chip(value)?),
        "cus" => config.compute_units = number(1..=Config::UNIT_LIMIT.into())? as u32,
        "gpus" => config.gpus = number(1..=16)? as u32,
        "threads" => config.threads = number(1..=1024)? as usize,
        "seed" => config.seed = number(0..=u64::MAX)?,
        _ => return Err(format!("unknown option --{name}").into()),
    }
    Ok(())
}

/// The value of `--arch`.
pub fn chip(name: &str) -> Result<&'static Chip, String> {
    Chip::from_name(name).ok_or_else(|| {
        let mut known: Vec<&str> = Chip::all().iter().map(|chip| chip.name).collect();
        known.sort_by_key(|name| (name.len(), *name));
        format!("unknown chip {name:?}; --arch takes {}", known.join(", "))
    })
}
