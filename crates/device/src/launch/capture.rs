//! The part of a launch file that puts a dispatch of a real program back as it was.

use serde::{Deserialize, Serialize};
use sim::Turn;

use super::Files;
use crate::memory::Range;

/// The `[capture]` table.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    pub arch: String,
    pub cus: u32,
    pub arena: u64,
    pub code_address: u64,
    pub kernarg: u64,
    /// Not always a whole number of work-groups.
    pub work_items: [u32; 3],
    pub schedule: String,
    pub memory: Vec<Range>,
}

/// With the files that it names.
pub struct Capture {
    pub compute_units: u32,
    pub arena: u64,
    pub code_address: u64,
    pub kernarg: u64,
    pub schedule: Vec<Turn>,
    pub memory: Vec<(Range, Vec<u8>)>,
}

const TURN_BYTES: usize = 16;

impl Capture {
    pub(super) fn read(setting: &Setting, files: &Files) -> Result<Self, String> {
        if !(1..=crate::Config::UNIT_LIMIT).contains(&setting.cus) {
            return Err(format!("`cus` must be from 1 to {}", crate::Config::UNIT_LIMIT));
        }
        let read = |name: &String| files.read(name).map_err(|why| format!("{name}: {why}"));
        let with_contents = |range: &Range| {
            Ok((range.clone(), range.file.as_ref().map(read).transpose()?.unwrap_or_default()))
        };
        let schedule = read(&setting.schedule)?;
        let (turns, []) = schedule.as_chunks::<TURN_BYTES>() else {
            return Err(format!("{}: it is cut off", setting.schedule));
        };
        let turn = |&bytes| {
            let bits = u128::from_le_bytes(bytes);
            Turn { group: bits as u64, wave: (bits >> 64) as u32, steps: (bits >> 96) as u32 }
        };
        Ok(Self {
            compute_units: setting.cus,
            arena: setting.arena,
            code_address: setting.code_address,
            kernarg: setting.kernarg,
            schedule: turns.iter().map(turn).collect(),
            memory: setting.memory.iter().map(with_contents).collect::<Result<_, String>>()?,
        })
    }
}

pub fn encode_schedule(turns: &[Turn]) -> Vec<u8> {
    let bits = |turn: &Turn| {
        u128::from(turn.group) | u128::from(turn.wave) << 64 | u128::from(turn.steps) << 96
    };
    turns.iter().flat_map(|turn| bits(turn).to_le_bytes()).collect()
}
